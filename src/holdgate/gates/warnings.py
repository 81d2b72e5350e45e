"""What a reviewer should know even when every gate passes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from holdgate.config.protocol import Protocol
from holdgate.config.rules import Split
from holdgate.gates.outcome import GateResult
from holdgate.metrics.rates import typical_size
from holdgate.metrics.registry import top_k_of
from holdgate.phrases import counted, figure, listed, named, shortened
from holdgate.summary.confusion import THIN_CLASS, Counts
from holdgate.summary.summary import Summary

_SUSPICIOUS_ROWS = 100
_ENOUGH_UNEVEN_GROUPS = 200


def warnings_about(protocol: Protocol, summary: Summary, gates: Sequence[GateResult], split: Split) -> list[str]:
    counts = summary.counts
    warnings = _accuracy_trap(counts)
    support = {counts.classes[index]: int(counts.support[index]) for index in counts.listed}
    if absent := [name for name in counts.classes[: counts.declared] if not support[name]]:
        warnings.append(f"No true rows of {listed(absent)}: the model is unmeasured there.")
    if thin := sorted((rows, name) for name, rows in support.items() if 0 < rows < THIN_CLASS):
        warnings.append(
            f"{counted(len(thin), 'class')} with under {THIN_CLASS} rows, too few to decide on: "
            f"{listed([f'{shortened(name, 40)} ({rows})' for rows, name in thin])}. A few hundred is comfortable."
        )
    if sure := [gate.metric for gate in gates if (top_k_of(gate.metric) or 0) >= len(counts.classes)]:
        warnings.append(
            f"With {counted(len(counts.classes), 'class')}, {sure[0]} shows next to nothing. Use a smaller k."
        )
    if counts.rows >= _SUSPICIOUS_ROWS and counts.correct.sum() == counts.rows:
        warnings.append(
            f"A perfect score on {counts.rows:,} rows is rare. Check that the predictions are no copy of the labels, "
            "and that no feature gives the label away."
        )
    if gates and split == "validation" and protocol.threshold is not None:
        warnings.append(
            f"If the threshold {protocol.threshold:g} was picked on these rows, they flatter it, and only the verdict "
            "on the test set counts."
        )
    if protocol.evidence.confidence and counts.group is not None:
        warnings += _uneven_groups(np.bincount(counts.group, counts.count).astype(float))
    if counts.baseline is not None and np.array_equal(counts.baseline, counts.predicted):
        warnings.append("The baseline predicts exactly what the candidate does.")
    if tied := summary.tied_rows:
        warnings.append(f"Scores are tied in {counted(tied, 'row')}. Ties go to the earlier class, as argmax does.")
    return warnings


def _uneven_groups(sizes: NDArray[np.float64]) -> list[str]:
    if len(sizes) >= _ENOUGH_UNEVEN_GROUPS or typical_size(sizes) < 1.1 * sizes.mean():
        return []
    return [
        f"The rows fall in only {counted(len(sizes), 'group')}, of uneven size ({sizes.min():,.0f} to "
        f"{sizes.max():,.0f} rows). The bounds assume that no rare, large and much worse group is missing from them, "
        f"which is safe only from about {_ENOUGH_UNEVEN_GROUPS} groups."
    ]


def _accuracy_trap(counts: Counts) -> list[str]:
    largest, correct = int(counts.support.argmax()), int(counts.correct.sum())
    accuracy = correct / counts.rows
    if correct <= counts.support[largest] and len(counts.listed) > 1:
        return [
            f"The model is no better than always naming the largest class, {shortened(counts.classes[largest])}: "
            f"its accuracy is {figure(accuracy)}, and that would score {figure(counts.support[largest] / counts.rows)}."
        ]
    recall = np.where(counts.support > 0, counts.correct / np.maximum(counts.support, 1), 1)
    weakest = int(recall.argmin())
    if accuracy >= 0.8 and recall[weakest] < 0.5:
        return [
            f"An accuracy of {figure(accuracy)} hides a failing class: {named(counts.classes[weakest])} "
            f"has a recall of {figure(float(recall[weakest]))}."
        ]
    return []
