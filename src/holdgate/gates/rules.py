"""Whether the gates in params.yaml make sense, and what they ask of the input."""

from collections.abc import Collection, Iterator

from holdgate.config.params import Params
from holdgate.config.rules import Gate, Limit, Limits, Rules
from holdgate.errors import InputError
from holdgate.metrics.registry import Metric, metrics_for, top_k_of
from holdgate.phrases import quoted, suggestion

# For suggestions, with one k standing for all.
_EVERY_METRIC = metrics_for([5], {"": {}})


def with_needs(params: Params) -> Params:
    """The params, asking also for each k and each slice that a gate reads."""
    slices = [column for gate in params.gates.values() for column in gate.slices]
    top_k = tuple(sorted({*params.top_k, *gated_top_k(params)}))
    return params.model_copy(update={"top_k": top_k, "slice": tuple(dict.fromkeys([*params.slice, *slices]))})


def gated_top_k(rules: Rules) -> list[int]:
    return [k for name in rules.gates if (k := top_k_of(name))]


def check_rules(params: Params, *, baseline_stated: bool) -> None:
    """Refuse, all at once, every gate that could not be judged as it is written."""
    metrics = metrics_for(gated_top_k(params), params.costs)
    problems: list[str] = []
    for name, gate in params.gates.items():
        if name in metrics:
            problems += _gate_problems(params, metrics[name], gate, baseline_stated)
        elif name == "expected_cost":
            problems.append("expected_cost needs a `costs` section, such as `costs: {bird: {cat: 5}}`.")
        else:
            problems.append(f"{name} is not a metric. {suggestion(name, _EVERY_METRIC)}")
    if problems:
        raise InputError(*(f"{params.place}: gates.{problem}" for problem in dict.fromkeys(problems)))


def check_classes(params: Params, classes: Collection[str]) -> None:
    named = {f"gates.{name}.classes": list(gate.classes) for name, gate in params.gates.items()}
    named["costs"] = [name for true, row in params.costs.items() for name in (true, *row)]
    problems = [
        f"{params.place}: {place} names {quoted(name)}, which is not a class. {suggestion(name, classes)}"
        for place, names in named.items()
        for name in dict.fromkeys(names)
        if name not in classes
    ]
    if problems:
        raise InputError(*problems)


def require_verdict(rules: Rules, *, has_baseline: bool) -> None:
    """Refuse rules under which nothing would be judged."""
    if not (limits := rules.kinds_of_limit()):
        raise InputError("There are no gates, so there can be no verdict. Put some under `gates` in params.yaml.")
    if limits == {"max_drop"} and not has_baseline:
        raise InputError(
            "With `baseline: none` every gate is skipped. Give a baseline, or add a gate with a min or a max."
        )


def _gate_problems(params: Params, metric: Metric, gate: Gate, baseline_stated: bool) -> Iterator[str]:
    if gate.classes and not metric.per_class:
        yield f"{metric.name} covers all classes at once. Put `classes` under precision, recall or f1."
    parts: dict[str, Limits] = {metric.name: gate} if gate.limits() or not (gate.classes or gate.slices) else {}
    parts |= {f"{metric.name}.classes.{name}": limits for name, limits in gate.classes.items()}
    parts |= {f"{metric.name}.slices.{name}": limits for name, limits in gate.slices.items()}
    for place, part in parts.items():
        if not part.limits():
            yield f"{place} has no limit. Give it min, max or max_drop."
        if part.min is not None and part.max is not None and part.min > part.max:
            yield f"{place} has its min above its max. Swap them."
        for limit, threshold in part.limits().items():
            least, most = (0, metric.most - metric.least) if limit == "max_drop" else (metric.least, metric.most)
            if not least <= threshold <= most:
                percent = f" For {threshold:g}%, write {threshold / 100:g}." if 1 < threshold <= 100 else ""
                yield f"{place}.{limit} is {threshold:g}, but must be from {least:g} to {most:g}.{percent}"
            if limit == "max_drop" and not baseline_stated:
                yield (
                    f"{place}.max_drop needs a baseline. Give --baseline FILE, or set `baseline: none` "
                    "to skip it until there is one."
                )
            if params.evidence.confidence and not _has_bounds(metric, limit, bool(params.group)):
                able = [m.name for m in _EVERY_METRIC.values() if _has_bounds(m, limit, bool(params.group))]
                rows = " on grouped rows" if params.group else ""
                yield (
                    f"{place}.{limit} has no tested bound{rows}, so it cannot be judged with evidence.confidence. "
                    + (
                        f"These have one: {', '.join(able).replace('top_5', 'top_K')}."
                        if able
                        else "Remove one of the two."
                    )
                )


def _has_bounds(metric: Metric, limit: Limit, grouped: bool) -> bool:
    if limit == "max_drop":
        return metric.paired is not None and not grouped
    return metric.bounded_in_groups if grouped else metric.bounded
