"""Metrics of scores, weights and several labels: against scikit-learn, worked values and published figures."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from support import from_matrix, report

import holdgate
from holdgate.metrics import operating_point
from holdgate.metrics.rates import Rate, WeightedRate
from holdgate.summary.ranking import Ranking

OF_SCORES = ["roc_auc", "average_precision", "macro_roc_auc", "macro_average_precision", "log_loss", "brier", "ece"]
CONFIDENT = {"confidence": 0.95}


def near(value):
    return pytest.approx(value, abs=1e-6)


def ends(measure):
    return measure.low, measure.value, measure.high


def scored(true, scores, **options):
    return holdgate.check({"label": np.array(true, int), "probability": np.array(scores, float)}, **options)


def test_the_worked_values_of_a_ranking():
    found = scored([1] * 4 + [0] * 6, [0.9, 0.8, 0.6, 0.4, 0.7, 0.4, 0.3, 0.2, 0.1, 0.1], metric=OF_SCORES)
    assert ends(found.classes["1"].roc_auc) == near((0.410479, 0.895833, 0.994193))
    assert ends(found.classes["0"].roc_auc) == near(ends(found.classes["1"].roc_auc))
    assert ends(found.classes["1"].average_precision) == near((0.227429, 0.854167, 0.993349))


def test_perfect_separation_shows_no_more_than_its_rows_can():
    assert scored([1] * 10 + [0] * 90, [0.9] * 10 + [0.1] * 90, metric="auc").classes["1"].roc_auc.low == near(0.741134)
    rules = {"gates": {"macro_roc_auc": {"min": 0.9}}, "evidence": CONFIDENT}
    assert [scored([1, 0] * each, [0.9, 0.1] * each, **rules).passed for each in (28, 29)] == [False, True]


def test_the_worked_drop_of_two_perfect_rankings():
    true = np.repeat([1, 0], [50, 1000])
    scores = true * 0.5 + np.linspace(0.1, 0.4, len(true))
    gates = {"roc_auc": {"max_drop": 0.06}}
    found = scored(true, scores, baseline={"probability": scores}, gates=gates, evidence=CONFIDENT)
    assert [(gate.verdict, gate.value, gate.high) for gate in found.gates] == [("PASS", 0, near(0.058461))] * 2


def test_the_worked_values_of_probabilities():
    found = scored([1] * 50 + [0] * 45 + [1] * 5, [0.9] * 50 + [0.1] * 45 + [0.2] * 5, metric=OF_SCORES).metrics
    assert ends(found["log_loss"]) == near((0.134194, 0.180564, 0.589138))
    assert ends(found["brier"]) == near((0.022440, 0.0415, 0.081098))
    true = np.repeat([1, 0, 1, 0], [80, 20, 25, 75])
    assert ends(scored(true, [0.9] * 100 + [0.2] * 100, metric="ece").metrics["ece"]) == near((0, 0.075, 0.129877))


def test_the_worked_threshold():
    assert operating_point.allowed_misses(0.9, 200, 0.05) == 12
    assert operating_point.spare_positives(0.9, 200, 1, 0.05) == 6
    assert operating_point.chance_of_at_most(12, 200, 6, 200) == pytest.approx(0.9216, abs=1e-4)


@pytest.mark.parametrize("kind", ["recall", "precision"])
def test_a_picked_threshold_passes_the_test_nine_times_in_ten(kind):
    random, true, passed = np.random.default_rng(0), np.arange(2000) < 400, []
    for validation, test in random.normal(3 * true, size=(150, 2, len(true))):
        above = test >= getattr(operating_point, f"for_{kind}")(Ranking.of(validation, true), 0.8, 1, 0.05)
        passed.append(Rate((above & true).sum(), (true if kind == "recall" else above).sum()).low(0.05) >= 0.8)
    assert 0.87 <= np.mean(passed) < 1


def test_the_worked_values_of_rates():
    found = holdgate.check(**from_matrix([[18, 2, 0], [0, 45, 5], [5, 0, 95]]))
    for name in ("macro_recall", "balanced_accuracy"):
        assert (found.metrics[name].low, found.metrics[name].high) == near((0.847831, 0.957551))
    assert holdgate.check(**from_matrix([[4, 0], [0, 50]])).metrics["macro_recall"].low is None
    assert holdgate.check(**from_matrix([[9, 1], [5, 45]]), metric="tnr").classes["a"].specificity.low == near(0.801167)


def test_the_worked_gap():
    rows = {"label": [1] * 150, "pred": np.repeat([1, 0, 1, 0], [90, 10, 40, 10]), "sex": ["f"] * 100 + ["m"] * 50}
    gates = {"accuracy": {"slices": {"sex": {"max_gap": 0.25}}}}
    (gate,) = holdgate.check(rows, gates=gates, evidence=CONFIDENT).gates
    assert (gate.verdict, gate.value, gate.high) == ("PASS", 0.1, near(0.223951))


def test_the_worked_weights():
    rows = {"label": [1] * 90 + [0] * 2, "pred": [1] * 92, "w": [1] * 90 + [10] * 2}
    precision = holdgate.check(rows, weight="w").classes["1"].precision
    assert (precision.low, precision.value) == near((0.582609, 0.818182))
    assert WeightedRate((135, 405, 3), (15, 45, 3)).low(0.05) == near(0.801167)


def test_the_worked_values_of_several_labels():
    true = ["a|b"] * 40 + ["c"] * 20 + ["a|c"] * 5
    guess = ["a|b"] * 30 + ["a"] * 10 + ["c"] * 20 + [""] * 5
    found = holdgate.check({"label": true, "pred": guess}, multilabel=True).metrics
    assert ends(found["macro_f1"])[:2] + ends(found["micro_f1"])[:2] == near((0.826231, 0.895736, 0.836004, 0.9))


@pytest.mark.parametrize("seed", range(12))
def test_scores_and_weights_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    size, classes = 400, 2 + seed % 3
    true = random.integers(classes, size=size)
    odds = np.exp(random.normal(np.eye(classes)[true]).round(seed % 2 * 6))
    scores, weights = odds / odds.sum(axis=1, keepdims=True), random.lognormal(size=size) if seed % 4 > 1 else None
    rows = {"label": true, "w": weights if weights is not None else np.full(size, 7.5)} | {
        f"p_{c}": scores[:, c] for c in range(classes)
    }
    found = holdgate.check(rows, metric=[*OF_SCORES, "specificity", "npv"], weight=None if weights is None else "w")
    guess, by, hot = scores.argmax(axis=1), {"sample_weight": weights}, np.eye(classes)[true]
    expected = {
        "macro_roc_auc": sk.roc_auc_score(hot, scores, **by),
        "macro_average_precision": sk.average_precision_score(hot, scores, **by),
        "log_loss": sk.log_loss(true, scores, **by),
        "brier": sk.brier_score_loss(true, scores, **by),
        "accuracy": sk.accuracy_score(true, guess, **by),
        "balanced_accuracy": sk.balanced_accuracy_score(true, guess, **by),
        "macro_f1": sk.f1_score(true, guess, average="macro", **by),
        "weighted_precision": sk.precision_score(true, guess, average="weighted", **by),
        "mcc": sk.matthews_corrcoef(true, guess, **by),
        "kappa": sk.cohen_kappa_score(true, guess, **by),
    }
    assert {name: found.metrics[name].value for name in expected} == pytest.approx(expected, abs=1e-9)
    for place in range(classes):
        ours, sides = found.classes[str(place)], (true == place, guess == place)
        assert [ours.of(name).value for name in ("roc_auc", "average_precision", "f1", "specificity", "npv")] == near(
            [
                sk.roc_auc_score(sides[0], scores[:, place], **by),
                sk.average_precision_score(sides[0], scores[:, place], **by),
                sk.f1_score(*sides, **by),
                sk.recall_score(*sides, pos_label=False, **by),
                sk.precision_score(*sides, pos_label=False, **by),
            ]
        )


@pytest.mark.parametrize("weighted", [False, True])
def test_several_labels_agree_with_scikit_learn(weighted):
    random = np.random.default_rng(1)
    true = random.random((300, 4)) < 0.3
    scores, weights = random.normal(true * 2 - 1).round(1), random.lognormal(size=300) if weighted else np.ones(300)
    labels = {name: true[:, place] * 1 for place, name in enumerate("abcd")} | ({"w": weights} if weighted else {})
    ours = {f"logit_{name}": scores[:, place] for place, name in enumerate("abcd")}
    options = {"threshold": 0, "metric": "macro_roc_auc", "weight": "w" if weighted else None}
    found, by = holdgate.check(ours, labels=labels, multilabel=True, **options), {"sample_weight": weights}
    expected = {
        "accuracy": sk.accuracy_score(true, scores >= 0, **by),
        "macro_roc_auc": sk.roc_auc_score(true, scores, **by),
    }
    for average in ("macro", "micro", "weighted"):
        values = sk.precision_recall_fscore_support(true, scores >= 0, average=average, **by)
        expected |= {
            f"{average}_{name}": value for name, value in zip(("precision", "recall", "f1"), values, strict=False)
        }
    assert {name: measure.value for name, measure in found.metrics.items()} == near(expected)


@pytest.mark.parametrize("squash", [lambda x: x, lambda x: 1 / (1 + np.exp(-4 * x))], ids=["logits", "overconfident"])
def test_beyond_65536_scores_the_error_is_stated_and_holds(squash):
    random = np.random.default_rng(0)
    true = random.random(200_000) < 0.3
    scores = squash(random.normal(2 * true + 2))
    found = scored(true, scores, metric=["roc_auc", "pr_auc"])
    (warning,) = [text for text in found.warnings if "too many to keep apart" in text]
    for name, exact in (("roc_auc", sk.roc_auc_score), ("average_precision", sk.average_precision_score)):
        error = float(warning.partition(f"{name} is within ")[2].split()[0].rstrip(","))
        assert abs(found.classes["1"].of(name).value - exact(true, scores)) <= error < 1e-3
    gates = {"macro_roc_auc": {"min": round(found.classes["1"].roc_auc.value - 1e-8, 9)}}
    assert scored(true, scores, gates=gates).verdict == "INCONCLUSIVE"


def test_a_coarse_ranking_is_the_same_however_the_rows_are_divided():
    random = np.random.default_rng(0)
    scores, true = np.append(random.normal(size=2997), [-np.inf, -0.0, 1e308]), random.random(3000) < 0.5
    whole = Ranking.of(scores, true, most=100)
    parts = Ranking.total([Ranking.of(scores[start::7], true[start::7], most=100) for start in range(7)], 100)
    assert 30 < len(whole.least) <= 100
    assert (whole.least[1:] > whole.greatest[:-1]).all()
    for name in ("positives", "negatives", "least", "greatest"):
        assert getattr(parts, name).tolist() == getattr(whole, name).tolist()


def test_the_figures_of_public_data(data):
    asked = [word for name in OF_SCORES for word in ("--metric", name)]
    cifar = report(data / "cifar10/scores.npy", "--labels", data / "cifar10/labels.npy", *asked)["metrics"]
    assert [cifar[name]["value"] for name in OF_SCORES[2:]] == near([0.996449, 0.977667, 0.249171, 0.109952, 0.032160])
    assert report(data / "yardstick/hpc_cv.csv", *asked)["metrics"]["macro_roc_auc"]["value"] == near(0.869264)
    (file,) = data.glob("mljar/income_x*.csv")
    income = holdgate.check(pl.read_csv(file), metric=OF_SCORES)
    found = [income.classes["1"].roc_auc, income.classes["1"].average_precision, income.metrics["brier"]]
    assert [measure.value for measure in found] == near([0.931203, 0.835843, 0.086812])
