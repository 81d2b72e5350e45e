"""Why a gate came out as it did, in rows and class names."""

import math
from fractions import Fraction

import numpy as np

from holdgate.config.fields import exact
from holdgate.gates.trial import Risks, Trial
from holdgate.metrics.planning import plan, rows_to_settle
from holdgate.metrics.rates import Rate
from holdgate.phrases import as_typed, counted, figure, listed, named
from holdgate.summary.confusion import Counts


def unmeasurable(trial: Trial, min_support: int | None, *, needs_bounds: bool) -> tuple[str, int | None] | None:
    """What keeps the gate from being judged at all, and how many more rows would mend that."""
    counts, estimate = trial.counts, trial.estimate
    if trial.metric.needs_every_class and not (has_rows := counts.support[: counts.declared] > 0).all():
        absent = [counts.classes[index] for index in np.flatnonzero(~has_rows)]
        return f"no true rows of {listed(absent)}, so the average is incomplete; add rows of each", None
    if estimate.value is None:
        if trial.index is None:
            return "undefined, since the labels or the predictions are all of one class", None
        never = "predicted" if trial.metric.name == "precision" else "a true label"
        return f"undefined, since {named(trial.label)} is never {never}", None
    if min_support and estimate.rows < min_support:
        more = min_support - estimate.rows
        return (
            f"only {counted(estimate.rows, 'row')}, under min_support {min_support}; needs {_more(trial, more)}",
            more,
        )
    if needs_bounds and estimate.bounds is None:
        models = [counts, *([counts.of_baseline] if trial.limit == "max_drop" else [])]
        thin = {
            counts.classes[index]: counts.support[index]
            for one in models
            for index in one.listed
            if counts.support[index] < 2
        }
        if not all(thin.values()):
            return (
                "no bound, since a predicted class has no true rows; add rows of it, or correct the predictions",
                None,
            )
        return f"no bound, since every class needs two rows; add rows of {listed([*map(named, thin)])}", len(thin)
    return None


def findings(trial: Trial) -> str:
    """`17 of 25 found, 3 short; most often taken for cat (5)`."""
    if trial.limit == "max_drop":
        return _against_baseline(trial)
    estimate, name = trial.estimate, trial.metric.name
    assert estimate.value is not None
    gap = abs(estimate.value - exact(trial.threshold))
    if estimate.hits is not None:
        verb = {"recall": "found", "precision": "predictions right"}.get(name, "right")
        tally, amount = (
            f"{estimate.hits:,} of {estimate.rows:,} {verb}",
            f"{math.ceil(gap * estimate.rows):,}",
        )
    elif trial.index is not None:
        tally, amount = _f1_tally(trial, gap)
    else:
        wrong = trial.counts.rows - int(trial.counts.correct.sum())
        tally, amount = f"{wrong:,} of {counted(trial.counts.rows, 'row')} wrong", figure(float(gap), 0)
    if trial.is_met:
        return tally
    culprit = _culprit(trial) if (trial.limit == "min") == trial.metric.higher_is_better else None
    return f"{tally}, {amount} {'short' if trial.limit == 'min' else 'over'}" + (f"; {culprit}" if culprit else "")


def what_would_settle(trial: Trial, risks: Risks) -> tuple[str, int | None]:
    """For a gate whose bounds straddle the threshold."""
    estimate = trial.estimate
    assert estimate.value is not None
    exactly, value = estimate.value, float(estimate.value)
    if exactly == exact(trial.threshold):
        if trial.limit == "max_drop" and not trial.threshold:
            return (
                "equal models never pass max_drop 0; a margin of 0.05 takes 59 rows, and 0.01 takes 300",
                None,
            )
        return "no number of rows settles a value that is on the threshold", None
    if not trial.metric.least < trial.threshold < trial.metric.most and trial.limit != "max_drop":
        return f"no number of rows can show {as_typed(trial.threshold)} with confidence", None
    rows: int | None
    if isinstance(estimate.bounds, Rate):
        gate, rate = (trial.threshold, value) if value > trial.threshold else (1 - trial.threshold, 1 - value)
        alpha = risks.false_pass if trial.is_met else risks.false_fail
        rows = plan(gate, rate, 1 - alpha).rows
    else:
        rows = rows_to_settle(
            estimate.rows, lambda by: trial.verdict_of(exactly, *trial.bounds(risks, by)) != "INCONCLUSIVE"
        )
    if rows is None:
        return "no practical number of rows would settle it", None
    more = max(1, rows - estimate.rows)
    outcome = "pass" if trial.is_met else "fail"
    return (
        f"about {_more(trial, more)} would {outcome} it, if the true value is {figure(value, trial.threshold)}",
        more,
    )


def _more(trial: Trial, rows: int) -> str:
    more = f"{rows:,} more row{'s' * (rows != 1)}"
    if trial.index is not None:
        return f"{more} {'predicted as' if trial.metric.name == 'precision' else 'of'} {named(trial.label)}"
    if trial.metric.needs_every_class:
        counts = trial.counts
        return f"{more} (the thinnest class is {named(counts.classes[min(counts.listed, key=counts.support.item)])})"
    return more


def _f1_tally(trial: Trial, gap: Fraction) -> tuple[str, str]:
    counts, index = trial.counts, trial.index
    found, support, called = (int(part[index]) for part in (counts.correct, counts.support, counts.called))
    # Finding one more row adds 2 above the line of 2·TP / (true + predicted), and 1 below it.
    rows = math.ceil(gap * (support + called) / (2 - exact(trial.threshold)))
    return f"{found:,} of {support:,} found and {called - found:,} wrongly called", counted(rows, "row")


def _against_baseline(trial: Trial) -> str:
    counts = trial.counts
    ours, theirs = (float(trial.measured(model).value or 0) for model in (counts, counts.of_baseline))
    fixed, broken = trial.metric.fixed_and_broken(counts, trial.index)
    rows = f"{counted(fixed, 'row')} fixed, {broken:,} broken"
    return f"{figure(ours, theirs)} against the baseline's {figure(theirs, ours)}; {rows}"


def _culprit(trial: Trial) -> str | None:
    counts, name = trial.counts, trial.metric.name
    if trial.index is not None:
        return _confused(counts, trial.index, predicted=name == "precision") or _confused(
            counts, trial.index, predicted=True
        )
    if trial.metric.needs_every_class:
        weakest = min(
            counts.listed, key=lambda i: counts.correct[i] / max(1, int(counts.support[i] + counts.called[i]))
        )
        confused = _confused(counts, weakest, predicted=False) or _confused(counts, weakest, predicted=True)
        return confused and f"weakest is {named(counts.classes[weakest])}, {confused}"
    true, predicted, rows = counts.confusion
    errors = rows * (true != predicted)
    worst = errors.argmax()
    pair = f"{named(counts.classes[true[worst]])} taken for {named(counts.classes[predicted[worst]])}"
    return f"commonest error: {pair} ({errors[worst]:,})" if errors[worst] else None


def _confused(counts: Counts, index: int, *, predicted: bool) -> str | None:
    chosen = counts.entries(index, predicted=predicted)
    others, places = np.unique((counts.true if predicted else counts.predicted)[chosen], return_inverse=True)
    rows = np.bincount(places, counts.count[chosen]) * (others != index)
    if not rows.any():
        return None
    other = f"{named(counts.classes[others[rows.argmax()]])} ({int(rows.max()):,})"
    return f"the wrong calls are most often {other}" if predicted else f"most often taken for {other}"
