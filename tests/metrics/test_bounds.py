import math

import false_passes
import numpy as np
import populations
import pytest
from support import WORKED, cli, from_matrix

import holdgate
from holdgate.metrics.macro_f1 import _cells
from holdgate.metrics.means import RateChange
from holdgate.metrics.rates import Rate


def near(value):
    return pytest.approx(value, abs=1e-6)


def test_clopper_pearson():
    assert (Rate(45, 50).low(0.05), Rate(45, 50).high(0.05)) == near((0.801167, 0.959763))
    assert (Rate(59, 59).low(0.05), Rate(59, 59).high(0.05), Rate(0, 59).low(0.05)) == near((0.950492, 1, 0))


def test_the_f1_of_a_class_is_bounded_through_its_jaccard_index():
    f1 = holdgate.check(**from_matrix([[45, 3], [2, 10]])).classes["a"].f1
    assert (f1.low, f1.high) == near(tuple(2 * j / (1 + j) for j in (0.801167, 0.959763)))


def test_macro_f1():
    worked = holdgate.check(**from_matrix(WORKED)).metrics["macro_f1"]
    assert (worked.low, worked.high) == near((0.700604, 0.853917))
    assert holdgate.check(**from_matrix(np.diag([40, 35, 25]))).metrics["macro_f1"].low == near(0.966608)


def test_the_variance_is_that_of_takahashi_and_others():
    matrix = [[2, 5, 0], [2, 70, 2], [2, 2, 15]]
    assert holdgate.check(**from_matrix(matrix)).metrics["macro_f1"].value == near(0.689393)
    cells = _cells(false_passes.counts_of(np.array(matrix)), 1)
    assert math.sqrt(cells.count @ cells.gradient**2) == near(0.065042)


def test_macro_f1_has_no_bound_when_a_class_has_no_true_rows():
    assert holdgate.check(["a", "z"], labels=["a", "a"]).metrics["macro_f1"].low is None


def test_the_difference_of_two_rates():
    assert (RateChange(0, 0, 100).low(0.05), RateChange(3, 5, 200).low(0.05)) == near((-0.029667, -0.040177))


def test_the_difference_of_two_equal_models_in_macro_f1():
    rows = from_matrix(WORKED)
    change = holdgate.check(**rows, baseline=rows["predictions"]).baseline.metrics["macro_f1"]
    assert (change.change, change.low, change.high) == near((0, -0.037529, 0.037529))


@pytest.mark.parametrize(("margin", "rows"), [(0.05, 59), (0.01, 300)])
def test_the_rows_that_equal_models_need_for_a_margin(margin, rows):
    assert RateChange(0, 0, rows - 1).low(0.05) < -margin <= RateChange(0, 0, rows).low(0.05)


@pytest.mark.parametrize(
    ("gate", "expect", "rows", "correct"), [(0.8, 0.9, 94, 82), (0.9, 0.95, 203, 190), (0.95, 0.99, 124, 122)]
)
def test_plan(gate, expect, rows, correct):
    found = cli("plan", "--min", gate, "--expect", expect, "--json").json
    assert (found["rows"], found["correct"], found["expect"]) == (rows, correct, expect)
    assert f"true rate is {expect:.2f}" in cli("plan", "--min", gate, "--expect", expect).out


def test_no_plan_is_enough_for_a_model_that_is_not_above_its_gate():
    done = cli("plan", "--min", 0.9, "--expect", 0.9)
    assert (done.code, "No number of rows is enough" in done.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("family", populations.FAMILIES)
def test_a_model_that_is_just_short_of_a_further_kind_of_gate_rarely_passes(family):
    rates = [rate for seed in range(3) for rate in false_passes.simulate(family, seed, 300)]
    pooled = np.mean([rate.false_pass for rate in rates])
    assert pooled <= 0.055 + 2 * math.sqrt(0.05 * 0.95 / 900)
    assert np.mean([rate.plain for rate in rates]) > 0.2
    assert np.mean([rate.power for rate in rates]) > pooled


@pytest.mark.parametrize("family", [name for name in false_passes.FAMILIES if name not in populations.FAMILIES])
def test_a_model_that_is_just_short_rarely_passes(family):
    repeats = 40 if family == "1,000 classes" else 150
    rates = [rate for seed in (0, 1) for rate in false_passes.simulate(family, seed, repeats)]
    pooled = np.mean([rate.false_pass for rate in rates])
    assert pooled <= 0.055 + 2 * math.sqrt(0.05 * 0.95 / (2 * repeats))
    assert np.mean([rate.plain for rate in rates]) > 0.25
    assert np.mean([rate.power for rate in rates]) > pooled + 0.1
