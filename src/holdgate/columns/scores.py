"""Which columns hold a score for each class, and the ranking that those scores give."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.config.names import class_name, column_key
from holdgate.errors import InputError
from holdgate.files.cells import as_labels, as_lists, as_matrix, is_list, is_numeric
from holdgate.files.table import Table
from holdgate.phrases import counted, listed, quoted

_USUAL_PREFIXES = ("p_", "pred", "prob", "score", "logit")


@dataclass(frozen=True)
class Scores:
    """A column for each class, or one column of lists. Ties go to the earlier of `classes`."""

    columns: tuple[str, ...]
    classes: tuple[str, ...]


@dataclass(frozen=True)
class KnownClasses:
    declared: tuple[str, ...]
    sampled: Collection[str]
    # Every true label, which takes a pass over the file.
    read_all: Callable[[], Collection[str]]


def find_scores(
    table: Table, free: Sequence[str], known: KnownClasses, choice: str | None, *, needed: bool
) -> Scores | None:
    """The scores among the `free` columns. Unless they are `needed`, only an evident set is taken."""
    if choice is not None:
        free = [column for column in free if column.startswith(choice)]
    lists = [column for column in free if is_list(table.head[column])]
    if choice in lists:
        lists = [choice]
    try:
        scores = _named(table, [column for column in free if column not in lists], known)
        if scores is None and lists:
            scores = _listed(table, lists, known.declared)
    except InputError:
        if needed:
            raise
        return None
    return scores if scores and (needed or _is_evident(table, scores, known)) else None


def _listed(table: Table, lists: Sequence[str], declared: tuple[str, ...]) -> Scores:
    if len(lists) > 1:
        raise InputError(f"{table.name}: {listed(lists)} could each hold the scores. Name one with --scores.")
    values = as_lists(table.head[lists[0]])
    width = int(values.list.len().drop_nulls().mode().max() or 0)  # type: ignore[arg-type]
    if width < 2 or _are_labels(table.head[lists[0]], values):
        raise InputError(
            f"{table.name}: {quoted(lists[0])} holds several labels in a row, and multi-label data is not "
            "supported. Give one label or one score a class; ranked guesses go in repeated --pred columns."
        )
    if declared and len(declared) != width:
        raise InputError(
            f"{table.name} has {counted(width, 'score')} a row, but there are {counted(len(declared), 'class')}. "
            "List every class in --classes, in the order of the scores."
        )
    return Scores((lists[0],), declared or tuple(map(str, range(width))))


def _are_labels(written: pl.Series, lists: pl.Series) -> bool:
    """Lists of integers are labels, and so are several ones among zeros. One-hot rows are scores."""
    cells, totals = lists.explode().drop_nulls(), lists.list.sum()
    if cells.cast(pl.Float64).is_in([0.0, 1.0]).all():
        return bool((totals > 1).any())
    return not written.str.contains(r"[.eE]").any() if written.dtype == pl.String else cells.dtype.is_integer()


def _named(table: Table, free: Sequence[str], known: KnownClasses) -> Scores | None:
    labels = {*known.declared, *known.sampled}
    numeric = [c for c in free if is_numeric(table.head[c], table.decimal_comma) or not table.head[c].count()]
    prefix = _prefix(table, numeric, labels, known.declared)
    if prefix is None:
        return None
    columns = [column for column in numeric if column.startswith(prefix)]
    names = _classes_of([column.removeprefix(prefix) for column in columns], labels, known.declared)
    by_column = dict(zip(columns, names, strict=True))
    if not prefix:
        by_column = {column: by_column[column] for column in _bare(table, by_column, labels, known)}
    if len(set(by_column.values())) < max(2, len(by_column)):
        raise InputError(
            f"{table.name}: the scores ({listed(by_column)}) need one column for each of two or more classes. "
            "For the probability of one class, use --pred with --threshold."
        )
    order = {name: place for place, name in enumerate(known.declared)}
    columns = sorted(by_column, key=lambda column: order.get(by_column[column], len(order)))
    return Scores(tuple(columns), tuple(by_column[column] for column in columns))


def _prefix(table: Table, columns: Sequence[str], labels: set[str], declared: tuple[str, ...]) -> str | None:
    """What comes before the class name in the most columns: nothing, `p_`, `.pred_` or the like."""
    keys = {column_key(label) for label in labels} | {str(index) for index in range(len(declared))}
    # A name may be spelt a little longer in a column, as 1 is in `p_1.0`.
    lengths = {len(name) + extra for name in keys | labels for extra in range(3)} - {0}
    named: dict[str, int] = defaultdict(int)
    for column in columns:
        for cut in (len(column) - length for length in lengths if length <= len(column)):
            ending = column[cut:]
            named[column[:cut]] += ending[0] not in " ._" and column_key(class_name(ending)) in keys
    most = max(named.values(), default=0)
    if most < min(2, len(labels)) or not most:
        return None
    best = [prefix for prefix, times in named.items() if times == most]
    # `p` and `p-` name the same columns.
    best = [one for one in best if not any(other != one and other.rstrip("-") == one for other in best)]
    if len(best) > 1:
        raise InputError(
            f"{table.name}: the scores could be the columns that start with {listed(best)}. "
            "Name the prefix with --scores."
        )
    return best[0]


def _classes_of(endings: Sequence[str], labels: set[str], declared: tuple[str, ...]) -> list[str]:
    by_key = {column_key(label): label for label in sorted(labels)}
    names = as_labels(pl.Series(endings, dtype=pl.String), declared).fill_null("")
    return [name if name in labels else by_key.get(column_key(name), name) for name in names]


def _bare(table: Table, by_column: dict[str, str], labels: set[str], known: KnownClasses) -> list[str]:
    """Without a prefix, a class that has no true rows looks like a feature, and leaving it out flatters."""
    matched = [column for column, name in by_column.items() if name in labels]
    if known.declared or len(matched) == len(by_column):
        return matched
    doubtful = list(by_column)
    if all(_within_unit(_sample(table, matched))):
        doubtful = [c for c, fits in zip(doubtful, _within_unit(_sample(table, doubtful)), strict=True) if fits]
        if len(doubtful) == len(matched) or _sum_to_one(_sample(table, doubtful)):
            return doubtful
    everywhere = set(known.read_all()) | labels
    if unknown := [column for column in doubtful if by_column[column] not in everywhere]:
        raise InputError(
            f"{table.name}: no true label is {listed(unknown)}, so it is unclear whether those columns are "
            "scores. List the classes with --classes."
        )
    return doubtful


def _is_evident(table: Table, scores: Scores, known: KnownClasses) -> bool:
    if not {*known.sampled} <= {*scores.classes} or not {*scores.classes} <= {*(known.declared or scores.classes)}:
        return False
    sample = as_matrix(table.head, scores.columns, len(scores.classes), table.decimal_comma)
    return column_key(scores.columns[0]).startswith(_USUAL_PREFIXES) or _sum_to_one(sample)


def _sample(table: Table, columns: Sequence[str]) -> NDArray[np.floating]:
    return as_matrix(table.head, columns, len(columns), table.decimal_comma)


def _within_unit(sample: NDArray[np.floating]) -> NDArray[np.bool_]:
    return np.asarray(~((sample < 0) | (sample > 1)).any(axis=0))


def _sum_to_one(sample: NDArray[np.floating]) -> bool:
    totals = sample[np.isfinite(sample).all(axis=1)].sum(axis=1)
    return bool(len(totals) and np.allclose(totals, 1, atol=0.02))


def ranked(matrix: NDArray[np.floating], depth: int) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
    """The best `depth` classes of each row and their scores, with ties going to the earlier class."""
    if depth > 32:
        best = np.argsort(-matrix, axis=1, kind="stable")[:, :depth]
        return best, np.take_along_axis(matrix, best, axis=1)
    best = np.empty((len(matrix), depth), dtype=np.intp)
    # A few passes of argmax over a block that fits in the cache are several times faster than a sort.
    step = max(1, 100_000 // matrix.shape[1])
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step].copy()
        rows = np.arange(len(block))
        for place in range(depth):
            best[start : start + step, place] = found = block.argmax(axis=1)
            block[rows, found] = -np.inf
    return best, np.take_along_axis(matrix, best, axis=1)
