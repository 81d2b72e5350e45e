"""A threshold as it is stated: a number, a number for each label, or a rule that picks it on validation."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainValidator

from holdgate.config.fields import class_names

Threshold = float | dict[str, float]
RULES = ("recall", "precision")
_ALIASES = {"sensitivity": "recall", "tpr": "recall", "ppv": "precision"}


def rule_of(threshold: Threshold | None) -> tuple[str, float] | None:
    """What must reach which value. Numbers for each label are two or more, so a label may bear a rule's name."""
    if isinstance(threshold, dict) and len(threshold) == 1 and next(iter(threshold)) in RULES:
        return next(iter(threshold.items()))
    return None


def parse_threshold(text: str) -> object:
    """`0.5`, `recall=0.9` or `cat=0.3,dog=0.6`."""
    if "=" not in text:
        return text
    pairs = [part.rpartition("=")[::2] for part in text.split(",")]
    return dict(pairs) if len(dict(pairs)) == len(pairs) else text


def shown_threshold(threshold: Threshold) -> str:
    return ",".join(f"{name}={at}" for name, at in threshold.items()) if isinstance(threshold, dict) else str(threshold)


def _number(value: Any) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise ValueError("must be a finite number, a rule such as {recall: 0.9}, or a number for each label")


def _checked(value: Any) -> Threshold | None:
    if value is None or (isinstance(value, str) and value in ("", "null", "~")):
        return None
    if not isinstance(value, Mapping) or not value:
        return _number(value)
    threshold: dict[str, float] = class_names({str(name): _number(at) for name, at in value.items()})
    if len(threshold) == 1:
        threshold = {_ALIASES.get(name, name): at for name, at in threshold.items()}
    if (rule := rule_of(threshold)) and not 0 < rule[1] < 1:
        raise ValueError(f"{rule[0]} is {rule[1]:g}, but must lie between 0 and 1")
    return threshold


StatedThreshold = Annotated[Threshold | None, PlainValidator(_checked)]
