"""The contracts in schemas/, as pandera loads them.

pandera passes over a key that it does not know, and with it the rule that was meant. So each key is checked first.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import Any

import polars as pl

from holdgate.config.documents import read_document
from holdgate.config.names import column_key
from holdgate.errors import InputError
from holdgate.frozen import frozen
from holdgate.phrases import quoted, suggestion
from holdgate.rows.cell_types import as_type, type_in_words
from holdgate.rows.validator import Rule, load_check, load_dtype, try_rule

_TEXT_CHECKS = ("str_matches", "str_contains", "str_startswith", "str_endswith")
_SET_CHECKS = ("isin", "notin", "unique_values_eq")
_ORDER_CHECKS = (
    *("in_range", "between", "greater_than", "gt", "greater_than_or_equal_to", "ge"),
    *("less_than", "lt", "less_than_or_equal_to", "le"),
)
CHECKS = (*_TEXT_CHECKS, *_SET_CHECKS, *_ORDER_CHECKS, "equal_to", "eq", "not_equal_to", "ne", "str_length")

_NOTES = ("title", "description", "name", "coerce", "report_duplicates")
_FILE_NOTES = ("schema_type", "version", "api", "unique_column_names")
_SCHEMA_KEYS = ("columns", "strict", "ordered", "unique", "dtype", "checks", *CHECKS, *_FILE_NOTES, *_NOTES)
_COLUMN_KEYS = ("dtype", "nullable", "unique", "required", "regex", "checks", *CHECKS, *_NOTES)
# What a check takes besides the values that it compares with.
_CHECK_FLAGS = ("include_min", "include_max", "ignore_na")
_CHECK_NOTES = ("error", "name", "title", "description", "n_failure_cases")
_CHECK_VALUES = (
    *("value", "values", "min_value", "max_value", "exact_value"),
    *("allowed_values", "forbidden_values", "pattern", "string"),
)
# With these, pandera would change the rows, or let a broken rule pass.
_LENIENT_KEYS = ("default", "drop_invalid_rows", "add_missing_columns", "raise_warning")
_UNSET = ("null", "~", "")


@frozen
class Contract:
    """Rules by column, where `id`, `label`, `prediction` and `score` mean the column in that part."""

    name: str = "Holdgate"
    rules: Mapping[str, Rule] = field(default_factory=dict)
    strict: bool = False
    ordered: bool = False
    unique_together: tuple[str, ...] = ()
    # The type and the checks that the schema itself states, which hold for every column of the file.
    everywhere: Rule | None = None

    def rules_for(self, columns: Collection[str]) -> list[tuple[str, Rule]]:
        """Each of these columns that has a rule, with that rule, in the contract's order."""
        return [(column, rule) for name, rule in self.rules.items() for column in matches(name, rule, columns)]


@frozen
class Contracts:
    """Those of one `check` or `release`."""

    predictions: Contract = field(default_factory=Contract)
    labels: Contract = field(default_factory=Contract)
    on_test_set: bool = False


def matches(name: str, rule: Rule, columns: Collection[str]) -> list[str]:
    """The columns that a contract means by a name."""
    if rule.regex:
        return [column for column in columns if re.match(name, column)]
    if name in columns:
        return [name]
    return [column for column in columns if column_key(column) == column_key(name)]


def load_contract(folder: Path | None, name: str) -> Contract:
    """schemas/NAME.yaml under `folder`. With no such file, only what Holdgate itself needs is asked."""
    if folder is None:
        return Contract()
    path = folder / "schemas" / f"{name}.yaml"
    if not path.exists():
        return Contract()
    document = _known(read_document(path), _SCHEMA_KEYS, f"{path}: ")
    rules = {}
    for column, stated in _mapping(document.get("columns"), f"{path}: columns").items():
        rules[column] = _rule(column, stated, f"{path}: columns.{column}")
    return Contract(
        name=str(path),
        rules=rules,
        strict=_flag(document, "strict", str(path)),
        ordered=_flag(document, "ordered", str(path)),
        unique_together=_unique_together(document.get("unique", []), path),
        everywhere=_rule_for_all(document, path),
    )


def _unique_together(stated: Any, path: Path) -> tuple[str, ...]:
    if isinstance(stated, str):
        return (stated,)
    if not isinstance(stated, list) or not all(isinstance(name, str) for name in stated):
        raise InputError(f"{path}: unique must be a list of columns.")
    return tuple(stated)


def _rule_for_all(document: Mapping[str, Any], path: Path) -> Rule | None:
    stated = {key: value for key, value in document.items() if key in ("dtype", "checks", *CHECKS) and value}
    if not stated:
        return None
    return replace(_rule("", stated, f"{path}: schema"), nullable=True)


