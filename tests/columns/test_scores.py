"""Finding the scores that a metric or a threshold's rule needs, and several labels a row."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import params, refusal, report, table

import holdgate

TRUE, RISK = "fraud fraud ok ok", "0.9 0.4 0.6 0.1"
AUC = ("--metric", "roc_auc", "--positive", "fraud")


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        ({"probability": RISK}, ()),
        ({"p_fraud": RISK, "amount": "1.5 2 3 4"}, ("--threshold", "0.5")),
        ({"prediction": "fraud ok fraud ok", "score": RISK}, ()),
        ({"prediction": "fraud ok fraud ok", "x": RISK}, ("--scores", "x")),
        ({"x": RISK}, ("--scores", "x", "--threshold", "0.5")),
        ({"x": RISK}, ("--pred", "x", "--classes", "fraud,ok")),
        ({"score_ok": "0.1 0.6 0.4 0.9", "score_fraud": RISK}, ()),
        ({"score": "3.5 -1 0.5 -2"}, ()),
    ],
)
def test_the_scores_of_two_classes_are_found(columns, flags):
    found = report(table(label=TRUE, **columns), *AUC, *flags)["classes"]
    assert [(one["roc_auc"]["value"], one["recall"]["value"]) for one in found.values()] == [(0.75, 0.5)] * 2


@pytest.mark.parametrize(
    ("columns", "flags", "said"),
    [
        ({"probability": RISK}, (*AUC, "--classes", "fraud,ok,other"), "One number can score two classes"),
        ({"prediction": TRUE}, AUC, "has no scores"),
        ({"probability": RISK}, AUC[:2], "with --positive"),
        ({"probability": RISK}, (*AUC[:3], "frod"), "Did you mean 'fraud'?"),
        ({"probability": "0.9 x 0.6 0.1"}, AUC, "not a number in 1 row (first: row 2)"),
        ({"p_ok": RISK}, (*AUC, "--scores", "p_ok"), "is named after 'ok'"),
        ({"prediction": "fraud ok fraud ok", "score": "0.9 0.8 0.6 0.95"}, AUC, "is high where"),
        ({"score": "3.5 -1 0.5 -2"}, (*AUC, "--metric", "brier"), "write their sigmoid"),
        ({"score_ok": "1 1 1 0.9", "score_fraud": "1 0.9 1 1"}, ("--metric", "log_loss"), "adding up to 1"),
        (
            {"probability": RISK},
            ("--positive", "fraud", "--threshold", "recall=0.9"),
            "has 2 rows of it, and needs about",
        ),
    ],
)
def test_scores_that_are_not_what_is_needed_are_an_error(columns, flags, said):
    assert said in refusal(table(label=TRUE, **columns), *flags)


def test_a_bad_probability_far_down_the_file_is_found():
    rows = pl.DataFrame({"label": [0, 1] * 500, "p_0": [0.5] * 999 + [1.0], "p_1": [0.5] * 999 + [1.0]})
    with pytest.raises(holdgate.InputError, match=r"adding up to 1 in 1 row \(first: row 1000\)"):
        holdgate.check(rows, metric="log_loss")


def test_no_threshold_is_assumed_for_a_gate_that_reads_decisions():
    params(gates={"roc_auc": {"min": 0.5}, "recall": {"min": 0.5}})
    assert "Add --threshold" in refusal(table(label=TRUE, probability=RISK), "--positive", "fraud")


def test_a_rule_picks_a_threshold_among_logits_beside_a_prediction():
    true = np.arange(400) % 2
    margin = np.random.default_rng(0).normal(5 * true - 2.8).astype(np.float32)
    names = np.array(["ok", "fraud"])
    rows = {"id": np.arange(400), "label": names[true], "prediction": names[(margin > 0) * 1]}
    rows |= {"score_fraud": margin, "score_ok": -margin}
    result = holdgate.check(rows, positive="fraud", threshold={"recall": 0.9}, out="out")
    assert 0 < result.protocol.threshold == np.sort(margin[true == 1])[6] < 1
    assert result.classes["fraud"].recall.value == 194 / 200
    assert result.curves.roc["fraud"].operating_point[1] == 194 / 200
    assert json.loads(Path("out/metrics.json").read_text())["threshold"] == result.protocol.threshold


SETS = [["cat", "dog"], [], ["dog"], ["cat", "sea lion"]]
NAMES = ["cat", "dog", "sea lion"]
HOT = np.array([[name in row for name in NAMES] for row in SETS])
FORMS = {
    "bars": {"tags": ["|".join(row) for row in SETS]},
    "commas": {"tags": [", ".join(reversed(row)) for row in SETS]},
    "json": {"tags": [json.dumps(row) for row in SETS]},
    "python": {"tags": [str(row) for row in SETS]},
    "numpy": {"tags": [str(np.array(row)) for row in SETS]},
    "columns": {name: HOT[:, place] * 1 for place, name in enumerate(NAMES)},
    "booleans": {name: HOT[:, place] for place, name in enumerate(NAMES)},
}


@pytest.mark.parametrize("ours", FORMS)
@pytest.mark.parametrize("true", ["bars", "columns"])
def test_several_labels_are_the_same_in_any_form(true, ours):
    files = table(id="1 2 3 4", **FORMS[ours]), table("labels.csv", id="1 2 3 4", **FORMS[true])
    found = report(files[0], "--labels", files[1], "--multilabel", *["--header", "1"] * (ours == "booleans"))
    assert {name: one["support"] for name, one in found["classes"].items()} == {"cat": 2, "dog": 2, "sea lion": 1}
    assert found["metrics"]["accuracy"]["value"] == 1


@pytest.mark.parametrize("ours", [SETS, pl.Series(SETS), HOT * 1, [[0, 1], [], [1], [0, 2]]])
def test_several_labels_from_python(ours):
    assert holdgate.check(ours, labels=SETS, classes=NAMES, multilabel=True).metrics["accuracy"].value == 1


def test_each_label_has_a_threshold_of_its_own_and_reaches_every_report():
    rows = table(true_a="1 1 0 0", true_b="1 0 1 0", p_a="0.9 0.3 0.2 0.1", p_b="0.9 0.6 0.8 0.1", sex="0 0 1 1")
    params(gates={"recall": {"min": 0.9, "slices": {"sex": {"min": 0.5}}}, "roc_auc": {"min": 0.9}})
    assert report(rows, "--multilabel", "--threshold", "a=0.3,b=0.7")["metrics"]["accuracy"]["value"] == 1
    found = report(rows, "--multilabel", "--threshold", "0.5", "--out", "out")
    assert [tuple(cell.values()) for cell in found["confusion"]] == [
        ("a", "a", 1),
        ("a", "", 1),
        ("b", "b", 2),
        ("", "b", 1),
    ]
    assert all("Wrongly given" in Path("out", name).read_text() for name in ("report.md", "report.html"))
    assert "add --threshold" in refusal(rows, "--multilabel")
    assert "Add or remove b, c" in refusal(rows, "--multilabel", "--threshold", "a=0.3,c=0.7")


def test_a_space_between_labels_needs_the_classes():
    rows = table(label=["haze road", "road"], pred=["road haze", "haze"])
    assert "a space could part two labels" in refusal(rows, "--multilabel")
    assert report(rows, "--multilabel", "--classes", "haze,road")["metrics"]["accuracy"]["value"] == 0.5


def test_a_mark_that_is_not_0_or_1_is_an_error():
    labels = table("labels.csv", a="1 -1", b="0 1")
    assert "'a' is not 0 or 1 in 1 row" in refusal(table(a="1 0", b="0 1"), "--labels", labels, "--multilabel")
