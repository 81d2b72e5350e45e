"""What speed.py times Holdgate against. Usage: rivals.py NAME FILE..."""

import sys


def peer(path):
    """A careful pandas and scikit-learn script."""
    import numpy as np
    import pandas as pd
    from sklearn.metrics import classification_report, confusion_matrix, top_k_accuracy_score

    rows = pd.read_csv(path, engine="pyarrow") if path.endswith(".csv") else pd.read_parquet(path)
    assert rows["id"].is_unique
    if score_columns := [name for name in rows.columns if name.startswith("score_")]:
        classes = pd.Index([name.removeprefix("score_") for name in score_columns])
        scores = rows[score_columns].to_numpy()
        true, predicted = classes.get_indexer(rows["label"]), scores.argmax(axis=1)
        print(top_k_accuracy_score(true, scores, k=5, labels=np.arange(len(classes))))
    else:
        codes, _ = pd.factorize(pd.concat([rows["label"], rows["prediction"]]))
        true, predicted = np.split(codes, 2)
    print(classification_report(true, predicted, zero_division=0), confusion_matrix(true, predicted))


def scan(path):
    import polars as pl

    return pl.scan_csv(path) if path.endswith(".csv") else pl.scan_parquet(path)


def floor(path):
    """A bare streaming group-by, which validates nothing."""
    print(scan(path).group_by("label", "prediction").len().collect(engine="streaming"))


def join(predictions, labels):
    joined = scan(predictions).join(scan(labels), on="id")
    print(joined.group_by("label", "prediction").len().collect(engine="streaming"))


if __name__ == "__main__":
    {"peer": peer, "floor": floor, "join": join}[sys.argv[1]](*sys.argv[2:])
