"""The flat metrics and the plot data that `dvc metrics` and `dvc plots` read."""

import re
from collections.abc import Iterable

from pydantic_core import to_json

from holdgate.gates.outcome import Outcome
from holdgate.metrics.registry import OF_EACH_CLASS
from holdgate.reports.names import ShortNames
from holdgate.reports.outline import further_metrics


def metrics_json(outcome: Outcome) -> str:
    flat: dict[str, object] = {
        "verdict": outcome.verdict,
        "looks_used": outcome.looks.used if outcome.looks else 0,
        "rows": outcome.rows,
        **{name: measure.value for name, measure in outcome.metrics.items()},
    }
    for metric in (OF_EACH_CLASS, *further_metrics(outcome)):
        of_each_class = [scores.of(metric.name).value for scores in outcome.classes.values()]
        values = [value for value in of_each_class if value is not None]
        if metric.higher_is_better:
            flat[f"lowest_{metric.name}"] = min(values, default=None)
        else:
            flat[f"highest_{metric.name}"] = max(values, default=None)
    names = ShortNames(outcome.classes)
    gated = {names.subject(gate): gate.value for gate in outcome.gates}
    flat |= {_inert(subject): value for subject, value in gated.items() if subject not in flat}
    if outcome.protocol and outcome.protocol.threshold_rule:
        flat["threshold"] = outcome.protocol.threshold
    return to_json(flat, indent=1).decode() + "\n"


def confusion_json(outcome: Outcome) -> str:
    text = to_json([vars(cell) for cell in outcome.confusion]).decode()[1:-1]
    # A quote within a label is escaped, so these patterns are found only between the labels.
    for key in ("true", "predicted"):
        text = text.replace(f'"{key}":"",', f'"{key}":"(none)",')
    return _records([_inert(text).replace('},{"true":', '},\n{"true":')])


def recall_json(outcome: Outcome) -> str:
    metric = OF_EACH_CLASS.name
    return _records(
        to_json({"class": _inert(name), metric: scores.of(metric).value, "support": scores.support}).decode()
        for name, scores in outcome.classes.items()
        if scores.support
    )


def _records(records: Iterable[str]) -> str:
    """Write the records one to a line, so that git shows a readable difference."""
    return "[\n" + ",\n".join(records) + "\n]\n"


def _inert(label: str) -> str:
    """Break up any tag in a label, since DVC pastes the data into a script element, which a tag could end."""
    if "<" not in label:
        return label
    return re.sub(r"<(?=[/!a-zA-Z])", "<\N{ZERO WIDTH SPACE}", label)
