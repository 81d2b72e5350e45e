"""Which keys of a params.yaml are Holdgate's, and which of the others look as if they were meant for it."""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from holdgate.config.params import LedgerSettings
from holdgate.config.rules import Evidence, Limits
from holdgate.errors import InputError
from holdgate.phrases import quoted

SECTION = "holdgate"
# These were read from the top level first. Later ones go under `holdgate` alone, since a name may be a user's own.
_TOP_SECTIONS = ("gates", "costs", "evidence", "classes", "data", "split", "ledger")
_TOP_OPTIONS = ("truth", "pred", "scores", "id", "threshold", "top_k", "slice", "group", "baseline", "encoding")
_NESTED = {"evidence": Evidence.model_fields.keys(), "ledger": LedgerSettings.model_fields.keys()}
_COLUMN_LIKE = ("weight", "weights", "sample_weight", "abstain", "positive", "multilabel")
_SEGMENT_KEYS = {"column", "columns", "bins"}


def own_keys(path: Path, document: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Holdgate's keys, and a warning for each other key that looks like one."""
    section = document.get(SECTION) or {}
    if not isinstance(section, dict):
        raise InputError(f"{path}: `{SECTION}` needs a mapping of keys to values. Indent its keys under it.")
    if "gates" in section:
        outside = [key for key in ("gates", *_NESTED) if key in document and key not in section]
        return section, [
            f"{path}: `{key}` is not read, since the gates are under `{SECTION}`. Move it there." for key in outside
        ]
    _refuse_misplaced(path, document)
    ours = {key: value for key, value in document.items() if _is_ours(path, key, value)}
    others = {key: value for key, value in document.items() if key not in {*ours, *section, SECTION}}
    return ours | section, [f"{path}: `{key}` has no effect on Holdgate. {fix}" for key, fix in _lookalikes(others)]


def has_gates(document: Mapping[str, Any]) -> bool:
    return "gates" in document or (isinstance(section := document.get(SECTION), dict) and "gates" in section)


def _is_ours(path: Path, key: str, value: object) -> bool:
    """Projects often have a `model` or `labels` of their own, which the shape of the value gives away."""
    if key == "model":
        return isinstance(value, str) and (path.parent / value).exists()
    if key == "labels":
        return isinstance(value, str)
    return key in _TOP_SECTIONS or (key in _TOP_OPTIONS and not isinstance(value, dict))


def _refuse_misplaced(path: Path, document: Mapping[str, Any]) -> None:
    """A misspelt or unindented `evidence` would pass for the user's own, and quietly weaken every gate."""
    for key, value in document.items():
        for section, keys in _NESTED.items():
            if document.get(section) is not None or not isinstance(value, dict):
                continue
            if value.keys() & keys and difflib.get_close_matches(key.lower(), [section], cutoff=0.75):
                raise InputError(f"{path}: {quoted(key)} is not a section. Did you mean '{section}'?")
        if key == "min_support":
            raise InputError(f"{path}: {key} belongs under `evidence`. Indent it there.")


def _lookalikes(others: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in others.items():
        keys = value.keys() if isinstance(value, dict) else set()
        if key in ("confidence", "budget") and not keys:
            yield key, f"If it is meant to, indent it under `{'ledger' if key == 'budget' else 'evidence'}`."
        elif key == "threshold":
            yield key, f"If it is meant to, give it one number, or move it under `{SECTION}`."
        elif key == "model" and isinstance(value, str) and Path(value).suffix[1:].isalpha():
            yield key, f"If it is meant to, correct the path: there is no {quoted(value)}."
        elif key in _COLUMN_LIKE and isinstance(value, str) and not value.replace(".", "").isdigit():
            option = "weight" if "weight" in key else key
            yield key, f"If it is meant to, put `{option}` under `{SECTION}`."
        elif key == "segments" and any(isinstance(value[k], dict) and value[k].keys() & _SEGMENT_KEYS for k in keys):
            yield key, f"If it is meant to, move it under `{SECTION}`."
        elif key in Limits.model_fields or (
            keys and keys <= {*Limits.model_fields, "classes", "slices"} and _is_rate(value)
        ):
            yield key, "If it is a gate, indent it under `gates`."
        elif near := difflib.get_close_matches(
            key.lower(), [SECTION, "gates", "costs", "threshold", "baseline"], 1, 0.85
        ):
            yield key, f"Did you mean '{near[0]}'?"


def _is_rate(limits: Mapping[str, Any]) -> bool:
    """Tells `recall: {min: 0.8}` from a user's `learning_rate: {min: 0.001, max: 0.1}`."""
    return not {"min", "max"} <= limits.keys()
