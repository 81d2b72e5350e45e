"""`--find-slices`."""

import numpy as np
import polars as pl
import pytest
import yaml
from support import cli, params, report, table, write

import holdgate
from holdgate.metrics.weak_slices import find_weak_slices
from holdgate.summary.binned import Binned

ROWS = 3_000


def rows_with(weak, seed=0):
    """5% of the rows are wrong, and half of those that `weak` picks."""
    random = np.random.default_rng(seed)
    rows = pl.DataFrame(
        {
            "id": np.arange(ROWS),
            "label": random.choice(["a", "b"], ROWS),
            "age": random.integers(20, 100, ROWS),
            "income": pl.Series(random.lognormal(10, 1, ROWS)).scatter(np.arange(0, ROWS, 9), None),
            "site": random.choice(["north", "south", "no", "::error::x"], ROWS),
            "text": [f"{row} " + "word " * size for row, size in enumerate(random.integers(1, 40, ROWS))],
        }
    )
    is_wrong = random.random(ROWS) < np.where(rows.select(weak.fill_null(False)).to_series(), 0.5, 0.05)
    return rows.with_columns(pred=np.where(is_wrong, np.where(rows["label"] == "a", "b", "a"), rows["label"]))


AGE, SITE = pl.col("age"), pl.col("site")


@pytest.mark.parametrize(
    ("weak", "where"),
    [
        (SITE == "no", [{"column": "site", "value": "no"}]),
        (pl.col("income").is_null(), [{"column": "income", "value": ""}]),
        (AGE.is_between(50, 69), [{"column": "age", "from": pytest.approx(50, abs=2), "to": pytest.approx(70, abs=2)}]),
        (
            pl.col("text").str.len_chars() < 55,
            [{"column": "text", "from": None, "to": pytest.approx(55, abs=5), "of": "length"}],
        ),
        (
            (AGE >= 80) & (SITE == "::error::x"),
            [
                {"column": "age", "from": pytest.approx(80, abs=2), "to": None},
                {"column": "site", "value": "::error::x"},
            ],
        ),
    ],
)
def test_a_planted_slice_is_found_and_its_params_gate_it(weak, where):
    file = write("rows.csv", rows_with(weak).write_csv())
    first, *_ = report(file, "--find-slices")["weak_slices"]
    assert first["where"] == where
    lines = cli("check", file, "--find-slices").out.splitlines()
    assert [line for line in lines if line.strip().startswith("::")] == []
    write("params.yaml", first["params"])
    failed = [gate for gate in report(file)["gates"] if gate["verdict"] == "FAIL"]
    assert [(gate["rows"], gate["value"]) for gate in failed] == [
        (first["rows"], pytest.approx(1 - first["errors"] / first["rows"]))
    ]
    assert yaml.safe_load(first["params"])["gates"]


def test_two_weak_slices_are_both_found_and_no_echo_of_them():
    found = holdgate.check(rows_with((SITE == "north") | pl.col("income").is_null()), find_slices=True).weak_slices
    assert [[part["column"] for part in one.where] for one in found] == [["site"], ["income"]]


def test_the_labels_may_be_apart_in_any_order_or_in_shards_without_ids():
    rows = rows_with(SITE == "north")
    whole = holdgate.check(rows, find_slices=True).weak_slices
    apart = holdgate.check(rows["id", "pred"].reverse(), labels=rows.drop("pred"), find_slices=True).weak_slices
    for number, part in enumerate(rows.drop("id").iter_slices(1_000)):
        write(f"shards/{number}.csv", part.write_csv())
    assert whole == apart == holdgate.check("shards", find_slices=True).weak_slices != []


def test_noise_gives_a_finding_at_most_5_percent_of_the_time():
    random, found = np.random.default_rng(0), 0
    for _ in range(200):
        rows = int(random.choice([100, 500, 2_000]))
        codes = random.integers(8, size=(6, rows), dtype=np.uint8)
        columns = [Binned("number", one, ("",), tuple(range(7))) for one in codes[:3]]
        columns += [Binned("word", one, tuple("abcdefgh")) for one in codes[3:]]
        found += bool(find_weak_slices(columns, random.random(rows) < random.choice([0.02, 0.2]), np.ones(rows, bool)))
    assert found <= 10
    assert "No slice is weak" in str(holdgate.check(rows_with(AGE < 0), find_slices=True))


def test_rows_that_err_together_are_one_piece_of_evidence():
    random = np.random.default_rng(1)
    patients = pl.DataFrame({"patient": range(60), "age": random.integers(20, 100, 60), "label": "a"})
    rows = pl.concat([patients.with_columns(pred=np.where(random.random(60) < 0.2, "b", "a"))] * 50)
    assert holdgate.check(rows.drop("patient"), find_slices=True).weak_slices
    assert holdgate.check(rows, group="patient", find_slices=True).weak_slices == []


def test_with_nothing_to_search_it_says_so():
    params(gates={"accuracy": {"min": 0.5}})
    found = report(table(label="a b", pred="a a"), "--find-slices")
    assert (found["weak_slices"], "No slices were searched" in str(found["warnings"])) == (None, True)
