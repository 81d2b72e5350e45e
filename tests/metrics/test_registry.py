"""What holds of every metric, and that declaring one is all it takes."""

import json
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import ROOT, WORKED, from_matrix

import holdgate
from holdgate.metrics import averages, registry, shares
from holdgate.metrics.estimate import Estimate
from holdgate.metrics.means import RateChange
from holdgate.metrics.metric import Metric, Wording
from holdgate.metrics.metric import tested as situations
from holdgate.metrics.rates import Rate
from holdgate.reports import outline
from holdgate.reports.stored import read_report

KINDS = {
    "plain": {"top_k": 2, "costs": {"a": {"b": 3}}},
    "groups": {"group": "patient"},
    "weights": {"weight": "w", "costs": {"a": {"b": 3}}},
    "abstention": {"abstain": "unsure"},
    "several labels": {"multilabel": True},
}


def misses(summary, index):
    found = shares.recall(summary, index)
    return Estimate(1 - found.value, found.rows, Rate(found.rows - found.hits, found.rows), found.rows - found.hits)


def errors(summary):
    wrong, rows = summary.counts.rows - int(summary.counts.correct.sum()), summary.counts.rows
    return Estimate(Fraction(wrong, rows), rows, Rate(wrong, rows), wrong)


def more_errors(summary):
    fixed, broken = shares.fixed_and_broken(summary.counts, shares.is_right)
    return RateChange(broken, fixed, summary.counts.rows)


@pytest.fixture
def _two_more_metrics(monkeypatch):
    added = (
        Metric(
            "miss_rate", misses, situations("plain"), Wording(hits="missed"), ("fnr",), True, higher_is_better=False
        ),
        Metric("error_rate", errors, situations("plain", "drop"), higher_is_better=False, paired=more_errors),
    )
    monkeypatch.setattr(registry, "METRICS", registry.METRICS + added)
    monkeypatch.setattr(outline, "_declared", outline._declared.__wrapped__)


@pytest.mark.usefixtures("_two_more_metrics")
def test_a_new_metric_of_each_class_reaches_every_report():
    result = holdgate.check(**from_matrix(WORKED), gates={"fnr": {"max": 0.25}}, out="out")
    assert [gate.reason for gate in result.gates if gate.verdict == "FAIL"] == [
        "8 of 25 missed, 2 over; most often taken for a (5)"
    ]
    assert read_report(Path("out")).classes["c"].miss_rate.value == 8 / 25
    assert json.loads(Path("out/metrics.json").read_text())["highest_miss_rate"] == 8 / 25
    for text in (str(result), Path("out/report.md").read_text(), Path("out/report.html").read_text()):
        assert "Miss rate" in text
        assert "0.320" in text
    assert "fnr of c" in Path("out/junit.xml").read_text()


@pytest.mark.usefixtures("_two_more_metrics")
def test_where_lower_is_better_the_bounds_of_a_drop_turn_with_its_value():
    rows, drop = from_matrix(WORKED), {"max_drop": 0.1}
    gates = {"accuracy": drop, "error_rate": drop}
    result = holdgate.check(**rows, baseline=rows["labels"], gates=gates, evidence={"confidence": 0.95}, out="out")
    accuracy, error = ((gate.verdict, gate.value, gate.low, gate.high) for gate in result.gates)
    assert error == accuracy
    assert error[:2] == ("FAIL", 0.21)
    fall, rise = (result.baseline.metrics[name] for name in gates)
    assert (rise.low, rise.change, rise.high) == (-fall.high, 0.21, -fall.low)


def test_no_file_outside_the_metrics_names_one():
    names = {name for metric in registry.every_metric() for name in (metric.name, *metric.aliases)}
    pattern = re.compile("[\"']({})[\"']".format("|".join(names)))
    files = [
        file
        for part in ("gates", "reports", "summary", "rows")
        for file in (ROOT / "src/holdgate" / part).rglob("*.py")
    ]
    assert [file.name for file in files if pattern.search(file.read_text())] == []


