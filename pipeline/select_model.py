"""Keep the candidate with the best macro F1 on validation."""

import json
import shutil
from pathlib import Path

import joblib
import polars as pl
from sklearn.metrics import f1_score

import holdgate

CANDIDATES = Path("models/candidates")
MODEL = Path("models/model.joblib")
REPORT = Path("reports/selection.json")


def main() -> None:
    manifest = holdgate.read_manifest()
    rows = pl.read_parquet("data/splits/validation.parquet")
    scores = {}
    for path in sorted(CANDIDATES.glob("*.joblib")):
        predicted = joblib.load(path).predict(rows[manifest.features])
        scores[path.stem] = f1_score(rows[manifest.label].to_numpy(), predicted, average="macro", zero_division=0)
        print(f"{path.stem}: validation macro F1 {scores[path.stem]:.4f}")
    best = max(scores, key=scores.__getitem__)
    print(f"Selected {best}")
    shutil.copyfile(CANDIDATES / f"{best}.joblib", MODEL)
    REPORT.parent.mkdir(exist_ok=True)
    REPORT.write_text(json.dumps({"selected": best, "candidates": scores}, indent=1) + "\n")


if __name__ == "__main__":
    main()
