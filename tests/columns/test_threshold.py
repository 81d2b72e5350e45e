import pytest
from support import refusal, report, table

STARTER = {
    "label": "no yes yes no",
    "prediction": "no yes yes yes",
    "score_no": ".9 .05 .2 .4",
    "score_yes": ".1 .95 .8 .6",
}


def accuracy(*arguments):
    return report(*arguments)["metrics"]["accuracy"]["value"]


@pytest.mark.parametrize(("threshold", "right"), [(0.5, 0.75), (0.7, 1), (0.99, 0.5)])
def test_the_scores_beside_a_prediction_column_are_cut(threshold, right):
    assert accuracy(table(**STARTER), "--threshold", threshold, "--classes", "no,yes") == right
    rows = table(label="0 1 1 0", prediction="0 1 1 1", score_0=STARTER["score_no"], score_1=STARTER["score_yes"])
    assert accuracy(rows, "--threshold", threshold) == right
    rows = table(label="0 1 1 0", prediction="0 1 1 1", probability=STARTER["score_yes"])
    assert accuracy(rows, "--threshold", threshold) == right


def test_the_class_that_is_cut_must_be_known():
    assert "--classes" in refusal(table(**STARTER), "--threshold", 0.7)
    assert "needs two classes" in refusal(table(label="0 1", p_0=".8 .1", p_1=".1 .8", p_2=".1 .1"), "--threshold", 0.7)


@pytest.mark.parametrize("flags", [(), ("--pred", "prediction")])
@pytest.mark.parametrize(("hard", "threshold"), [("0 1", 0.9), ("0.0 1.0", 0.9), ("-1 1", 0), ("False True", 0.5)])
def test_labels_are_never_cut(hard, threshold, flags):
    assert "holds labels" in refusal(table(label="0 1", prediction=hard), "--threshold", threshold, *flags)


def test_probabilities_may_be_all_or_nothing():
    assert accuracy(table(label="0 1 1", probability="0.0 1.0 0.0"), "--threshold", 0.9) == 2 / 3


def test_probabilities_that_come_late_are_seen():
    rows = table(label=[0, 1] * 150, prediction=[0, 1] * 149 + [0.6, 0.4])
    assert "--threshold" in refusal(rows)
    assert accuracy(rows, "--threshold", 0.5) == 298 / 300


def test_a_baseline_of_labels_is_judged_by_them():
    ours, theirs = table(label="0 1 1", prediction=".2 .7 .9"), table("old.csv", prediction="0 0 1")
    found = report(ours, "--baseline", theirs, "--threshold", 0.5)
    assert (found["baseline"]["fixed"], found["baseline"]["broken"]) == (1, 0)
    assert any("holds labels" in warning for warning in found["warnings"])


@pytest.mark.parametrize(("threshold", "right"), [(0, 0.75), (-2, 0.5), (1.5, 0.75)])
def test_logits_are_cut_outside_0_to_1(threshold, right):
    assert accuracy(table(label="1 1 0 0", score="3 0.5 0.2 -1"), "--threshold", threshold) == right
    margins = table(label="1 1 0 0", prediction="1 1 1 0", score_0="-3 -0.5 -0.2 1", score_1="3 0.5 0.2 -1")
    assert accuracy(margins, "--threshold", threshold) == right
    assert "not a probability" in refusal(margins, "--threshold", 0.5)


def test_a_percentage_is_explained():
    assert "write 0.5." in refusal(table(label="0 1", score=".2 .7"), "--threshold", 50)
    assert accuracy(table(label=[0] * 299 + [1], score=[0.5] * 299 + [70]), "--threshold", 50) == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [(".pred_ham", ".pred_not_ham"), ("P(ham)", "P(not_ham)"), ("p0", "p1"), ("ham_prob", "not_ham_prob")],
)
def test_the_probability_of_the_first_class_is_not_cut_for_the_second(first, second):
    rows = table(truth="ham not_ham ham", **{first: ".9 .2 .4", second: ".1 .8 .6"})
    flags = ("--threshold", 0.5, "--classes", "ham,not_ham", "--pred")
    assert f"--pred '{second}'" in refusal(rows, *flags, first)
    assert accuracy(rows, *flags, second) == 2 / 3


def test_a_model_may_be_numbered_0():
    assert accuracy(table(label="0 1", fold_0=".2 .7"), "--threshold", 0.5, "--pred", "fold_0") == 1


@pytest.mark.parametrize("score", [".9 .8 .7 .95", ".9 .2 .7 .1"])
def test_a_score_that_the_decisions_contradict_is_not_cut(score):
    assert "not the probability of '1'" in refusal(
        table(label="0 1 1 1", pred="0 1 0 1", score=score), "--threshold", 0.5
    )
