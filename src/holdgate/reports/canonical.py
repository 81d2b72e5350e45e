"""The text that a report's digest is made of: `json.dumps(report, sort_keys=True)`.

Thousands of classes and slices share the same few measures, and spelling out their floats is most of the work.
So those parts are written here, each distinct one once.
"""

import json
from collections.abc import Iterable, Mapping
from json.encoder import encode_basestring_ascii as quoted
from typing import Any

from holdgate.gates.outcome import ClassScores, GateResult, Measure, Outcome, Part

_encode = json.JSONEncoder(sort_keys=True, check_circular=False).encode
_NULL = "null"
_BULK = {"classes", "confusion", "gates", "metrics", "slices", "baseline"}


def canonical_text(outcome: Outcome) -> str:
    known, endings = dict[int, str](), dict[tuple[int, ...], str]()

    def mapping(pairs: Iterable[tuple[str, str]]) -> str:
        return "{" + ", ".join([f"{quoted(key)}: {text}" for key, text in sorted(pairs)]) + "}"

    def of_each(parts: Mapping[str, Any]) -> str:
        return mapping([(key, known.get(id(part)) or text_of(part)) for key, part in parts.items()])

    def text_of(part: object) -> str:
        if type(part) is Measure:
            text = f'{{"high": {_number(part.high)}, "low": {_number(part.low)}, "value": {_number(part.value)}}}'
        elif isinstance(part, ClassScores):
            text = of_each(vars(part) | (part.model_extra or {}))
        elif isinstance(part, Part | dict):
            text = of_each(part if isinstance(part, dict) else vars(part))
        else:
            return _number(part)
        known[id(part)] = text
        return text

    def gate_text(gate: GateResult) -> str:
        """The class comes first, and the rest is often the very same objects as in another class's gate."""
        fields = vars(gate).copy()
        label, key = fields.pop("class_"), tuple(map(id, fields.values()))
        if key not in endings:
            endings[key] = _encode(fields | {"slice": gate.slice and vars(gate.slice)})[1:]
        return f'{{"class": {_NULL if label is None else quoted(label)}, {endings[key]}'

    cells = [
        f'{{"count": {cell.count}, "predicted": {quoted(cell.predicted)}, "true": {quoted(cell.true)}}}'
        for cell in outcome.confusion
    ]
    rest = outcome.model_dump(mode="json", exclude=_BULK)
    bulk = [(name, text_of(getattr(outcome, name))) for name in _BULK - {"confusion", "gates"}]
    lists: dict[str, Iterable[str]] = {"confusion": cells, "gates": map(gate_text, outcome.gates)}
    bulk += [(name, f"[{', '.join(texts)}]") for name, texts in lists.items()]
    return mapping([*((key, _encode(value)) for key, value in rest.items()), *bulk])


def _number(value: object) -> str:
    return _NULL if value is None else repr(value)
