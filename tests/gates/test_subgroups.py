"""Gates by subgroup, weights and abstention, and that none of them flatters a model."""

from pathlib import Path

import numpy as np
import pytest
from support import from_matrix, params, refusal, report, table, write

import holdgate
from holdgate.config.protocol import Protocol, loosenings

CONFIDENT = {"confidence": 0.95}
PEOPLE = {
    "label": "ill ill ill ill well well well well",
    "pred": "ill ill ill well well well ill well",
    "sex": "f f m m f f m m",
    "age": ["39.9", "40", "65", "", "20", "50", "70", "NA"],
}


def judged(found):
    return {(gate["class"], gate["slice"]["value"]): (gate["verdict"], gate["value"]) for gate in found["gates"]}


def by(column, **limits):
    return {"sensitivity": {"classes": {"ill": {"slices": {column: limits}}}}}


def test_one_class_is_gated_on_each_value_and_on_the_gap():
    params(gates=by("sex", min=0.6, max_gap=0.3))
    found = report(table(**PEOPLE), "--out", "out")
    assert judged(found) == {("ill", "f"): ("PASS", 1), ("ill", "m"): ("FAIL", 0.5), ("ill", None): ("FAIL", 0.5)}
    assert found["gates"][-1]["reason"] == "from 0.500 in m to 1.000 in f"
    assert "sensitivity gap of ill by sex" in Path("out/report.md").read_text()


def test_bands_and_their_combinations():
    segments = {"band": {"column": "age", "bins": [40, 65]}, "both": {"columns": ["sex", "band"]}}
    params(holdgate={"segments": segments, "gates": by("band", min=0.5)})
    found = report(table(**PEOPLE), "--slice", "both")
    assert {value: part["rows"] for value, part in found["slices"]["band"].items()} == dict.fromkeys(
        ["", "under 40", "40 to under 65", "65 and over"], 2
    )
    assert set(found["slices"]["both"]) == {"f × under 40", "f × 40 to under 65", "m × 65 and over", "m × (empty)"}
    assert "'age' is not a number, and so has no bin in 1 row (first: row 2)" in refusal(
        table(**PEOPLE | {"age": "1 forty 3 4 5 6 7 8"})
    )


@pytest.mark.parametrize(
    ("columns", "column", "reason"),
    [
        ({"sex": "f f f f f f m m"}, "sex", "undefined"),
        ({"sex": "f f f f f f f f"}, "sex", "one value only"),
        ({"age": "1 2 3 4 5 6 7 8"}, "band", "no rows in 65 and over"),
    ],
)
def test_a_subgroup_that_is_not_there_does_not_pass(columns, column, reason):
    params(holdgate={"segments": {"band": {"column": "age", "bins": 65}}, "gates": by(column, min=0.1, max_gap=0.9)})
    found = report(table(**PEOPLE | columns), "--out", "out")
    assert found["verdict"] == "INCONCLUSIVE"
    assert reason in found["gates"][-1]["reason"]


def test_an_undecided_gap_says_which_slice_needs_rows():
    params(gates=by("sex", max_gap=0.6), evidence=CONFIDENT)
    assert "more rows of ill in f" in report(table(**PEOPLE))["gates"][0]["reason"]


def test_weights_undo_the_sampling_of_negatives():
    rows = from_matrix([[80, 20], [10, 90]])
    labels = {"label": rows["labels"], "w": np.where(rows["labels"] == "a", 1, 8)}
    result = holdgate.check(rows["predictions"], labels=labels, weight="w", gates={"ppv": {"min": 0.6}}, out="out")
    assert (result.verdict, result.classes["a"].precision.value) == ("FAIL", 0.5)
    assert "weighted by w" in str(result)


def test_a_few_heavy_rows_are_not_many():
    rows = {"label": [1] * 50, "pred": [1] * 50, "w": [1000] + [0.01] * 49}
    result = holdgate.check(rows, weight="w", gates={"recall": {"min": 0.5}}, evidence={"min_support": 30})
    assert "weights worth only 1 row" in result.gates[0].reason


@pytest.mark.parametrize(
    ("weights", "said"),
    [
        (["1", cell], "'w' is missing, negative or not a finite number in 1 row")
        for cell in ("-1", "", "x", "inf", "nan")
    ]
    + [("0 0", "every weight in 'w' is 0")],
)
def test_a_weight_that_cannot_be_used_is_an_error(weights, said):
    assert said in refusal(table(label="a b", pred="a b", w=weights), "--weight", "w")


