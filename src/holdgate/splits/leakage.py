"""What each pair of splits has in common, and which classes a split lacks."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from holdgate.columns.class_names import natural_order
from holdgate.config.caveats import Finding, obstacle_lines, sort_findings
from holdgate.config.fields import exact
from holdgate.config.params import Params
from holdgate.files.images import IMAGE_PATH
from holdgate.frozen import frozen
from holdgate.phrases import counted, listed, shortened
from holdgate.splits.audit_report import Audit, Duplicate, Pair
from holdgate.splits.copies import Prints, take_prints
from holdgate.splits.dataset import Dataset
from holdgate.splits.file_names import groups_in_file_names
from holdgate.splits.hints import target_leakage, undeclared_groups
from holdgate.splits.near_texts import NO_MATCH, Rows
from holdgate.splits.periods import overlaps_in_time, periods_of, times_of
from holdgate.splits.personal_ids import personal_ids
from holdgate.summary.confusion import THIN_CLASS

_EXAMPLES = 3
_RAISING = "Raise the limit only if new data will repeat old as often."


@frozen
class _SharedKeys:
    """How many ids, and how many groups, are in both of two splits."""

    ids: int
    groups: int


def audit(
    splits: Sequence[Dataset],
    params: Params,
    folders: Sequence[Path],
    classes: Sequence[str] = (),
    *,
    quote: bool = False,
) -> Audit:
    """Compare each split with those after it. Only the counts of classes come from a later split's labels.

    No part of a row is in the result, but for the `examples` that `quote` asks for.
    """
    times = times_of(splits, params.data.date_order)
    # These read whole columns, so they come before the prints, which take the most memory.
    hints = _hints(splits, params)
    shared_keys = [_count_shared_keys(a, b) for a, b in combinations(splits, 2)]
    prints, warnings = take_prints(splits, params.split.features, folders)
    pairs = []
    for (a, b), keys in zip(combinations(prints, 2), shared_keys, strict=True):
        pairs.append((_compared(a, b, keys), b.rows))
    problems = [problem for pair, later in pairs for problem in _sharing(pair, later, params)]
    problems += [problem for pair, later in pairs for problem in _duplicates(pair, later, params)]
    for is_problem, text in overlaps_in_time(splits, times):
        if is_problem:
            problems.append(text)
        else:
            warnings.append(text)
    findings = [finding for pair, later in pairs for finding in _near_duplicates(pair, later, params)]
    obstacles, caveats = sort_findings([*findings, *hints], params.accept)
    problems += obstacle_lines(obstacles)
    counts = _class_counts(splits, classes)
    warnings += [warning for split, sizes in counts.items() for warning in _class_warnings(split, sizes)]
    examples: list[str] = []
    if quote:
        for (pair, _), (a, b) in zip(pairs, combinations(prints, 2), strict=True):
            examples += _quoted_rows(pair, a, b, params)
    return Audit(
        rows={rows.name: rows.frame.height for rows in splits},
        classes=counts,
        compared=prints[0].compared,
        not_compared=[name for name in splits[0].features if name not in prints[0].compared],
        periods=periods_of(splits, times),
        pairs=[pair for pair, _ in pairs],
        problems=problems,
        warnings=warnings,
        caveats=caveats,
        examples=examples,
    )


def _hints(splits: Sequence[Dataset], params: Params) -> list[Finding]:
    """Find columns and file names that give the label away, hide a group or are personal."""
    # A weight is often set by the class. The starter's model never sees it, but an adopted one may.
    hidden = None if params.data.adopted else params.weight
    return [
        *target_leakage(splits[0], hidden),
        *undeclared_groups(splits),
        *groups_in_file_names(splits),
        *personal_ids(splits),
    ]


def _count_shared_keys(a: Dataset, b: Dataset) -> _SharedKeys:
    ids = _shared(a.part(a.columns.id), b.part(a.columns.id))
    groups = _shared(a.part(a.columns.group), b.part(a.columns.group))
    return _SharedKeys(len(ids), len(groups))


def _compared(a: Prints, b: Prints, keys: _SharedKeys) -> Pair:
    """Count the copies and near copies that a later split has of an earlier one."""
    copies = b.copies_in(a)
    near = np.where(copies == NO_MATCH, b.near_copies_in(a), NO_MATCH)
    return Pair(
        a=a.rows.name,
        b=b.rows.name,
        shared_ids=keys.ids,
        shared_groups=keys.groups,
        duplicates=int((copies != NO_MATCH).sum()),
        near_duplicates=int((near != NO_MATCH).sum()),
        duplicate_examples=_first_copies(copies),
        near_duplicate_examples=_first_copies(near),
    )


def _first_copies(partners: Rows) -> list[Duplicate]:
    rows = np.flatnonzero(partners != NO_MATCH)[:_EXAMPLES]
    return [Duplicate(row_in_a=int(partners[row]) + 1, row_in_b=int(row) + 1) for row in rows]


def _quoted_rows(pair: Pair, a: Prints, b: Prints, params: Params) -> Iterator[str]:
    """Quote the first of what two splits share, and of their copies where there are too many."""
    columns = a.rows.columns
    shares_images = bool(pair.shared_ids) and IMAGE_PATH in b.rows.frame.columns
    for noun, column in (("ids", columns.id), ("groups", columns.group)):
        shared = _shared(a.rows.part(column), b.rows.part(column))
        if len(shared) and not (shares_images and noun == "ids"):
            yield f"First {noun} in both {pair.a} and {pair.b}: {listed(shared.head(_EXAMPLES).to_list())}"
    shown = []
    if shares_images or any(_duplicates(pair, b.rows, params)):
        shown += [("=", copy) for copy in pair.duplicate_examples]
    if any(_near_duplicates(pair, b.rows, params)):
        shown += [("~", copy) for copy in pair.near_duplicate_examples]
    for sign, copy in shown:
        later = b.glimpse(copy.row_in_b - 1)
        earlier = a.glimpse(copy.row_in_a - 1)
        yield f"Row {copy.row_in_b} of {pair.b}: '{later}' {sign} '{earlier}'"


def _shared(ours: pl.Series | None, theirs: pl.Series | None) -> pl.Series:
    if ours is None or theirs is None:
        return pl.Series([], dtype=pl.String)
    # The later split is the smaller as a rule, so it is the one whose values are put in a hash table.
    shared = ours.filter(ours.is_in(theirs.implode()))
    return theirs.filter(theirs.is_in(shared.implode())).drop_nulls().unique(maintain_order=True)


def _sharing(pair: Pair, later: Dataset, params: Params) -> Iterator[str]:
    if pair.shared_ids and IMAGE_PATH in later.frame.columns:
        shared = counted(pair.shared_ids, "image")
        yield f"{pair.a} and {pair.b} share {shared}, byte for byte. {_remedy(params)}"
    elif pair.shared_ids:
        yield (
            f"{pair.a} and {pair.b} share {counted(pair.shared_ids, 'id')}. Keep "
            "each row in one split; if the ids only number each file's rows, give --id none (data.id in a project)."
        )
    if pair.shared_groups:
        shared = counted(pair.shared_groups, "group")
        remedy = _remedy(params, "those groups")
        yield f"{pair.a} and {pair.b} share {shared}. Keep all rows of a group in one split. {remedy}"


def _duplicates(pair: Pair, later: Dataset, params: Params) -> Iterator[str]:
    # Equal images have one id, and are refused for that.
    if pair.shared_ids and IMAGE_PATH in later.frame.columns:
        return
    excess = _above_limit(pair, later, "duplicate", pair.duplicates, params.split.max_duplicates)
    if excess:
        yield f"{excess}. {_remedy(params)} {_RAISING}"


def _near_duplicates(pair: Pair, later: Dataset, params: Params) -> Iterator[Finding]:
    excess = _above_limit(pair, later, "near duplicate", pair.near_duplicates, params.split.max_near_duplicates)
    if excess:
        yield Finding("near_duplicates", f"{excess}, so the score may reward memory. {_remedy(params)} {_RAISING}")


def _above_limit(pair: Pair, later: Dataset, noun: str, count: int, limit: float) -> str | None:
    rows = later.frame.height
    if not count or Fraction(count, rows) <= exact(limit):
        return None
    key = f"split.max_{noun.replace(' ', '_')}s"
    return f"{pair.b} has {counted(count, noun)} of rows in {pair.a} ({count / rows:.2%}, above {key} of {limit:.2%})"


def _remedy(params: Params, leaking: str = "the copies") -> str:
    if params.data.adopted and not params.data.is_cut:
        return f"Remove {leaking} from the earlier split, in the stage that writes it."
    return f"Remove {leaking} from the earlier split, as `split.decontaminate: true` does in a project."


def _class_counts(splits: Sequence[Dataset], declared: Sequence[str]) -> dict[str, dict[str, int]]:
    """Count each class in each split that has labels."""
    counted_sizes = {rows.name: rows.class_sizes() for rows in splits}
    found = {split: sizes for split, sizes in counted_sizes.items() if sizes is not None}
    names = declared or natural_order({label for counts in found.values() for label in counts})
    return {split: {name: counts.get(name, 0) for name in names} for split, counts in found.items()}


def _class_warnings(split: str, counts: dict[str, int]) -> Iterator[str]:
    missing = [name for name, rows in counts.items() if not rows]
    if missing:
        yield (
            f"{split} has no rows of {listed(missing)}. Add data, or use `split.method: stratified`, "
            "which needs three rows of a class. A test set that has had a look changes only by `holdgate renew`."
        )
    thin = [f"{shortened(name, 40)} ({rows})" for name, rows in counts.items() if 0 < rows < THIN_CLASS]
    if thin:
        yield f"{split} has under {THIN_CLASS} rows of {counted(len(thin), 'class')}: {listed(thin)}."
