import numpy as np
import polars as pl
import pytest
from support import refusal, report, table

import holdgate
from holdgate.files import shard
from holdgate.rows import scanning, spilling


@pytest.fixture
def labels():
    return table("labels.csv", id="r1 r2 r3", label="a b b")


def test_rows_are_joined_by_id(labels):
    assert report(table(id="r2 r3 r1", pred="b b a"), "--labels", labels)["metrics"]["accuracy"]["value"] == 1


@pytest.mark.parametrize(
    ("ids", "said"),
    [
        ("r1 r2", "no prediction for 1 of the 3 ids in labels.csv (first: r3)"),
        ("r1 r2 r3 r4", "1 id not in labels.csv (first: r4)"),
        ("r1 r2 r3 r1", "1 id repeated (first: r1)"),
        (["r1", "", "r3"], "'id' is empty in 1 row (first: row 2)"),
    ],
)
def test_predictions_cover_exactly_the_ids(labels, ids, said):
    ids = ids.split() if isinstance(ids, str) else ids
    assert said in refusal(table(id=ids, pred=["a"] * len(ids)), "--labels", labels)


def test_all_violations_come_at_once(labels):
    said = refusal(table(id="r1 r1 r9", pred=["a", "", "B"]), "--labels", labels)
    assert said.startswith("Error: 5 problems")


@pytest.mark.parametrize("ids", ["1 2 1", "1 9000000000 1", "x y x", "1 2 1.0"])
def test_a_repeated_id_in_a_lone_file_is_an_error(ids):
    assert "1 id repeated" in refusal(table(id=ids, label="a a a", pred="a a a"))


def test_an_id_is_the_same_in_any_format():
    pl.DataFrame({"id": [17, 18], "label": ["a", "b"]}).write_parquet("labels.parquet")
    assert (
        report(table(id=["18.0", " 17"], pred="b a"), "--labels", "labels.parquet")["metrics"]["accuracy"]["value"] == 1
    )


def test_a_leading_zero_far_down_the_file_makes_another_id():
    ids = [*range(300), "007"]
    labels = table("labels.csv", id=ids, label=["a"] * 300 + ["b"])
    assert (
        report(table(id=ids[::-1], pred=["b"] + ["a"] * 300), "--labels", labels)["metrics"]["accuracy"]["value"] == 1
    )
    assert "(first: 0300)" in refusal(
        table(id=[*range(300), "0300"], pred=["a"] * 301), "--labels", table("l.csv", id=range(301), label=["a"] * 301)
    )


def test_without_ids_rows_are_matched_by_position():
    labels = table("labels.csv", label="a b b")
    assert report(table(pred="a b a"), "--labels", labels)["metrics"]["accuracy"]["value"] == 2 / 3
    assert "has 2 rows and labels.csv has 3" in refusal(table(pred="a b"), "--labels", labels)


def test_files_that_are_plainly_in_another_order_are_not_matched_by_position():
    labels = table("labels.csv", text="hello bye", label="a b")
    assert "--id" in refusal(table(text="bye hello", pred="b a"), "--labels", labels)


@pytest.mark.parametrize("as_text", [False, True])
def test_small_batches_and_many_buckets_give_the_same_counts(monkeypatch, as_text):
    random = np.random.default_rng(0)
    ids = pl.Series([f"r{row}" for row in range(500)] if as_text else range(500))
    true, scores = random.integers(3, size=500), random.random((500, 3))
    labels = pl.DataFrame({"id": ids, "label": true, "site": true % 2}).sample(fraction=1, shuffle=True, seed=0)
    ours = pl.DataFrame({"id": ids, "scores": scores})

    def results():
        both = [holdgate.check(ours, labels=labels, top_k=2, slice="site"), holdgate.check(ours.join(labels, on="id"))]
        return [(result.to_json(), result.misclassified.rows()) for result in both]

    whole = results()
    monkeypatch.setattr(shard, "BATCH_CELLS", 300)
    monkeypatch.setattr(spilling, "HELD_BYTES", 500)
    monkeypatch.setattr(scanning, "BUCKETS", 3)
    assert results() == whole
    with pytest.raises(holdgate.InputError, match="1 id repeated"):
        holdgate.check(pl.concat([ours, ours.head(1)]), labels=labels)


def test_a_baseline_without_ids_does_not_turn_the_join_by_id_off(labels):
    ours, theirs = table(id="r1 r2 r3", pred="a b b"), table("baseline.csv", pred="a b b")
    assert "baseline.csv has no ids" in refusal(ours, "--labels", labels, "--baseline", theirs)
