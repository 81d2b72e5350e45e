"""Holding any table to its contracts: predictions, labels or a data set.

The usual contracts speak only of labels, and a rule that holds for each distinct label holds for each row.
So the rows are gone through only for a stricter contract, or to say where a violation is.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.config.names import column_key
from holdgate.frozen import frozen
from holdgate.phrases import listed, quoted
from holdgate.rows.contracts import Contract, matches
from holdgate.rows.validator import Rule, shape_of
from holdgate.rows.violations import Violations

_FILLED = Rule()


@frozen
class ViewBatch:
    frame: pl.DataFrame
    scores: NDArray[np.floating] | None = None
    # For any column with cells that cannot be used: its name, the fault, the fix and those cells.
    faults: Sequence[tuple[str, str, str, pl.Series]] = ()


@frozen
class View:
    """A table under the names that contracts use. `parts` leads from `id`, `label` and so on to its own names."""

    name: str
    columns: Sequence[str]
    parts: Mapping[str, str]
    # The columns that play no part, which a strict contract must know.
    free: Sequence[str]
    # Rows with at least the columns that are asked for.
    batches: Callable[[Collection[str]], Iterable[ViewBatch]]
    # The distinct labels of each part, where no part is known to have a gap.
    distinct: Mapping[str, Collection[str]] | None = None
    # Whether it is a test set, of whose labels a violation must tell nothing.
    is_secret: bool = False
    # What Holdgate asks of a part besides having no gaps, where no other step has seen to it.
    basics: Mapping[str, Rule] = field(default_factory=dict)
    decimal_comma: bool = False
    # Other columns that could tell about the labels of a test set.
    telling: Sequence[str] = ()


@frozen
class _Clause:
    column: str
    rule: Rule
    contract: str


def contract_problems(view: View, contracts: Sequence[Contract]) -> list[str]:
    """All violations at once. Only the first contract can be strict about other columns."""
    problems = []
    clauses = [_Clause(part, view.basics.get(part, _FILLED), "params.yaml") for part in view.parts if part != "score"]
    for contract in contracts:
        problems += _shape_problems(view, contract, strict=contract.strict and contract is contracts[0])
        clauses += _clauses_of(view, contract)
    clauses = [clause for clause in clauses if _asks_something(clause)]
    together = [contract for contract in contracts if contract.unique_together and not problems]
    if not together and _hold_by_value(view, clauses):
        return problems
    return problems + _row_by_row(view, clauses, together)


def _names(view: View) -> list[str]:
    """All that a contract can call a column."""
    return list(dict.fromkeys([*view.columns, *view.parts]))


def _shape_problems(view: View, contract: Contract, *, strict: bool) -> list[str]:
    """Required columns that are missing, columns out of order, and under `strict` those that have no rule."""
    if not (contract.rules or strict or contract.unique_together):
        return []
    expected = []
    for name, rule in [*contract.rules.items(), *((name, _FILLED) for name in contract.unique_together)]:
        matching = matches(name, rule, _names(view))
        expected += [view.parts.get(column, column) for column in matching]
        if rule.required and not matching:
            expected.append(name)
    # A prediction that is worked out from scores is no column of the file, and so has no place in its order.
    made = [column for column in view.parts.values() if column not in view.columns]
    expected = [column for column in dict.fromkeys(expected) if column not in made]
    allowed = set(view.columns)
    if strict:
        allowed -= set(view.free)
    shape = shape_of(view.columns, expected, allowed, ordered=contract.ordered)
    problems = [
        f"{view.name} has no column {quoted(name)}, which {contract.name} requires. Add it, or edit the contract."
        for name in shape.missing
    ]
    if shape.unknown:
        problems.append(
            f"{view.name} has columns that {contract.name} does not allow: {listed(shape.unknown)}. Drop them."
        )
    if shape.is_out_of_order:
        problems.append(
            f"{view.name} has its columns in another order than {contract.name} asks: {listed(expected)}. Move them."
        )
    return problems


def _clauses_of(view: View, contract: Contract) -> list[_Clause]:
    rules = contract.rules_for(_names(view))
    if contract.everywhere:
        rules += [(column, contract.everywhere) for column in view.columns]
    clauses = []
    for column, rule in rules:
        if column in view.parts:
            rule = rule.beyond_basics(column)
        clauses.append(_Clause(column, rule, contract.name))
    return clauses


def _asks_something(clause: _Clause) -> bool:
    rule = clause.rule
    if rule.checks or rule.unique or not rule.nullable:
        return True
    if clause.column == "score":
        return rule.dtype != pl.Float64
    return rule.dtype != pl.String


def _hold_by_value(view: View, clauses: Sequence[_Clause]) -> bool:
    """Whether pandera passes every clause on the distinct labels, so that the rows need not be read again."""
    if view.distinct is None:
        return False
    violations = Violations(view.name)
    for clause in clauses:
        if clause.rule is _FILLED:
            continue
        if clause.column not in view.distinct or clause.rule.unique:
            return False
        values = pl.Series(list(view.distinct[clause.column]), dtype=pl.String)
        _check(view, violations, clause, values, pl.int_range(len(values), eager=True))
    return not violations.found


def _row_by_row(view: View, clauses: Sequence[_Clause], together: Sequence[Contract]) -> list[str]:
    """Read the rows again, to say which of them break each clause."""
    secret = []
    if view.is_secret and "label" in view.parts:
        secret = [view.parts["label"], *view.telling]
    violations = Violations(view.name, secret)
    keys = [[_find(view, name) for name in contract.unique_together] for contract in together]
    spanning = [clause for clause in clauses if clause.rule.spans_rows and clause.column != "score"]
    kept_columns = {clause.column for clause in spanning}.union(*keys)
    kept = []
    start = 1
    for batch in view.batches({clause.column for clause in clauses} | kept_columns):
        rows = pl.int_range(start, start + batch.frame.height, eager=True)
        start += batch.frame.height
        kept.append(batch.frame.select(pl.selectors.by_name(kept_columns)))
        for column, fault, fix, cells in batch.faults:
            violations.add(column, fault, fix, rows.filter(cells))
        for clause in clauses:
            if clause.column == "score" and batch.scores is not None:
                each = pl.Series(np.repeat(rows.to_numpy(), batch.scores.shape[1]))
                _check(view, violations, clause, pl.Series(batch.scores.ravel()), each)
            elif not clause.rule.spans_rows:
                _check(view, violations, clause, batch.frame[clause.column], rows)
    whole = pl.concat(kept, how="vertical_relaxed")
    for clause in spanning:
        _check(view, violations, clause, whole[clause.column], pl.int_range(1, start, eager=True))
    for contract, names in zip(together, keys, strict=True):
        violations.check_together(whole[names], [view.parts.get(name, name) for name in names], contract.name)
    return violations.problems()


def _check(view: View, violations: Violations, clause: _Clause, values: pl.Series, rows: pl.Series) -> None:
    if clause.rule.dtype.is_numeric() and values.dtype == pl.String and view.decimal_comma:
        values = values.str.replace(r"^([-+]?\d*),(\d+(?:[eE][-+]?\d+)?)$", "${1}.${2}")
    violations.check(view.parts.get(clause.column, clause.column), values, rows, clause.rule, clause.contract)


def _find(view: View, name: str) -> str:
    if name in view.parts or name in view.columns:
        return name
    return next(column for column in (*view.parts, *view.columns) if column_key(column) == column_key(name))
