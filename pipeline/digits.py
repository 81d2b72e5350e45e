"""Write scikit-learn's bundled handwritten digits as the example's data set."""

from pathlib import Path

import polars as pl
from sklearn.datasets import load_digits

OUTPUT = Path("data/digits.csv")


def main() -> None:
    digits = load_digits()
    pixels = pl.DataFrame(digits.data.astype(int), schema=list(digits.feature_names))
    OUTPUT.parent.mkdir(exist_ok=True)
    pixels.with_columns(digit=digits.target).write_csv(OUTPUT)


if __name__ == "__main__":
    main()
