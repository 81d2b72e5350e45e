"""Which columns hold a score for each class, and the ranking that those scores give."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.config.names import class_name, column_key
from holdgate.errors import InputError
from holdgate.files.cells import as_labels, as_lists, as_matrix, is_list, is_numeric
from holdgate.files.relabelling import Relabelling
from holdgate.files.table import Table
from holdgate.frozen import frozen
from holdgate.phrases import counted, listed, quoted

_USUAL_PREFIX = re.compile(r"^p(?![a-z])|pred|prob|score|logit|log_?p|softmax|conf|^out|^class|^y_?hat")
_CLOSING_BRACKET = re.compile(r"""['"]?[)\]]$""")


@frozen
class Scores:
    """A column for each class, or one column of lists. Ties go to the earlier of `classes`."""

    columns: tuple[str, ...]
    classes: tuple[str, ...]
    prefix: str = ""
    # Where classes were merged: the class of each score in the file, so that some come several times.
    written: tuple[str, ...] = ()
    # How their scores are joined. With several labels a row, the merged label is given where either would be.
    merge: np.ufunc = np.add
    # Whether only a score's place, or a number, says which of the declared classes it is for.
    is_by_place: bool = False

    @property
    def flag(self) -> str:
        """What to type to choose these."""
        return f"--scores {quoted(self.prefix or self.columns[0])}"

    def matrix(self, table: Table, rows: pl.DataFrame) -> NDArray[np.floating]:
        """The scores of these rows, rows by `classes`, with those of merged classes joined."""
        matrix = as_matrix(rows, self.columns, len(self.written or self.classes), table.decimal_comma)
        if not self.written:
            return matrix
        places = {name: place for place, name in enumerate(self.classes)}
        targets = np.array([places[name] for name in self.written])
        order = targets.argsort(kind="stable")
        starts = targets[order].searchsorted(np.arange(len(self.classes)))
        return np.asarray(self.merge.reduceat(matrix[:, order], starts, axis=1))

    def renamed(self, rules: Relabelling) -> "Scores":
        """The scores under the class names that --map gives, which may merge some."""
        written = tuple(map(rules.name, self.classes))
        classes = tuple(dict.fromkeys(written))
        if len(classes) == len(written):
            written = ()
        return replace(self, classes=classes, written=written)


@frozen
class KnownClasses:
    """The classes that were declared, and those that the first rows of the labels hold."""

    declared: tuple[str, ...]
    sampled: Collection[str]
    # Every true label, which takes a pass over the file.
    read_all: Callable[[], Collection[str]]
    # The classes above have their new names, and a model's file may have the earlier ones.
    rules: Relabelling = field(default_factory=Relabelling)

    @property
    def earlier(self) -> set[str]:
        """The names that --map replaces."""
        return set(self.rules.renames) - {""}


def find_scores(
    table: Table, free: Sequence[str], known: KnownClasses, choice: str | None, *, needed: bool
) -> Scores | None:
    """The scores among the `free` columns. Unless they are `needed`, only an evident set is taken."""
    if choice is not None:
        chosen = [column for column in free if column.startswith(choice)]
        # Columns that bear the bare names of the classes have no prefix, so any one of them stands for all.
        is_bare = choice in chosen and class_name(choice) in {*known.declared, *known.sampled, *known.earlier}
        if not is_bare:
            free = chosen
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
    if scores:
        scores = scores.renamed(known.rules)
    if scores and needed and choice is None and _could_be_features(table, scores):
        raise InputError(
            f"{table.name}: {listed(scores.columns, 3)} could be features or scores. Name the predictions with "
            f"--pred, or, if these are the model's scores, add {scores.flag}."
        )
    if scores and (needed or _is_evident(table, scores, known)):
        return scores
    return None


def is_usual_prefix(prefix: str) -> bool:
    """Whether a name starts as those of scores do: `p_`, `prob`, `logit` and the like."""
    return bool(_USUAL_PREFIX.search(column_key(prefix)))


def _could_be_features(table: Table, scores: Scores) -> bool:
    """Whether numbered columns, such as x0, x1 and x2, have nothing in their values to show that they are scores."""
    is_numbered = bool(scores.prefix) and all(_CLOSING_BRACKET.sub("", c)[-1].isdigit() for c in scores.columns)
    if not is_numbered or is_usual_prefix(scores.prefix):
        return False
    sample = scores.matrix(table, table.head)
    return not (sum_to_one(sample) or (bool((sample <= 0).all()) and sum_to_one(np.exp(sample))))


def _listed(table: Table, lists: Sequence[str], declared: tuple[str, ...]) -> Scores:
    """The scores in the one column of lists."""
    if len(lists) > 1:
        raise InputError(f"{table.name}: {listed(lists)} could each hold the scores. Name one with --scores.")
    values = as_lists(table.head[lists[0]])
    width = int(values.list.len().drop_nulls().mode().max() or 0)  # type: ignore[arg-type]
    if width < 2 or _are_labels(table.head[lists[0]], values):
        raise InputError(
            f"{table.name}: {quoted(lists[0])} holds several labels in a row. For multi-label data, give "
            "--multilabel. Otherwise give one label or one score a class; ranked guesses go in repeated --pred columns."
        )
    if declared and len(declared) != width:
        raise InputError(
            f"{table.name} has {counted(width, 'score')} a row, but there are {counted(len(declared), 'class')}. "
            "List every class in --classes, in the order of the scores."
        )
    return Scores((lists[0],), declared or tuple(map(str, range(width))), is_by_place=not _are_numbered(declared))


def _are_numbered(classes: tuple[str, ...]) -> bool:
    return all(name == str(place) for place, name in enumerate(classes))


def _are_labels(written: pl.Series, lists: pl.Series) -> bool:
    """Whether lists hold labels: integers, or several ones among zeros. One-hot rows are scores."""
    cells = lists.explode().drop_nulls()
    totals = lists.list.sum()
    if cells.cast(pl.Float64).is_in([0.0, 1.0]).all():
        return bool((totals > 1).any())
    if written.dtype == pl.String:
        return not written.str.contains(r"[.eE]").any()
    return cells.dtype.is_integer()


def _named(table: Table, free: Sequence[str], known: KnownClasses) -> Scores | None:
    """The scores in columns that are named after the classes, if there are any."""
    labels = {*known.declared, *known.sampled}
    numeric = [c for c in free if is_numeric(table.head[c], table.decimal_comma) or not table.head[c].count()]
    fewest = min(2, len(labels))
    labels |= known.earlier
    for stems in ({c: c for c in numeric}, {c: _CLOSING_BRACKET.sub("", c) for c in numeric}):
        prefix = _prefix(table, list(stems.values()), labels, known.declared, fewest)
        if prefix is not None:
            break
    else:
        return None
    columns = [column for column in numeric if column.startswith(prefix)]
    endings = {column: stems[column].removeprefix(prefix) for column in columns}
    names = _classes_of(list(endings.values()), labels, known)
    by_column = dict(zip(columns, names, strict=True))
    kept = _prefixed(table, by_column, labels, prefix) if prefix else _bare(table, by_column, labels, known)
    by_column = {column: by_column[column] for column in kept}
    if len(set(by_column.values())) < max(2, len(by_column)):
        raise InputError(
            f"{table.name}: the scores ({listed(by_column)}) need one column for each of two or more classes. "
            "For the probability of one class, use --pred with --threshold."
        )
    order = {name: place for place, name in enumerate(known.declared)}
    columns = sorted(by_column, key=lambda column: order.get(by_column[column], len(order)))
    is_by_place = any(endings[column].isdigit() and not by_column[column].isdigit() for column in columns)
    return Scores(tuple(columns), tuple(by_column[column] for column in columns), prefix, is_by_place=is_by_place)


def _prefix(
    table: Table, columns: Sequence[str], labels: set[str], declared: tuple[str, ...], fewest: int
) -> str | None:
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
    if most < fewest or not most:
        return None
    best = [prefix for prefix, times in named.items() if times == most]
    # `p` and `p-` name the same columns, and those of `p_1`, such as `p_10`, are among those of `p_`.
    dashed = {start.rstrip("-") for start in best if start.endswith("-")}
    best = [start for start in best if start not in dashed]
    stems = {start: start.rstrip("0123456789") for start in best}
    best = [start for start in best if stems[start] == start or stems[start] not in best]
    if len(best) > 1:
        raise InputError(
            f"{table.name}: the scores could be the columns that start with {listed(best)}. "
            "Name the prefix with --scores."
        )
    return best[0]


def _classes_of(endings: Sequence[str], labels: set[str], known: KnownClasses) -> list[str]:
    by_key = {column_key(label): label for label in sorted(labels)}
    cells = pl.Series(endings, dtype=pl.String)
    written = as_labels(cells).fill_null("")
    names = written.zip_with(written.is_in(known.earlier), as_labels(cells, known.declared).fill_null(""))
    return [name if name in labels else by_key.get(column_key(name), name) for name in names]


def _prefixed(table: Table, by_column: dict[str, str], labels: set[str], prefix: str) -> list[str]:
    """Which of the columns with this prefix are scores.

    A class may have no true rows, but `predict` beside p0 and p1, or `p_max`, is no class's score.
    """
    matched = [column for column, name in by_column.items() if name in labels]
    is_numbered = all(column.removeprefix(prefix)[:1].isdigit() for column in matched)
    is_whole = False
    if len(by_column) > len(matched) > 1:
        total = _sample(table, matched).sum(axis=1)[:, None]
        is_whole = sum_to_one(total)

    def is_score(column: str) -> bool:
        if is_numbered and not column.removeprefix(prefix)[:1].isdigit():
            sample = _sample(table, [column])
            if prefix[-1].isalpha():
                return False
            holds_integers = sample.any() and not (sample % 1).any()
            if holds_integers and (_sample(table, matched) % 1).any():
                return False
        # An empty sample says nothing, and a class that is rare adds next to nothing.
        return not (is_whole and table.head[column].count()) or sum_to_one(total + _sample(table, [column]))

    return [column for column, name in by_column.items() if name in labels or is_score(column)]


def _bare(table: Table, by_column: dict[str, str], labels: set[str], known: KnownClasses) -> list[str]:
    """Which of the columns with no prefix are scores.

    A class that has no true rows looks like a feature there, and leaving it out flatters.
    """
    matched = [column for column, name in by_column.items() if name in labels]
    if known.declared or len(matched) == len(by_column):
        return matched
    doubtful = list(by_column)
    if all(_within_unit(_sample(table, matched))):
        doubtful = [c for c, fits in zip(doubtful, _within_unit(_sample(table, doubtful)), strict=True) if fits]
        if len(doubtful) == len(matched) or sum_to_one(_sample(table, doubtful)):
            return doubtful
    everywhere = set(known.read_all()) | labels
    unknown = [column for column in doubtful if by_column[column] not in everywhere]
    if unknown:
        raise InputError(
            f"{table.name}: no true label is {listed(unknown)}, so it is unclear whether those columns are "
            "scores. List the classes with --classes."
        )
    return doubtful


def _is_evident(table: Table, scores: Scores, known: KnownClasses) -> bool:
    """Whether these are plainly scores: they cover the classes, and have a usual prefix or add up to 1."""
    if not {*known.sampled} <= {*scores.classes} or not {*scores.classes} <= {*(known.declared or scores.classes)}:
        return False
    return is_usual_prefix(scores.prefix or scores.columns[0]) or sum_to_one(scores.matrix(table, table.head))


def _sample(table: Table, columns: Sequence[str]) -> NDArray[np.floating]:
    return as_matrix(table.head, columns, len(columns), table.decimal_comma)


def _within_unit(sample: NDArray[np.floating]) -> NDArray[np.bool_]:
    return np.asarray(~((sample < 0) | (sample > 1)).any(axis=0))


def sum_to_one(sample: NDArray[np.floating]) -> bool:
    """Whether there are finite rows, and each adds up to 1 but for rounding."""
    totals = sample[np.isfinite(sample).all(axis=1)].sum(axis=1)
    return bool(len(totals) and np.allclose(totals, 1, atol=0.02))


def ranked(matrix: NDArray[np.floating], depth: int) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
    """The best `depth` classes of each row and their scores, with ties going to the earlier class."""
    if depth > 32:
        best = np.argsort(-matrix, axis=1, kind="stable")[:, :depth]
        return best, np.take_along_axis(matrix, best, axis=1)
    best = np.empty((len(matrix), depth), dtype=np.intp)
    # A few passes of argmax over a block that fits in the cache are several times faster than a sort.
    step = max(1, 250_000 // matrix.shape[1])
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step].copy()
        rows = np.arange(len(block))
        for place in range(depth):
            winners = block.argmax(axis=1)
            best[start : start + step, place] = winners
            block[rows, winners] = -np.inf
    return best, np.take_along_axis(matrix, best, axis=1)