def rows_of(kind, seed):
    random = np.random.default_rng(seed)
    size, names = int(random.integers(60, 300)), np.array(["a", "b", "c"])
    true = random.choice(3, size, p=[0.5, 0.3, 0.2])
    odds = np.exp(random.normal(random.uniform(0, 4) * np.eye(3)[true]).round(1))
    scores = odds / odds.sum(axis=1, keepdims=True)
    label, guess = names[true], names[scores.argmax(axis=1)]
    if kind == "abstention":
        guess = np.where(scores.max(axis=1) < 0.5, "unsure", guess)
    if kind == "several labels":
        label, guess = (np.char.add(one, np.where(random.random(size) < 0.3, "|c", "")) for one in (label, guess))
    columns = {"id": np.arange(size), "label": label, "prediction": guess, "site": random.integers(2, size=size)}
    columns |= {"w": random.uniform(0.1, 5, size), "patient": random.integers(40, size=size)}
    return pl.DataFrame(columns | {f"score_{name}": scores[:, place] for place, name in enumerate(names)})


def measures(rows, kind):
    """Every metric that can be had, whole and by slice, by where it stands."""
    every = registry.metrics_for(asked=[m.name for m in registry.METRICS], multilabel=kind == "several labels")
    result = holdgate.check(rows, metric=list(every), slice="site", **KINDS[kind])
    found = {}
    for where, scores in {None: result, **result.slices["site"]}.items():
        found |= {(where, None, name): measure for name, measure in scores.metrics.items()}
        for label, of_class in scores.classes.items():
            found |= {(where, label, name): measure for name, measure in of_class.measures().items()}
    assert {name for _, _, name in found} >= every.keys()
    return found


def numbers(found):
    return {(*key, part): number for key, measure in found.items() for part, number in measure}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_shards_add_up_to_the_whole_in_any_order_and_bounds_hold_the_value(kind, seed):
    rows = rows_of(kind, seed)
    whole = measures(rows, kind)
    Path("shards").mkdir()
    for number, part in enumerate(rows.sample(fraction=1, shuffle=True, seed=seed).iter_slices(23)):
        part.write_parquet(f"shards/{number}.parquet")
    assert numbers(measures("shards", kind)) == pytest.approx(numbers(whole), abs=1e-8)
    for (_, _, name), measure in whole.items():
        metric = registry.find_metric(name, multilabel=kind == "several labels")
        ends = [one for one in (measure.low, measure.value, measure.high) if one is not None]
        assert [metric.least, *ends, metric.most] == sorted([metric.least, *ends, metric.most]), name


@pytest.mark.parametrize("metric", [one for one in registry.METRICS if one.per_class], ids=lambda one: one.name)
def test_undefined_is_not_zero(metric):
    """Every row is of a, and is predicted so. One of the two classes then has nothing to count."""
    rows = pl.DataFrame({"label": ["a"] * 4, "score_a": [0.9] * 4, "score_b": [0.1] * 4})
    result = holdgate.check(rows, classes=["a", "b"], gates={metric.name: {"max": 1}})
    undefined = [gate for gate in result.gates if gate.value is None]
    assert result.verdict == "INCONCLUSIVE"
    assert all(gate.reason.startswith("undefined") for gate in undefined)
    assert [result.classes[gate.class_].of(metric.name).value for gate in undefined] in ([None], [None, None])


@pytest.mark.parametrize("name", ["mcc", "kappa", "macro_roc_auc", "macro_average_precision"])
def test_an_overall_metric_of_one_class_is_undefined(name):
    rows = pl.DataFrame({"label": ["a"] * 4, "score_a": [0.9] * 4, "score_b": [0.1] * 4})
    result = holdgate.check(rows, gates={name: {"max": 1}})
    assert (result.verdict, result.metrics[name].value) == ("INCONCLUSIVE", None)


def test_every_name_and_alias_leads_to_one_metric():
    for multilabel in (False, True):
        metrics = [one for one in registry.every_metric() if one.labels != ("one" if multilabel else "several")]
        names = [name for one in metrics for name in (one.name, *one.aliases)]
        assert len(names) == len(set(names))


@pytest.mark.parametrize("kind", ["plain", "abstention"])
def test_many_slices_at_once_are_measured_as_each_alone(monkeypatch, kind):
    rows = pl.concat(rows_of(kind, seed) for seed in range(8)).drop("id")
    rows = rows.with_columns(site=np.random.default_rng(0).geometric(0.1, rows.height))

    def found():
        parts = holdgate.check(rows, slice="site", **KINDS[kind]).slices["site"]
        return numbers({(value, name): one for value, part in parts.items() for name, one in part.metrics.items()})

    alone = found()
    monkeypatch.setattr("holdgate.gates.measures.MANY_SLICES", 1)
    monkeypatch.setattr("holdgate.metrics.averages._dot", lambda *_, dot=averages._dot: calls.append(1) or dot(*_))
    calls = []
    assert found() == pytest.approx(alone, abs=1e-9)
    assert len(calls) < 10
