"""Holding a predictions or labels table to its contracts.

The usual contracts speak only of labels, and a rule that holds for each distinct label holds for each row.
So the rows are read a second time only for a stricter contract, or to say where a violation is.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from holdgate.columns.layout import Layout, Source
from holdgate.files.cells import as_ids, as_labels, as_numbers
from holdgate.rows.contracts import Contract, Rule, Violations
from holdgate.rows.schema import GROUP, ID, PREDICTED, TRUTH, narrowed, score_matrix, source_batches, unusable

_FILLED = Rule()
_GIVE_NUMBERS = "Give every row its numbers; none is ever dropped."
_Bound = tuple[str, Rule, str]


def contract_problems(
    layout: Layout,
    source: Source,
    contracts: Sequence[Contract],
    values: Mapping[str, Mapping[str | None, int]],
    *,
    sound: bool,
) -> list[str]:
    """All violations. `values` holds the distinct labels, and `sound` says that no id or score was amiss."""
    parts = _parts(layout, source)
    columns = {*source.table.head.columns, *parts}
    problems = [
        problem
        for contract in contracts
        for problem in contract.shape_problems(
            source.table.name, columns, source.free if contract is contracts[0] else ()
        )
    ]
    rules = [(part, _FILLED, "") for part in parts if part != "score"]
    rules += [
        (column, rule.beyond_basics(column) if column in parts else rule, contract.name)
        for contract in contracts
        for column, rule in contract.rules_for(columns)
    ]
    rules = [bound for bound in rules if _asks_something(bound[0], bound[1])]
    together = [contract for contract in contracts if contract.unique_together and not problems]
    distinct = {"label": values.get(TRUTH), "prediction": values.get(PREDICTED.get(source.role, ""))}
    sound = sound and not any(None in labels for labels in values.values())
    if sound and not together and _hold_by_value(rules, distinct):
        return problems
    found = _row_by_row(layout, source, rules, together)
    if not sound and not found:
        found = [f"{source.table.name} has rows that cannot be counted, or changed while it was read. Write it again."]
    return problems + found


def _parts(layout: Layout, source: Source) -> dict[str, str]:
    """The name that a contract has for each part, and the one that the file has."""
    has_scores = source.scores or (layout.threshold is not None and source.guesses)
    parts = {
        "id": source.id,
        "label": source.truth,
        "group": source.group,
        "prediction": (source.guesses or ["prediction"])[0] if source.role != "labels" else None,
        "score": (source.guesses[0] if not source.scores else "score") if has_scores else None,
    }
    later = {column: column for column in source.guesses[1:]}
    return later | {part: column for part, column in parts.items() if column}


def _asks_something(column: str, rule: Rule) -> bool:
    typed = rule.dtype != (pl.Float64 if column == "score" else pl.String)
    return bool(rule.checks or rule.unique or typed or not rule.nullable)


def _hold_by_value(rules: Sequence[_Bound], distinct: Mapping[str, Mapping[str | None, int] | None]) -> bool:
    trial = Violations("")
    for column, rule, contract in rules:
        if (labels := distinct.get(column)) is not None and not rule.unique:
            series = pl.Series(list(labels), dtype=pl.String)
            trial.check(column, series, pl.int_range(len(series), eager=True), rule, contract)
        elif rule is not _FILLED:
            return False
    return not trial.found


def _row_by_row(layout: Layout, source: Source, rules: Sequence[_Bound], together: Sequence[Contract]) -> list[str]:
    parts = _parts(layout, source)
    violations = Violations(source.table.name)
    spanning = {column for column, rule, _ in rules if rule.spans_rows and column != "score"}
    keys = [
        [name if name in parts else source.table.find(name) or name for name in c.unique_together] for c in together
    ]
    spanning.update(*keys)
    fault = (
        "is empty, NaN, infinite or not a number" if layout.threshold is None else "is not a probability from 0 to 1"
    )
    kept, start = [], 1
    for view, matrix in _views(layout, source, {column for column, _, _ in rules} | spanning):
        rows = pl.int_range(start, start + view.height, eager=True)
        start += view.height
        kept.append(view.select(pl.selectors.by_name(spanning)))
        if matrix is not None:
            violations.add(parts["score"], fault, _GIVE_NUMBERS, rows.filter(unusable(layout, matrix)))
        for column, rule, contract in rules:
            if column == "score" and matrix is not None:
                each = pl.Series(np.repeat(rows.to_numpy(), matrix.shape[1]))
                violations.check(parts[column], pl.Series(matrix.ravel()), each, rule, contract)
            elif not rule.spans_rows:
                violations.check(parts.get(column, column), _read_as(view[column], rule, source), rows, rule, contract)
    whole = pl.concat(kept, how="vertical_relaxed")
    for column, rule, contract in rules:
        if rule.spans_rows and column in spanning:
            values = _read_as(whole[column], rule, source)
            violations.check(parts.get(column, column), values, pl.int_range(1, start, eager=True), rule, contract)
    for stricter, names in zip(together, keys, strict=True):
        violations.check_together(whole.select(pl.selectors.by_name(names)), stricter.name)
    return violations.problems()


def _read_as(values: pl.Series, rule: Rule, source: Source) -> pl.Series:
    """Numbers with a decimal comma are numbers; a cell that is none stays, for the rule to report."""
    if rule.dtype == pl.String or values.dtype != pl.String or not source.table.decimal_comma:
        return values
    return as_numbers(values, decimal_comma=True).cast(pl.String).fill_null(values)


def _views(
    layout: Layout, source: Source, wanted: set[str]
) -> Iterator[tuple[pl.DataFrame, "np.typing.NDArray[np.floating] | None"]]:
    """Each batch under the names that contracts use, with its scores."""
    parts = _parts(layout, source)
    extra = tuple(sorted(wanted.difference(parts)))
    for part in source.table.parts:
        for batch in source_batches(source, part, extra):
            rows = narrowed(layout, source, batch)
            view = {name: as_ids(batch[name]) if batch[name].dtype == pl.String else batch[name] for name in extra}
            view |= {name: as_labels(batch[name]) for name in source.guesses[1:]}
            view |= {name: rows[name] for name in (ID, GROUP) if name in rows.columns}
            for name, column in {"label": TRUTH, "prediction": PREDICTED.get(source.role)}.items():
                if column in rows.columns:
                    view[name] = as_labels(rows[column], layout.classes)
            yield pl.DataFrame(view), score_matrix(layout, source, batch)
