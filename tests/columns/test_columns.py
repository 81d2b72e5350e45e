import numpy as np
import polars as pl
import pytest
from support import cli, refusal, report, table, write


def accuracy(*arguments):
    return report(*arguments)["metrics"]["accuracy"]["value"]


@pytest.mark.parametrize(
    ("truth", "prediction"),
    [
        ("y_true", "y_pred"),
        ("truth", "prediction"),
        ("label", "predicted"),
        ("target", "prediction_label"),
        ("actual", "pred"),
        ("obs", "pred"),
    ],
)
def test_usual_names_are_found_and_shown(truth, prediction):
    done = cli("check", table(**{prediction: "a b", "age": "30 40", truth: "a a"}))
    assert f"(truth: {truth}, prediction: {prediction})" in done.out


def test_a_doubtful_choice_lists_the_columns_and_the_flag():
    assert "label, target could each be --truth" in refusal(table(label="a", target="a", pred="a"))
    said = refusal(table(label="a", guess="a"))
    assert "Its columns are label, guess" in said
    assert "--pred" in said


def test_a_submission_and_its_solution_may_both_say_label():
    ours = table(PassengerId="1 2 3", label="a b b")
    assert accuracy(ours, "--labels", table("solution.csv", PassengerId="3 2 1", label="b a a")) == 2 / 3


def test_a_copy_of_the_truth_is_not_taken_for_the_prediction():
    ours = table(id="1 2", label="a b", output="b a")
    assert "--pred" in refusal(ours, "--labels", table("solution.csv", id="1 2", label="a b"))


def test_the_labels_file_is_the_truth():
    assert accuracy(table(y_true="a b", y_pred="a b"), "--labels", table("labels.csv", y_true="a a")) == 0.5


@pytest.mark.parametrize("prefix", ["", "p_", ".pred_", "score "])
@pytest.mark.parametrize("classes", [("low", "mid", "high"), ("1", "2", "10")])
def test_scores_are_matched_by_name(classes, prefix):
    scores = {prefix + name: column for name, column in zip(classes, np.eye(3) * 0.7 + 0.1, strict=True)}
    assert accuracy(table(age="30 40 50", label=classes, **scores)) == 1


def test_scores_in_one_list_column():
    rows = pl.DataFrame({"label": [0, 1, 2], "logits": [[2.5, 1, 0], [2.5, 1, 0], [0.0, 1, 2.5]]})
    rows.write_parquet("rows.parquet")
    for name in ("rows.parquet", write("rows.jsonl", rows.write_ndjson())):
        metrics = report(name, "--top-k", 2)["metrics"]
        assert (metrics["accuracy"]["value"], metrics["top_2_accuracy"]["value"]) == (2 / 3, 1)


def test_the_score_of_a_class_with_no_true_rows_still_counts():
    assert accuracy(table(label="a b", a="0.2 0.1", b="0.1 0.8", c="0.7 0.1")) == 0.5


def test_a_true_class_without_a_score_is_an_error():
    assert "no score for the true labels c" in refusal(table(label="a b c", p_a="0.9 0.1 0.4", p_b="0.1 0.9 0.6"))


def test_ranked_guesses_give_top_k():
    rows = table(label="a b c", first="a a a", second="b b b")
    flags = ("--pred", "first", "--pred", "second", "--top-k")
    assert report(rows, *flags, 2)["metrics"]["top_2_accuracy"]["value"] == 2 / 3
    assert "not enough for top-k" in refusal(rows, *flags, 3)


def test_probabilities_where_labels_belong_point_to_the_threshold():
    rows = table(label="0 1 1", prediction="0.2 0.5 0.4")
    assert "--threshold" in refusal(rows)
    assert accuracy(rows, "--threshold", 0.5) == 2 / 3
    named = table(label="ham spam spam", prediction="0.2 0.5 0.4")
    assert accuracy(named, "--threshold", 0.4, "--classes", "ham,spam") == 1
    assert "--classes" in refusal(named, "--threshold", 0.4)


def test_a_threshold_refuses_what_is_no_probability():
    assert "not a probability from 0 to 1 in 2 rows" in refusal(
        table(label="0 1 1", prediction="nan 0.5 7"), "--threshold", 0.5
    )


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_column_name_is_never_a_pattern(form):
    rows = table(**{"label": "* + *", "*": "0.9 0.2 0.4", "+": "0.1 0.8 0.6"})
    pl.read_csv(rows).write_parquet("predictions.parquet")
    assert accuracy(f"predictions.{form}", "--out", "out") == 2 / 3
    assert "Rename it" in refusal(table(**{"label": "a", "pred": "a", "^a$": "1"}))
