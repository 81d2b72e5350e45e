"""A file is opened and hashed just once, unless it has changed since."""

import hashlib
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import report, table, write

from holdgate.files import digests, parts
from holdgate.files.options import ReadOptions
from holdgate.files.table import open_table

LABELS = np.arange(1_000) % 250


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that were opened, once for each time."""
    names = []
    read_file = parts.read_file
    monkeypatch.setattr(parts, "read_file", lambda path, options: names.append(path.name) or read_file(path, options))
    return names


@pytest.fixture
def _every_file_is_large(monkeypatch):
    monkeypatch.setattr(digests, "_PIECE_BYTES", 3)


def labels_of(found):
    return pl.concat(found.batches(["label"]))["label"].to_list()


def test_a_check_opens_a_workbook_once(opened):
    pl.DataFrame({"label": ["cat", "dog"], "prediction": ["cat", "cat"]}).write_excel("rows.xlsx")
    assert report("rows.xlsx")["metrics"]["accuracy"]["value"] == 0.5
    assert opened == ["rows.xlsx"]


@pytest.fixture
def rows_read(monkeypatch):
    """The number of rows of each read of many columns."""
    heights = []
    collect = pl.LazyFrame.collect

    def noting(*arguments, **options):
        frame = collect(*arguments, **options)
        if frame.width >= 200:
            heights.append(frame.height)
        return frame

    monkeypatch.setattr(pl.LazyFrame, "collect", noting)
    return heights


def wide(name, pattern, **columns):
    numbers = pl.DataFrame(np.tile(np.eye(250), (4, 1)), schema=[pattern.format(place) for place in range(250)])
    numbers.with_columns(**columns).write_parquet(name)
    return name


def test_a_small_file_of_many_scores_is_read_once(rows_read):
    assert report(wide("scores.parquet", "p_{}", label=LABELS))["metrics"]["accuracy"]["value"] == 1
    assert rows_read == [1_000]


def test_many_features_beside_the_labels_or_predictions_are_not_read(rows_read):
    labels = wide("labels.parquet", "band {} energy", label=LABELS % 2)
    predictions = wide("predictions.parquet", "band {} energy", prediction=LABELS % 2)
    assert report(predictions, "--labels", labels)["metrics"]["accuracy"]["value"] == 1
    assert set(rows_read) == {200}


def test_a_file_that_changed_after_it_was_opened_is_opened_again():
    found = open_table(write("rows.json", '[{"label": "cat"}]'), ReadOptions())
    write("rows.json", '[{"label": "horse"}]')
    assert labels_of(found) == ["horse"]


def test_a_table_goes_to_a_worker_without_its_open_file(opened):
    found = open_table(table(label=["cat", "dog"]), ReadOptions())
    assert labels_of(pickle.loads(pickle.dumps(found))) == ["cat", "dog"]
    assert len(opened) == 2


@pytest.mark.usefixtures("_every_file_is_large")
def test_a_digest_that_was_made_ahead_is_the_one_in_the_report(monkeypatch):
    hashed = []
    file_digest = digests._file_digest
    monkeypatch.setattr(digests, "_file_digest", lambda path: hashed.append(path) or file_digest(path))
    rows = Path(table(label=["cat", "dog"], prediction=["cat", "cat"]))
    assert report(rows)["inputs"]["predictions"]["sha256"] == hashlib.sha256(rows.read_bytes()).hexdigest()
    assert hashed == [rows]


@pytest.mark.usefixtures("_every_file_is_large")
def test_a_file_that_changed_after_it_was_hashed_ahead_is_hashed_again():
    file = Path(write("model.bin", "first"))
    digests.hash_ahead([file, Path("missing")])
    assert digests.files_digest([file]) == hashlib.sha256(b"first").hexdigest()
    write(file, "second")
    assert digests.files_digest([file]) == hashlib.sha256(b"second").hexdigest()
