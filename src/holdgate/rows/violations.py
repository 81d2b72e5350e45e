"""A rule on one column, run through pandera, and what breaks it in plain words."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import polars as pl

from holdgate.files.cells import as_numbers, as_text
from holdgate.phrases import counted, listed, quoted

if TYPE_CHECKING:
    from pandera.polars import Column

_EXAMPLES = 5
_EMPTY = "is empty"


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

    @property
    def lengths(self) -> tuple[int, float] | None:
        """The least and the greatest length, if that is all that it asks."""
        stated = self.checks.get("str_length")
        if self.dtype != pl.String or len(self.checks) != 1 or not isinstance(stated, dict):
            return None
        is_plain = stated and all(key in ("min_value", "max_value") and type(stated[key]) is int for key in stated)
        return (stated.get("min_value", 0), stated.get("max_value", math.inf)) if is_plain else None

    def plainly_holds_for(self, labels: Iterable[str]) -> bool:
        return (span := self.lengths) is not None and all(span[0] <= length <= span[1] for length in map(len, labels))


@dataclass
class Violations:
    """Broken rules, added up over batches."""

    place: str
    # Columns of which no count, row or value may be told, other than of empty cells.
    secret: Collection[str] = ()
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
        for check, failed in _failures(frame, {"column": pandera_column(rule)}, ()):
            examples = (
                () if check == "not_nullable" else typed.filter(failed).unique(maintain_order=True).head(_EXAMPLES)
            )
            fault = {"not_nullable": _EMPTY, "field_uniqueness": "is repeated"}.get(check, f"breaks {check}")
            mend = "Fill in every row; none is ever dropped." if check == "not_nullable" else fix
            self.add(column, fault, mend, rows.filter(failed), examples)

    def check_together(self, frame: pl.DataFrame, names: Sequence[str], contract: str) -> None:
        if any(name in self.secret for name in names):
            self.secret = [*self.secret, " + ".join(names)]
        for _, failed in _failures(frame, {}, frame.columns):
            self.add(" + ".join(names), "is repeated", f"Correct the data, or edit {contract}.", failed.arg_true() + 1)

    def problems(self) -> list[str]:
        problems = []
        for (column, fault, fix), (times, rows, values) in self.found.items():
            where = f" in {counted(times, 'row')} (first: row {listed(rows)}"
            where += f"; values: {listed(values)})" if values else ")"
            if column in self.secret and fault != _EMPTY:
                where = "; in which rows is not told of a test set"
            problems.append(f"{self.place}: {quoted(column)} {fault}{where}. {fix}")
        return problems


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


def pandera_column(rule: Rule) -> "Column":
    from pandera.io.polars_io import deserialize_schema

    # Without a dtype, which `_typed` has seen to.
    stated = {"nullable": rule.nullable, "unique": rule.unique, **rule.checks}
    schema = deserialize_schema({"columns": {"column": stated}})  # type: ignore[no-untyped-call]
    column: Column = schema.columns["column"]
    return column