def test_the_model_has_no_say_in_the_weights():
    ours, labels = table(pred="0 1", w="1 0"), table("labels.csv", label="0 1")
    assert "labels.csv has no column 'w'" in refusal(ours, "--labels", labels, "--weight", "w")
    assert "both the truth and the weight" in refusal(ours, "--labels", labels, "--weight", "label")


def test_an_abstention_is_a_miss_and_no_class():
    rows = table(label="a a a a b b b b", pred="a a a unsure b b a unsure", site="x x x x y y y y")
    params(gates={"coverage": {"min": 0.8}, "specificity": {"min": 0.5}}, costs={"a": {"unsure": 0.2}})
    found = report(rows, "--abstain", "unsure", "--slice", "site", "--out", "out")
    values = {
        name: found["metrics"][name]["value"] for name in ("coverage", "accuracy", "answered_accuracy", "expected_cost")
    }
    assert values == pytest.approx(
        {"coverage": 0.75, "accuracy": 5 / 8, "answered_accuracy": 5 / 6, "expected_cost": 2.2 / 8}
    )
    assert {name: (one["recall"]["value"], one["specificity"]["value"]) for name, one in found["classes"].items()} == {
        "a": (0.75, 0.5),
        "b": (0.5, 0.75),
    }
    assert found["slices"]["site"]["y"]["metrics"]["coverage"]["value"] == 0.75
    assert found["gates"][0]["reason"] == "6 of 8 answered, 1 short"
    assert "<span>unsure</span>" in Path("out/report.html").read_text()


def test_a_misspelt_abstention_does_not_raise_the_coverage():
    params(gates={"coverage": {"min": 0.8}})
    rows = table(label="a a b b", pred="a unsure b unsure")
    assert report(rows, "--abstain", "Unsure?")["gates"][0]["value"] == 0.5
    assert "coverage needs --abstain" in refusal(rows)
    assert "also a true label" in refusal(rows, "--abstain", "a")


def test_a_screening_model_is_not_called_useless():
    assert holdgate.check(**from_matrix([[9000, 900], [5, 95]])).warnings == []
    assert "no better than always naming" in holdgate.check(**from_matrix([[9800, 100], [98, 2]])).warnings[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("gates: {roc_auc: {min: 0.9}}, weight: w", "no tested bound on weighted rows"),
        ("gates: {macro_f1: {min: 0.9}}, weight: w", "These have one: accuracy,"),
        ("gates: {recall: {min: 0.9}}, weight: w, group: g", "on grouped rows and weighted rows"),
        ("gates: {log_loss: {max_drop: 0.1}}, baseline: none", "These have one: accuracy, macro_f1"),
        ("gates: {mcc: {min: 0.9}}, multilabel: true", "not measured with several labels"),
        ("gates: {recall: {max_gap: 0.1}}", "Put it under `slices"),
        ("metric: roc", "is not a metric"),
        ("threshold: {f1: 0.9}", "a rule names one of recall and precision"),
        ("threshold: {recall: 90}", "must lie between 0 and 1"),
        ("threshold: 0.5, abstain: x", "--abstain would never apply"),
        ("segments: {x: {column: a}}", "needs either `column` and `bins`"),
        ("segments: {x: {column: a, bins: [2, 1]}}", "bins that do not rise"),
        ("segments: {x: {columns: [x, a]}}", "a combination itself"),
    ],
)
def test_what_cannot_be_judged_is_a_params_error(text, said):
    write("params.yaml", f"holdgate: {{evidence: {{confidence: 0.95}}, {text}}}")
    assert said in refusal(table(**PEOPLE))


@pytest.mark.parametrize(
    ("change", "loosening"),
    [
        ({"weight": None}, "weight went from w to unset"),
        ({"abstain": "x"}, "abstain went from unset to x"),
        ({"positive": "well"}, "positive went from ill to well"),
        ({"multilabel": True}, "multilabel went from unset to True"),
        ({"segments": {"band": {"column": "age", "bins": [90]}}}, "the segment band was defined anew"),
        ({"gates": by("band", min=0.8, max_gap=0.2)}, "sensitivity of ill by band: max_gap went from 0.10 to 0.20"),
        ({"gates": by("band", max_gap=0.1)}, "sensitivity of ill by band: min 0.80 was removed"),
    ],
)
def test_each_option_is_part_of_the_protocol(change, loosening):
    stated = {
        "gates": by("band", min=0.8, max_gap=0.1),
        "weight": "w",
        "positive": "ill",
        "segments": {"band": {"column": "age", "bins": [65]}},
    }
    earlier, later = Protocol(**stated), Protocol(**stated | change)
    assert (loosenings(earlier, later), len(earlier.differences(later))) == ([loosening], 1)
    assert Protocol.read(later.record()) == later
