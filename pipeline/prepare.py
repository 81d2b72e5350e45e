"""Read the raw data, and tidy each row on its own.

This runs before the split, so it must learn nothing from the rows: scaling, imputing and choosing features belong
in train.py. Without ids, a row's split follows its content, so a change here can move rows between splits.
"""

import sys
from pathlib import Path

import polars as pl
import yaml

import holdgate

OUTPUT = Path("data/prepared")


def prepared(rows: pl.DataFrame, drop: list[str]) -> pl.DataFrame:
    return rows.drop(drop, strict=False)


def main() -> None:
    params = holdgate.load_params()
    drop = yaml.load(Path("params.yaml").read_bytes(), yaml.BaseLoader)["prepare"]["drop"]
    OUTPUT.mkdir(parents=True, exist_ok=True)
    for part, file in params.data.files().items():
        rows = holdgate.read_table(file, params)
        if part == "data" and (unknown := [name for name in drop if name not in rows.columns]):
            sys.exit(f"Error: prepare.drop names {unknown}, but the columns are {rows.columns}.")
        prepared(rows, drop).write_parquet(OUTPUT / f"{part}.parquet")


if __name__ == "__main__":
    try:
        main()
    except holdgate.HoldgateError as error:
        sys.exit(f"Error: {error}")
