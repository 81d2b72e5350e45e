"""Which wrong rows are kept where there are too many, however the rows fall into batches."""

import numpy as np
import pytest

import holdgate
from holdgate.files import shard
from holdgate.rows.mistakes import MAX_MISTAKES

ROWS = 30 * MAX_MISTAKES
# Every second row is wrong.
LABELS = np.arange(ROWS) % 2


@pytest.fixture(autouse=True, params=[4_000, 50_000, ROWS])
def _batches_of_so_many_rows(request, monkeypatch):
    monkeypatch.setattr(shard, "BATCH_CELLS", 7 * request.param)


def test_without_scores_the_first_mistakes_are_kept():
    rows = {"id": np.arange(ROWS), "label": LABELS, "prediction": np.zeros(ROWS, int)}
    kept = holdgate.check(rows, gates={}).misclassified
    assert kept["id"].to_list() == list(range(1, 2 * MAX_MISTAKES, 2))


def test_with_scores_the_most_confident_mistakes_are_kept():
    sure = np.random.default_rng(0).uniform(0.6, 1, ROWS)
    rows = {"id": np.arange(ROWS), "label": LABELS, "p_0": sure, "p_1": 1 - sure}
    kept = holdgate.check(rows, gates={}).misclassified
    assert kept["id"].to_list() == np.argsort(-sure * LABELS)[:MAX_MISTAKES].tolist()