def _rule(name: str, stated: object, place: str) -> Rule:
    keys = _known(_mapping(stated, place), _COLUMN_KEYS, f"{place}.")
    checks = _stated_checks(keys, place)
    # A file's cells are text until a type is named, and text is not ordered as numbers are.
    usual_type = "String"
    if name == "score" or any(check in _ORDER_CHECKS for check, _ in checks):
        usual_type = "Float64"
    try:
        dtype = load_dtype(keys.get("dtype", usual_type))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{place}.dtype is {quoted(keys['dtype'])}, which pandera does not know. "
            "Name a polars type, such as String, Int64, Float64, Boolean or Date."
        ) from error
    try:
        rule = Rule(
            dtype=dtype,
            nullable=_flag(keys, "nullable", place),
            unique=_flag(keys, "unique", place),
            required=_flag(keys, "required", place, default=True),
            regex=_flag(keys, "regex", place),
            checks=tuple(load_check(check, _arguments(check, value, dtype, place)) for check, value in checks),
        )
        if rule.regex:
            re.compile(name)
        try_rule(rule)
    except (TypeError, ValueError, re.error) as error:
        raise InputError(f"{place} is not a rule that pandera can load: {error}. Correct it.") from error
    return rule


def _stated_checks(keys: Mapping[str, Any], place: str) -> list[tuple[str, Any]]:
    """Each check's name and arguments, from all three ways in which pandera writes them."""
    checks = [(key, value) for key, value in keys.items() if key in CHECKS]
    nested = keys.get("checks")
    if not isinstance(nested, list):
        nested = [nested]
    for item in nested:
        entry = _mapping(item, f"{place}.checks")
        if "options" in entry:
            arguments = _with_options(entry, place)
            entry = {str(arguments.pop("check_name", "check_name")): arguments}
        checks += _known(entry, CHECKS, f"{place}.checks.").items()
    return checks


def _with_options(entry: Mapping[str, Any], place: str) -> dict[str, Any]:
    arguments = dict(entry)
    options = _mapping(arguments.pop("options", None), f"{place}.options")
    return arguments | options


def _arguments(check: str, stated: Any, dtype: pl.DataType, place: str) -> Any:
    """A check's arguments in the column's type. The file was read as text, so that `no` and `010` stay labels."""
    if not isinstance(stated, dict):
        return _values(check, stated, dtype)
    keys = _with_options(stated, place)
    keys.pop("check_name", None)
    keys = _known(keys, (*_CHECK_VALUES, *_CHECK_FLAGS, *_CHECK_NOTES), f"{place}.{check}.")
    arguments = {}
    for key, value in keys.items():
        if key in _CHECK_VALUES:
            arguments[key] = _values(check, value, dtype)
        elif key in _CHECK_FLAGS:
            arguments[key] = _flag(keys, key, f"{place}.{check}")
        elif key == "error":
            arguments[key] = str(value)
    return arguments


def _values(check: str, stated: Any, dtype: pl.DataType) -> Any:
    if check in _TEXT_CHECKS:
        return stated
    if check == "str_length":
        dtype = pl.Int64()
    if isinstance(stated, list):
        return [_value(item, dtype) for item in stated]
    if check in _SET_CHECKS:
        # pandera would take a lone word for the set of its letters.
        return [_value(stated, dtype)]
    return _value(stated, dtype)


def _value(stated: Any, dtype: pl.DataType) -> Any:
    if not isinstance(stated, str):
        raise TypeError(f"{quoted(stated)} is not a single value")
    if dtype == pl.String:
        return stated
    kinds = [dtype]
    if dtype.is_integer() or dtype.is_float():
        # A limit need not fit the column's type: a whole number can be under 2.5.
        kinds = [pl.Int64(), pl.UInt64(), pl.Float64()]
    if dtype == pl.Duration:
        # pandera writes a duration in nanoseconds.
        return pl.Series([int(stated)]).cast(pl.Duration("ns")).item()
    for kind in kinds:
        value = as_type(pl.Series([stated]), kind).item()
        if value is not None:
            return value
    raise ValueError(f"{quoted(stated)} is not {type_in_words(kinds[-1])}")


def _mapping(value: object, place: str) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if value and value not in _UNSET:
        raise InputError(f"{place} must be a mapping of keys to values.")
    return {}


def _known(stated: Mapping[str, Any], keys: Collection[str], place: str) -> dict[str, Any]:
    """The keys that have a value. Any that is not known is an error."""
    problems = []
    for key, value in stated.items():
        if key in keys:
            continue
        # pandera's own `to_yaml` writes out switches that are off.
        is_off = value in (*_UNSET, "false")
        if key in (*_LENIENT_KEYS, "index", "groupby", "groups") and is_off:
            continue
        hint = suggestion(key, keys)
        if key in _LENIENT_KEYS:
            problems.append(f"{place}{key} would change rows or let them pass, which no contract may. Remove it.")
        elif not is_off or hint.startswith("Did"):
            problems.append(f"{place}{key} is not a known key. {hint}")
    if problems:
        raise InputError(*problems)
    return {key: value for key, value in stated.items() if key in keys and value not in _UNSET}


def _flag(stated: Mapping[str, Any], key: str, place: str, *, default: bool = False) -> bool:
    value = str(stated.get(key, default)).lower()
    if value not in ("true", "false"):
        raise InputError(f"{place}: {key} is {quoted(value)}, but must be true or false.")
    return value == "true"
