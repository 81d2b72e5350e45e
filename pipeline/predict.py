"""Write the predictions of the selected model, and of the baseline if there is one.

Usage: predict.py FEATURES OUTPUT_FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import polars as pl

import holdgate

MODELS = {"candidate": Path("models/model.joblib"), "baseline": Path("release/baseline/model.joblib")}


def predictions(model: Any, features: pl.DataFrame) -> dict[str, Any]:
    """The prediction, and a score for each class, which gives top-k and orders the misclassified rows."""
    scores = model.predict_proba(features) if hasattr(model, "predict_proba") else model.decision_function(features)
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    by_class = {f"score_{name}": scores[:, place] for place, name in enumerate(model.classes_)}
    return {"prediction": model.predict(features).astype(str), **by_class}


def main(source: Path, output: Path) -> None:
    manifest = holdgate.read_manifest()
    rows = pl.read_parquet(source)
    output.mkdir(parents=True, exist_ok=True)
    for role, path in MODELS.items():
        if role == "candidate" or path.exists():
            columns = predictions(joblib.load(path), rows[manifest.features])
            pl.DataFrame({manifest.id: rows[manifest.id], **columns}).write_parquet(output / f"{role}.parquet")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
