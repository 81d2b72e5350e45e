"""A table of predictions or labels, as its contracts see it."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import polars as pl

from holdgate.columns.layout import Layout, Source
from holdgate.files.cells import as_ids, as_labels
from holdgate.files.parts import Part
from holdgate.phrases import quoted
from holdgate.rows.codes import EMPTY
from holdgate.rows.contracts import Contracts
from holdgate.rows.enforcement import View, ViewBatch, contract_problems
from holdgate.rows.names import GROUP, ID, PREDICTED, SLICE_PREFIX, TRUTH, UNUSABLE
from holdgate.rows.profile import TableProfile
from holdgate.rows.schema import fault_columns, narrowed, score_matrix, source_batches, unusable_fault


def source_problems(layout: Layout, source: Source, profile: TableProfile, contracts: Contracts) -> list[str]:
    """The ways in which one table breaks its contracts, or has rows that cannot be counted."""
    parts = _parts(source)
    labels = {"label": TRUTH, "prediction": PREDICTED.get(source.role, "")}
    is_filled = not any(EMPTY in values for name, values in profile.values.items() if not name.startswith(SLICE_PREFIX))
    distinct = {part: profile.values[name].keys() for part, name in labels.items() if name in profile.values}
    telling = source.side_columns
    if source.marks:
        telling += source.marks.columns
    view = View(
        name=source.table.name,
        columns=source.table.head.columns,
        parts=parts,
        free=source.free,
        batches=lambda wanted: _batches(layout, source, set(wanted).difference(parts)),
        distinct=distinct if profile.sound and is_filled else None,
        is_secret=contracts.on_test_set,
        decimal_comma=source.table.decimal_comma,
        telling=telling,
    )
    binding = []
    if source.role != "labels":
        binding.append(contracts.predictions)
    if source.truth:
        binding.append(contracts.labels)
    problems = contract_problems(view, binding)
    if source.weight and not profile.has_weight and not problems:
        return [f"{source.table.name}: every weight in {quoted(source.weight)} is 0. Name the column of weights."]
    if view.distinct is None and not problems:
        return [f"{source.table.name} has rows that cannot be counted, or changed while it was read. Write it again."]
    return problems


def _parts(source: Source) -> dict[str, str]:
    """The source's own column for each name that a contract can use."""
    parts = {"id": source.id, "label": source.truth, "group": source.group}
    if source.role != "labels":
        parts["prediction"] = source.guesses[0] if source.guesses else "prediction"
    parts["score"] = "score" if source.scores else source.lone_score
    later = {column: column for column in source.guesses[1:]}
    return later | {part: column for part, column in parts.items() if column}


def _batches(layout: Layout, source: Source, others: Collection[str]) -> Iterator[ViewBatch]:
    extra = tuple(sorted(others))
    source = _with_unused_columns_as_written(source)
    for part in source.table.parts:
        for batch, written in _read_and_as_written(source, part, extra):
            rows = narrowed(layout, source, batch)
            view = {name: written[name] for name in extra}
            view |= {name: as_ids(cells) for name, cells in view.items() if cells.dtype == pl.String}
            view |= {name: as_labels(batch[name]) for name in source.guesses[1:]}
            view |= {name: rows[name] for name in (ID, GROUP) if name in rows.columns}
            for name, column in {"label": TRUTH, "prediction": PREDICTED.get(source.role)}.items():
                if column in rows.columns:
                    view[name] = as_labels(rows[column], layout.classes)
            faults = [(*_fault(source, name), rows[name]) for name in fault_columns(rows)]
            yield ViewBatch(pl.DataFrame(view), score_matrix(source, batch), faults)


def _read_and_as_written(
    source: Source, part: Part, extra: tuple[str, ...]
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Each batch twice. Under its own name, a column of free text has its answers, and not the classes they name."""
    batches = source_batches(source, part, extra)
    if source.answers is None or set(extra).isdisjoint(source.guesses):
        return ((batch, batch) for batch in batches)
    unread = _with_unused_columns_as_written(replace(source, table=source.answers[0]))
    return zip(batches, source_batches(unread, part, extra), strict=True)


def _with_unused_columns_as_written(source: Source) -> Source:
    """A list of one stands for its element only in a column that Holdgate reads. A contract sees the others whole."""
    table = source.table
    used = {*source.columns, source.own_labels, *(column for rule in table.filters for column in rule.columns)}
    if source.own_marks:
        used.update(source.own_marks.columns)
    conversions = {name: convert for name, convert in table.conversions.items() if name in used}
    if len(conversions) == len(table.conversions):
        return source
    return replace(source, table=replace(table, conversions=conversions))


def _fault(source: Source, name: str) -> tuple[str, str, str]:
    if name == UNUSABLE:
        return _parts(source)["score"], unusable_fault(source), "Give every row its numbers; none is ever dropped."
    from holdgate.rows.derived import fault_of

    column = name.removeprefix(f"{UNUSABLE} ")
    return column, *fault_of(source, column)
