"""Later batches are coded by what earlier ones taught, and must come out the same."""

import numpy as np
import polars as pl
import pytest
from support import refusal, report

from holdgate.files import shard

pytestmark = pytest.mark.usefixtures("small_batches")


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(shard, "BATCH_CELLS", 350)


def test_classes_and_spellings_that_come_late_are_counted():
    random, rows = np.random.default_rng(0), 3000
    names = np.array(["cat", "dog", " cat", "eel", "1.0", "fox", "1", "dog "])
    true, predicted = (names[random.integers(1 + np.arange(rows) // 375)] for _ in range(2))
    pl.DataFrame({"label": true, "prediction": predicted}).write_parquet("rows.parquet")
    tidy = pl.read_parquet("rows.parquet").select(pl.all().str.strip_chars().replace("1.0", "1"))
    found = {(cell["true"], cell["predicted"], cell["count"]) for cell in report("rows.parquet")["confusion"]}
    assert found == set(tidy.group_by("label", "prediction").len().iter_rows())


@pytest.mark.parametrize("cell", [None, ""])
def test_an_empty_cell_in_a_late_batch_is_an_error(cell):
    pl.DataFrame({"label": ["a", "b"] * 1000, "prediction": ["a"] * 1999 + [cell]}).write_parquet("rows.parquet")
    assert "row 2000" in refusal("rows.parquet").replace(",", "")
