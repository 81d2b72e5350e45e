import numpy as np
import pytest
from support import refusal, report, table, write

SCORES = {"prob.fir": ".6 .9 .2 .3", "prob.yew": ".4 .1 .8 .7"}


def accuracy(*arguments):
    return report(*arguments)["metrics"]["accuracy"]["value"]


@pytest.mark.parametrize("name", ["response", "decision", "predict"])
def test_a_decision_wins_over_the_scores(name):
    assert accuracy(table(truth="fir fir yew yew", **{name: "yew fir yew yew"}, **SCORES)) == 0.75


@pytest.mark.parametrize("prefix", ["prob.", ""])
def test_a_column_of_classes_beside_the_scores_must_be_chosen_or_ruled_out(prefix):
    scores = {name.replace("prob.", prefix): cells for name, cells in SCORES.items()}
    rows = table(truth="fir fir yew yew", final="yew fir yew yew", **scores)
    assert f"--pred 'final' or --scores '{prefix or 'fir'}'" in refusal(rows)
    assert (accuracy(rows, "--pred", "final"), accuracy(rows, "--scores", prefix or "fir")) == (0.75, 1)
    assert accuracy(table(truth="fir fir yew fir", final="fir fir yew yew", **scores)) == 0.75


def test_a_decision_that_leaves_the_scores_late_is_seen():
    rows = table(
        label=["a", "b"] * 150, final=["a", "b"] * 149 + ["b", "b"], p_a=[0.9, 0.1] * 150, p_b=[0.1, 0.9] * 150
    )
    assert "--pred 'final'" in refusal(rows)


def test_a_flag_among_the_features_is_told_from_a_decision():
    score = np.linspace(0.01, 0.99, 40)
    columns = {"label": (score > 0.5) * 1, "p0": 1 - score, "p1": score}
    assert accuracy(table(**columns, member=[0, 1] * 20, fold=[0] * 40)) == 1
    assert "--pred 'alarm'" in refusal(table(**columns, alarm=(score > 0.9) * 1))


def test_a_response_alone_may_be_the_truth():
    assert "--pred" in refusal(
        table(response="yew fir yew yew", **SCORES), "--labels", table("l.csv", y="yew fir yew yew")
    )


def test_numbered_features_are_not_scores():
    rows = table(label="0 1 2", x0="5.1 1 2", x1="3 4.5 0", x2="1 2 6.5")
    assert "--scores 'x'" in refusal(rows)
    assert accuracy(rows, "--scores", "x") == 1
    assert accuracy(table(label="0 1", x0=".7 .6", x1=".3 .4")) == 0.5
    assert accuracy(table(label="0 1", logit0="2.5 3", logit1="-1 0")) == 0.5


@pytest.mark.parametrize(
    "columns",
    [
        {"predict": "1 0", "p0": ".2 .6", "p1": ".8 .4"},
        {"price": "70 20", "p0": ".2 .6", "p1": ".8 .4"},
        {"p_0": ".2 .6", "p_1": ".8 .4", "p_max": ".8 .6"},
        {"logit_0": "-1.5 0.7", "logit_1": "0.5 .5", "logit_argmax": "1 0"},
        {"probability(0)": ".2 .6", "probability(1)": ".8 .4"},
        {"p[0]": ".2 .6", "p[1]": ".8 .4"},
    ],
)
def test_only_the_columns_of_classes_are_scores(columns):
    found = report(table(label="1 0", **columns), "--top-k", 1)
    assert (list(found["classes"]), found["metrics"]["top_1_accuracy"]["value"]) == (["0", "1"], 1)


def test_a_label_with_its_confidence_is_the_prediction():
    ours, labels = table(label="up down down", score=".9 .8 .6"), table("l.csv", label="up down up")
    assert accuracy(ours, "--labels", labels) == 2 / 3
    assert "--pred 'label'" in refusal(ours, "--labels", labels, "--threshold", 0.5, "--classes", "down,up")


@pytest.mark.parametrize(("label", "score"), [("1 0 1", ".9 .8 .6"), ("1 0 0", ".9 .2 .6")])
def test_a_label_beside_a_probability_may_be_a_copy_of_the_truth(label, score):
    assert "a copy of the truth" in refusal(table(label=label, score=score), "--labels", table("l.csv", label="1 0 1"))


def test_a_key_under_two_names_joins_the_rows():
    labels = table("l.csv", image="u.png v.png w.png", label="a b b")
    assert accuracy(table(filename="w.png u.png v.png", pred="b a b"), "--labels", labels) == 1
    assert "no prediction for 1" in refusal(table(filename="w.png u.png", pred="b a"), "--labels", labels)


def test_a_key_under_two_names_is_found_where_the_first_rows_share_nothing():
    names, classes = [f"{row}.png" for row in range(500)], ["a", "b"] * 250
    assert (
        accuracy(table(id=names[::-1], pred=classes[::-1]), "--labels", table("l.csv", photo=names, label=classes)) == 1
    )


def test_numbers_under_two_names_may_be_row_numbers():
    files = (table(case_id="1 2 3", pred="a b b"), "--labels", table("l.csv", old_id="3 1 2", label="a b b"))
    assert "--id none" in refusal(*files)
    assert accuracy(*files, "--id", "none") == 1


def test_a_guessed_key_that_repeats_late_gives_way_to_position():
    keys = [*range(240), *range(10)]
    labels = table("l.csv", story_id=keys, label=["a"] * 250)
    ours = table(story_id=keys, pred=["a"] * 200 + ["b"] * 50)
    assert accuracy(ours, "--labels", labels) == 0.8
    assert "10 ids repeated" in refusal(ours, "--labels", labels, "--id", "story_id")
    assert "repeated" in refusal(table(story_id=[*range(240), *range(9, -1, -1)], pred=["a"] * 250), "--labels", labels)


def test_rows_that_fall_out_of_order_late_are_not_matched_by_position():
    texts = [f"text {row}" for row in range(300)]
    ours = table(text=[*texts[:298], texts[299], texts[298]], pred=["a"] * 300)
    assert "differ in 'text'" in refusal(ours, "--labels", table("l.csv", text=texts, label=["a"] * 300))


def test_id_none_lets_ids_repeat():
    assert accuracy(write("p.csv", "id,label,pred\n1,a,a\n1,a,b\n"), "--id", "none") == 0.5


def test_the_scores_of_a_file_that_is_sorted_by_class():
    true = np.repeat(np.arange(30), 100)
    assert accuracy(table(label=true, **{f"p_{name}": (true == name) * 1.0 for name in range(30)})) == 1
