"""What each pair of splits has in common, and which classes a split lacks."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations

import polars as pl
from pydantic import BaseModel

from holdgate.columns.class_names import natural_order
from holdgate.config.fields import exact
from holdgate.files.cells import as_text
from holdgate.phrases import counted, listed, shortened
from holdgate.splits.dataset import Dataset
from holdgate.summary.confusion import THIN_CLASS

_EXAMPLES = 3


class Duplicate(BaseModel, defer_build=True):
    row_in_a: int
    row_in_b: int
    features: str


class Pair(BaseModel, defer_build=True):
    """`duplicates` counts the rows of `b` whose features occur in `a`."""

    a: str
    b: str
    shared_ids: int
    shared_groups: int
    duplicates: int
    id_examples: list[str]
    group_examples: list[str]
    duplicate_examples: list[Duplicate]


class Audit(BaseModel, defer_build=True):
    """`problems` are grounds for refusal."""

    format: int = 1
    rows: dict[str, int]
    classes: dict[str, dict[str, int]]
    pairs: list[Pair]
    problems: list[str]
    warnings: list[str]


def audit(splits: Sequence[Dataset], max_duplicates: float, declared: Sequence[str] = ()) -> Audit:
    """Compare each split with those after it. Every step is a hash join, so time grows with the rows."""
    pairs = [(_compared(a, b), b.frame.height) for a, b in combinations(splits, 2)]
    labels = {rows.name: column for rows in splits if (column := rows.part(rows.columns.label)) is not None}
    found = {name: dict(column.drop_nulls().value_counts(name="\0rows").iter_rows()) for name, column in labels.items()}
    names = declared or natural_order({label for counts in found.values() for label in counts})
    classes = {split: {name: counts.get(name, 0) for name in names} for split, counts in found.items()}
    warnings = [warning for split, counts in classes.items() for warning in _class_warnings(split, counts)]
    problems: list[str] = []
    for pair, rows in pairs:
        problems += _sharing(pair)
        if pair.duplicates:
            too_many = Fraction(pair.duplicates, rows) > exact(max_duplicates)
            (problems if too_many else warnings).append(_duplicates(pair, rows, max_duplicates, too_many))
    rows_by_split = {rows.name: rows.frame.height for rows in splits}
    return Audit(
        rows=rows_by_split,
        classes=classes,
        pairs=[pair for pair, _ in pairs],
        problems=problems,
        warnings=warnings,
    )


def _compared(a: Dataset, b: Dataset) -> Pair:
    ids, groups = (_shared(a.part(column), b.part(column)) for column in (a.columns.id, a.columns.group))
    copies = pl.DataFrame(schema=["a", "b"])
    if a.content is not None and b.content is not None:
        earlier = pl.DataFrame({"content": a.content}).with_row_index("a").unique("content", keep="first")
        later = pl.DataFrame({"content": b.content}).with_row_index("b")
        copies = later.join(earlier, on="content", maintain_order="left").select("a", "b")
    return Pair(
        a=a.name,
        b=b.name,
        shared_ids=len(ids),
        shared_groups=len(groups),
        duplicates=copies.height,
        id_examples=ids.head(_EXAMPLES).to_list(),
        group_examples=groups.head(_EXAMPLES).to_list(),
        duplicate_examples=[
            Duplicate(row_in_a=first + 1, row_in_b=second + 1, features=_glimpse(b, second))
            for first, second in copies.head(_EXAMPLES).iter_rows()
        ],
    )


def _shared(ours: pl.Series | None, theirs: pl.Series | None) -> pl.Series:
    if ours is None or theirs is None:
        return pl.Series([], dtype=pl.String)
    return theirs.filter(theirs.is_in(ours.implode())).drop_nulls().unique(maintain_order=True)


def _glimpse(rows: Dataset, number: int) -> str:
    cells = [as_text(rows.frame[name].slice(number, 1)).item() or "" for name in rows.features[:8]]
    return shortened(" ".join(", ".join(cells).split()))


def _sharing(pair: Pair) -> Iterator[str]:
    if pair.shared_ids:
        yield (
            f"{pair.a} and {pair.b} share {counted(pair.shared_ids, 'id')} (first: {listed(pair.id_examples)}). "
            "Keep each row in one split; if the ids only number each file's rows, drop that column."
        )
    if pair.shared_groups:
        yield (
            f"{pair.a} and {pair.b} share {counted(pair.shared_groups, 'group')} "
            f"(first: {listed(pair.group_examples)}). Keep all rows of a group in one split."
        )


def _duplicates(pair: Pair, rows: int, limit: float, too_many: bool) -> str:
    examples = "; ".join(f"row {copy.row_in_b} '{copy.features}'" for copy in pair.duplicate_examples)
    advice = " Remove the copies, or raise that limit if equal features are natural in these data." if too_many else ""
    return (
        f"{pair.b} has {counted(pair.duplicates, 'duplicate')} of rows in {pair.a} ({pair.duplicates / rows:.2%}, "
        f"{'above' if too_many else 'within'} split.max_duplicates of {limit:.2%}): {examples}.{advice}"
    )


def _class_warnings(split: str, counts: dict[str, int]) -> Iterator[str]:
    if missing := [name for name, rows in counts.items() if not rows]:
        yield (
            f"{split} has no rows of {listed(missing)}. Add data, or use `split.method: stratified`, "
            "which needs three rows of a class."
        )
    if thin := [f"{shortened(name, 40)} ({rows})" for name, rows in counts.items() if 0 < rows < THIN_CLASS]:
        yield f"{split} has under {THIN_CLASS} rows of {counted(len(thin), 'class')}: {listed(thin)}."
