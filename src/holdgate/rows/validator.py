"""The one place that calls pandera: to load a type or a check, and to find what breaks a rule.

pandera is imported at its first use, since that takes longer than a small `check` without contracts takes to run.
"""

from collections.abc import Collection, Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

import polars as pl

from holdgate.frozen import frozen

if TYPE_CHECKING:
    from pandera.api.checks import Check
    from pandera.errors import SchemaError
    from pandera.polars import DataFrameSchema

NOT_NULLABLE = "not_nullable"
NOT_UNIQUE = "field_uniqueness"
_COLUMN = "column"


@frozen
class Rule:
    """What a contract asks of one column."""

    dtype: pl.DataType = field(default_factory=pl.String)
    nullable: bool = False
    unique: bool = False
    required: bool = True
    regex: bool = False
    checks: tuple["Check", ...] = ()

    @property
    def spans_rows(self) -> bool:
        """Whether it can be judged only on the whole column, and not a batch at a time."""
        return self.unique or any(check.name == "unique_values_eq" for check in self.checks)

    def beyond_basics(self, part: str) -> "Rule":
        """Without what Holdgate asks anyway, so that no violation is told twice: no gaps, and no id twice."""
        return replace(self, nullable=True, unique=self.unique and part != "id")


@frozen
class Shape:
    """What is wrong with a table's columns."""

    missing: list[str]
    unknown: list[str]
    is_out_of_order: bool


def load_dtype(name: object) -> pl.DataType:
    """The polars type that pandera means by a name, such as `int8` or `List(Float32)`."""
    dtype = _load_column({"dtype": name}).dtype.type
    if isinstance(dtype, type):
        dtype = dtype()
    if not isinstance(dtype, pl.DataType):
        raise TypeError(name)
    return dtype


def load_check(name: str, arguments: Any) -> "Check":
    """One of pandera's built-in checks."""
    # It is loaded apart from its column's type, with which pandera would need pandas.
    checks: list[Check] = _load_column({name: arguments}).checks
    if len(checks) != 1:
        raise ValueError(f"{name} has nothing to compare with")
    return checks[0]


def _load_column(stated: dict[str, Any]) -> Any:
    from pandera.io.polars_io import deserialize_schema

    schema = deserialize_schema({"columns": {_COLUMN: stated}})  # type: ignore[no-untyped-call]
    return schema.columns[_COLUMN]


def try_rule(rule: Rule) -> None:
    """Raise a ValueError if a check cannot run on its column's type. Otherwise the data would get the blame."""
    if not rule.checks:
        return
    sample = pl.Series([None], dtype=rule.dtype)
    for error in _column_errors(sample, rule):
        if error.reason_code.name == "CHECK_ERROR":
            raise ValueError(f"{_name_of(error)} cannot be applied to the type {rule.dtype}")


def column_failures(values: pl.Series, rule: Rule) -> list[tuple[str, pl.Series]]:
    """Each check that fails, with a mask of the rows that fail it."""
    return [(_name_of(error), _failed_rows(error, len(values))) for error in _column_errors(values, rule)]


def repeated_rows(frame: pl.DataFrame) -> pl.Series:
    """A mask of the rows that are not unique in these columns together."""
    from pandera.polars import DataFrameSchema

    errors = _errors(DataFrameSchema(unique=frame.columns), frame)
    if not errors:
        return pl.repeat(False, frame.height, eager=True)
    return _failed_rows(errors[0], frame.height)


def shape_of(columns: Sequence[str], expected: Sequence[str], allowed: Collection[str], *, ordered: bool) -> Shape:
    """Hold a table's column names to those that it must have, in their order, and to those that it may have too."""
    from pandera.polars import Column, DataFrameSchema

    # Numbers stand for the names, since pandera would read some names as patterns.
    names = list(dict.fromkeys([*columns, *expected]))
    numbers = {name: str(number) for number, name in enumerate(names)}
    judged = [numbers[name] for name in columns if name in expected or name not in allowed]
    rules = {numbers[name]: Column(nullable=True) for name in expected}
    schema = DataFrameSchema(rules, strict=True, ordered=ordered)
    frame = pl.DataFrame(schema=dict.fromkeys(judged, pl.String))
    reasons = {error.reason_code.name for error in _errors(schema, frame)}
    if not reasons:
        return Shape([], [], False)
    # pandera stops at the first column that is unknown, and the user is to hear of all.
    missing = [name for name in expected if name not in columns]
    unknown = [name for name in columns if name not in expected and name not in allowed]
    return Shape(missing, unknown, "COLUMN_NOT_ORDERED" in reasons)


def _column_errors(values: pl.Series, rule: Rule) -> list["SchemaError"]:
    from pandera.polars import Column, DataFrameSchema

    # Each check runs alone, since pandera crashes where one on the whole column fails beside another.
    columns = [Column(rule.dtype, nullable=rule.nullable, unique=rule.unique)]
    columns += [Column(checks=check, nullable=True) for check in rule.checks]
    frame = values.rename(_COLUMN).to_frame()
    return [error for column in columns for error in _errors(DataFrameSchema({_COLUMN: column}), frame)]


def _errors(schema: "DataFrameSchema", frame: pl.DataFrame) -> list["SchemaError"]:
    """All that pandera finds. The frame is never lazy, since pandera would then skip the checks of values."""
    from pandera.config import ValidationDepth, config_context, set_config
    from pandera.errors import SchemaErrors

    # The environment must not be able to switch a contract off, or to hand it to another backend.
    set_config(use_narwhals_backend=False)
    try:
        with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
            schema.validate(frame, lazy=True)
    except SchemaErrors as failure:
        return list(failure.schema_errors)
    return []


def _name_of(error: "SchemaError") -> str:
    return str(getattr(error.check, "error", error.check))


def _failed_rows(error: "SchemaError", rows: int) -> pl.Series:
    """A failure that names no row, as of a check on the column as a whole, fails every row."""
    if isinstance(error.check_output, pl.DataFrame | pl.LazyFrame):
        passed = error.check_output.lazy().collect()
        if passed.height == rows and "check_output" in passed.columns:
            failed = ~passed["check_output"].fill_null(True)
            if failed.any():
                return failed
    return pl.repeat(True, rows, eager=True)
