"""The pandera contracts in schemas/, and their violations in plain words."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from holdgate.config.documents import read_document
from holdgate.config.names import column_key
from holdgate.errors import InputError
from holdgate.files.cells import as_numbers, as_text
from holdgate.phrases import counted, listed, quoted, suggestion

if TYPE_CHECKING:
    from pandera.polars import Column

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
_EXAMPLES = 5


@dataclass(frozen=True)
class Rule:
    """What a contract asks of one column."""

    dtype: type[pl.DataType] = pl.String
    nullable: bool = False
    unique: bool = False
    required: bool = True
    regex: bool = False
    checks: Mapping[str, Any] = field(default_factory=dict)

    @property
    def spans_rows(self) -> bool:
        return self.unique or "unique_values_eq" in self.checks

    def beyond_basics(self, part: str) -> "Rule":
        """Without what Holdgate asks anyway, so that no violation is told twice: no gaps, and no id twice."""
        return replace(self, nullable=True, unique=self.unique and part != "id")

    def column(self) -> "Column":
        from pandera.io.polars_io import deserialize_schema

        # Without a dtype, which `_typed` has seen to, and for which pandera would import pandas.
        stated = {"nullable": self.nullable, "unique": self.unique, **self.checks}
        schema = deserialize_schema({"columns": {"column": stated}})  # type: ignore[no-untyped-call]
        column: Column = schema.columns["column"]
        return column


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


@dataclass
class Violations:
    """Broken rules, added up over batches."""

    place: str
    found: dict[tuple[str, str, str], tuple[int, list[int], list[object]]] = field(default_factory=dict)

    def add(self, column: str, fault: str, fix: str, rows: pl.Series, values: Iterable[object] = ()) -> None:
        if len(rows):
            times, first_rows, examples = self.found.get((column, fault, fix), (0, [], []))
            first_rows = [*first_rows, *rows.unique(maintain_order=True).head(_EXAMPLES)][:_EXAMPLES]
            examples = list(dict.fromkeys([*examples, *values]))[:_EXAMPLES]
            self.found[column, fault, fix] = (times + rows.n_unique(), first_rows, examples)

    def check(self, column: str, values: pl.Series, rows: pl.Series, rule: Rule, contract: str) -> None:
        """Run pandera over `values`, of which the row numbers are `rows`."""
        typed = _typed(values, rule.dtype)
        fix = f"Correct the data, or edit {contract}."
        if (untyped := typed.is_null() & values.is_not_null()).any():
            kind = "a whole number" if rule.dtype == pl.Int64 else "a number"
            self.add(column, f"is not {kind}", fix, rows.filter(untyped), values.filter(untyped).head(_EXAMPLES))
            typed, rows = typed.filter(~untyped), rows.filter(~untyped)
        frame = typed.rename("column").to_frame()
        for check, failed in _failures(frame, {"column": rule.column()}, ()):
            examples = (
                () if check == "not_nullable" else typed.filter(failed).unique(maintain_order=True).head(_EXAMPLES)
            )
            fault = {"not_nullable": "is empty", "field_uniqueness": "is repeated"}.get(check, f"breaks {check}")
            mend = "Fill in every row; none is ever dropped." if check == "not_nullable" else fix
            self.add(column, fault, mend, rows.filter(failed), examples)

    def check_together(self, frame: pl.DataFrame, contract: str) -> None:
        for _, failed in _failures(frame, {}, frame.columns):
            fix = f"Correct the data, or edit {contract}."
            self.add(" + ".join(frame.columns), "is repeated", fix, failed.arg_true() + 1)

    def problems(self) -> list[str]:
        return [
            f"{self.place}: {quoted(column)} {fault} in {counted(times, 'row')} (first: row {listed(rows)}"
            + (f"; values: {listed(values)}" if values else "")
            + f"). {fix}"
            for (column, fault, fix), (times, rows, values) in self.found.items()
        ]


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
        if typed:
            rule.column()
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


def _typed(values: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    if dtype == pl.String:
        return as_text(values)
    numbers = as_numbers(values).cast(pl.Float64)
    return numbers.set(numbers != numbers.round(), None).cast(dtype, strict=False) if dtype == pl.Int64 else numbers


def _failures(
    frame: pl.DataFrame, columns: dict[str, "Column"], unique: Collection[str]
) -> list[tuple[str, pl.Series]]:
    """Each check that fails, with a mask of the rows that fail it."""
    from pandera.config import ValidationDepth, config_context
    from pandera.errors import SchemaErrors
    from pandera.polars import DataFrameSchema

    try:
        # The environment must not be able to switch a contract off.
        with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
            DataFrameSchema(columns, unique=list(unique) or None).validate(frame, lazy=True)
    except SchemaErrors as failure:
        return [
            (str(getattr(error.check, "error", error.check)), _failed_rows(error.check_output, frame.height))
            for error in failure.schema_errors
        ]
    return []


def _failed_rows(output: pl.DataFrame | pl.LazyFrame | None, rows: int) -> pl.Series:
    """A check on the column as a whole fails every row."""
    passed = None if output is None else output.lazy().collect()
    if passed is None or passed.height != rows:
        return pl.repeat(True, rows, eager=True)
    return ~passed["check_output"].fill_null(True)
