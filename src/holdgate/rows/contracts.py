"""The pandera contracts in schemas/."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from holdgate.config.documents import read_document
from holdgate.config.names import column_key
from holdgate.errors import InputError
from holdgate.phrases import listed, quoted, suggestion
from holdgate.rows.violations import Rule, pandera_column

_NOTES = ("title", "description", "name", "coerce", "report_duplicates")
_SCHEMA_KEYS = ("columns", "strict", "unique", "schema_type", "version", "api", *_NOTES)
_COLUMN_KEYS = ("dtype", "nullable", "unique", "required", "regex", "checks", *_NOTES)
_TEXT_CHECKS = ("str_matches", "str_contains", "str_startswith", "str_endswith")
_SET_CHECKS = ("isin", "notin", "equal_to", "eq", "not_equal_to", "ne", "unique_values_eq")
_ORDER_CHECKS = (
    *("in_range", "between", "greater_than", "gt", "greater_than_or_equal_to", "ge"),
    *("less_than", "lt", "less_than_or_equal_to", "le"),
)
_CHECKS = (*_TEXT_CHECKS, *_SET_CHECKS, *_ORDER_CHECKS, "str_length")
_DTYPES: dict[str, type[pl.DataType]] = {
    **dict.fromkeys(("string", "str", "utf8"), pl.String),
    **dict.fromkeys(("int", "int8", "int16", "int32", "int64"), pl.Int64),
    **dict.fromkeys(("float", "float32", "float64"), pl.Float64),
}


@dataclass(frozen=True)
class Contract:
    """Rules by column, where `id`, `label`, `prediction` and `score` mean the column in that part."""

    name: str = "Holdgate"
    rules: Mapping[str, Rule] = field(default_factory=dict)
    strict: bool = False
    unique_together: tuple[str, ...] = ()

    def rules_for(self, columns: Collection[str]) -> list[tuple[str, Rule]]:
        return [(column, rule) for name, rule in self.rules.items() for column in _matches(name, rule, columns)]

    def shape_problems(self, place: str, columns: Collection[str], others: Iterable[str]) -> list[str]:
        """Required columns that are missing, and under `strict` the `others` that have no rule."""
        required = {name: rule for name, rule in self.rules.items() if rule.required}
        required |= dict.fromkeys(self.unique_together, Rule())
        problems = [
            f"{place} has no column {quoted(name)}, which {self.name} requires. Add it, or edit the contract."
            for name, rule in required.items()
            if not _matches(name, rule, columns)
        ]
        ruled = {column for column, _ in self.rules_for(columns)}
        if self.strict and (unknown := [column for column in others if column not in ruled]):
            problems.append(f"{place} has columns that {self.name} does not allow: {listed(unknown)}. Drop them.")
        return problems


@dataclass(frozen=True)
class Contracts:
    """Those of one `check` or `release`."""

    predictions: Contract = field(default_factory=Contract)
    labels: Contract = field(default_factory=Contract)
    on_test_set: bool = False


def load_contract(folder: Path | None, name: str) -> Contract:
    """schemas/NAME.yaml under `folder`. With no such file, only what Holdgate itself needs is asked."""
    if folder is None or not (path := folder / "schemas" / f"{name}.yaml").exists():
        return Contract()
    document = _known(read_document(path), _SCHEMA_KEYS, f"{path}: ")
    columns = _mapping(document.get("columns"), f"{path}: columns")
    together = document.get("unique", [])
    return Contract(
        str(path),
        {column: _rule(column, stated, f"{path}: columns.{column}") for column, stated in columns.items()},
        _flag(document, "strict", False, str(path)),
        tuple([together] if isinstance(together, str) else together),
    )


def _rule(name: str, stated: object, place: str) -> Rule:
    keys = _known(_mapping(stated, place), (*_COLUMN_KEYS, *_CHECKS), f"{place}.")
    checks = _known(_mapping(keys.get("checks"), f"{place}.checks"), _CHECKS, f"{place}.checks.")
    checks |= {key: value for key, value in keys.items() if key in _CHECKS}
    numeric = any(check in _ORDER_CHECKS for check in checks)
    dtype = str(keys.get("dtype", "float" if numeric or name == "score" else "string"))
    if dtype.lower() not in _DTYPES:
        raise InputError(f"{place}.dtype is {quoted(dtype)}. Choose from: String, Int64, Float64.")
    kind = _DTYPES[dtype.lower()]
    flags = {key: _flag(keys, key, key == "required", place) for key in ("nullable", "unique", "required", "regex")}
    try:
        typed = {
            check: _numbers(value) if check == "str_length" or kind != pl.String else value
            for check, value in checks.items()
        }
        rule = Rule(kind, checks=typed, **flags)
        if rule.regex:
            re.compile(name)
        if typed and rule.lengths is None:
            pandera_column(rule)
    except (TypeError, ValueError, re.error) as error:
        raise InputError(f"{place} is not a rule that pandera can load: {error}. Correct it.") from error
    return rule


def _mapping(value: object, place: str) -> dict[str, Any]:
    if value and not isinstance(value, dict):
        raise InputError(f"{place} must be a mapping of keys to values.")
    return value if isinstance(value, dict) else {}


def _known(stated: dict[str, Any], keys: Collection[str], place: str) -> dict[str, Any]:
    """pandera passes over a key that it does not know, and with it the rule that was meant."""
    unset = ("null", "~", "")
    # pandera's own `to_yaml` writes out switches that are off.
    unknown = [key for key, value in stated.items() if key not in keys and value not in (*unset, "false")]
    unknown += [key for key in stated if key not in keys and suggestion(key, keys).startswith("Did")]
    if unknown:
        raise InputError(*(f"{place}{key} is not a known key. {suggestion(key, keys)}" for key in {*unknown}))
    return {key: value for key, value in stated.items() if key in keys and value not in unset}


def _flag(stated: Mapping[str, Any], key: str, default: bool, place: str) -> bool:
    value = str(stated.get(key, default)).lower()
    if value not in ("true", "false"):
        raise InputError(f"{place}: {key} is {quoted(value)}, but must be true or false.")
    return value == "true"


def _numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    words = {"true": True, "false": False, "null": None}
    if value.lower() in words:
        return words[value.lower()]
    return int(value) if value.lstrip("-").isdigit() else float(value)


def _matches(name: str, rule: Rule, columns: Collection[str]) -> list[str]:
    if rule.regex:
        return [column for column in columns if re.match(name, column)]
    return [name] if name in columns else [column for column in columns if column_key(column) == column_key(name)]
