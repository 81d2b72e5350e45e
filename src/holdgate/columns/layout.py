"""Which column of which table plays which part, and how the tables' rows are matched."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import polars as pl

from holdgate.columns.scores import KnownClasses, Scores, find_scores
from holdgate.config.inputs import NO_ID
from holdgate.config.names import column_key
from holdgate.config.params import Params
from holdgate.errors import InputError
from holdgate.files.cells import as_ids, as_integer_ids, as_labels, as_numbers, is_list
from holdgate.files.header import ID_NAMES, PREDICTION_NAMES, PROBABILITY_NAMES, TRUTH_NAMES, is_index
from holdgate.files.table import Table
from holdgate.phrases import counted, listed, quoted, suggestion

Role = Literal["predictions", "labels", "baseline"]
_KEY_ENDINGS = ("id", "key", "file", "filename", "file_name", "path", "image")


@dataclass(frozen=True)
class Source:
    """One table, and the columns that are read from it."""

    role: Role
    table: Table
    id: str | None = None
    truth: str | None = None
    # The prediction, then any lower-ranked guesses; or one probability, with a threshold.
    guesses: tuple[str, ...] = ()
    scores: Scores | None = None
    group: str | None = None
    slices: dict[str, str] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[str]:
        scores = self.scores.columns if self.scores else ()
        named = (self.id, self.truth, *self.guesses, *scores, self.group, *self.slices.values())
        return list(dict.fromkeys(column for column in named if column is not None))

    @property
    def free(self) -> list[str]:
        """The columns that play no part yet."""
        used = set(self.columns)
        return [column for column in self.table.head.columns if column not in used and not is_index(column)]

    def parts(self) -> dict[str, str]:
        """The columns that were used, for the report."""
        scores = listed(self.scores.columns, 3) if self.scores else None
        named = {"id": self.id, "truth": self.truth, "prediction": ", ".join(self.guesses), "scores": scores}
        return {part: column for part, column in (named | {"group": self.group}).items() if column}


@dataclass(frozen=True)
class Layout:
    """The predictions come first in `sources`."""

    sources: tuple[Source, ...]
    classes: tuple[str, ...] = ()
    threshold: float | None = None
    top_k: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    # Whether to compare ids as Int64, which is much faster than as text.
    integer_ids: bool = False

    def guessing_integer_ids(self) -> "Layout":
        samples = [source.table.head[source.id] for source in self.sources if source.id]
        return replace(self, integer_ids=bool(samples) and not any(as_integer_ids(ids).has_nulls() for ids in samples))

    @property
    def labelled(self) -> Source:
        return next(source for source in self.sources if source.truth)

    @property
    def by_id(self) -> bool:
        return all(source.id for source in self.sources)

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The classes below, and at or above, the threshold."""
        return self.classes or ("0", "1")


def lay_out(predictions: Table, labels: Table | None, baseline: Table | None, params: Params) -> Layout:
    """Find every column that the params call for, or say which flag would settle a doubt."""
    if params.threshold is not None and len(params.classes) not in (0, 2):
        raise InputError(f"--threshold needs two classes, but there are {len(params.classes)}. Drop it.")
    if labels and labels.files and [*map(Path.resolve, labels.files)] == [*map(Path.resolve, predictions.files)]:
        labels = None
    tables: dict[Role, Table | None] = {"predictions": predictions, "labels": labels, "baseline": baseline}
    present = {role: table for role, table in tables.items() if table is not None}
    ids = _ids(list(present.values()), params)
    sources = {role: Source(role, table, id=ids[place]) for place, (role, table) in enumerate(present.items())}
    owner: Role = "labels" if labels else "predictions"
    sources[owner] = replace(sources[owner], truth=_truth(sources[owner], params))
    for name in params.slice:
        role, column = _side_column(sources, name, "a slice")
        sources[role] = replace(sources[role], slices=sources[role].slices | {name: column})
    if params.group:
        role, column = _side_column(sources, params.group, "the group")
        sources[role] = replace(sources[role], group=column)
    for role in sources.keys() - {"labels"}:
        sources[role] = _with_guesses(sources[role], sources[owner], params)
    found = tuple(sources.values())
    return Layout(found, params.classes, params.threshold, params.top_k, tuple(_position_warnings(found)))


def lay_out_labels(labels: Table, params: Params) -> Layout:
    """A labels file with no predictions beside it."""
    source = Source("labels", labels, id=find_id(labels, params.id, params.data.id))
    return Layout((replace(source, truth=_truth(source, params)),), params.classes)


def find_id(table: Table, given: str | None, preferred: str | None = None) -> str | None:
    if (given or preferred) == NO_ID and NO_ID not in table.head.columns:
        return None
    if given:
        return table.require(given, "--id")
    return (
        table.find(preferred)
        or _usual(table, table.head.columns, ID_NAMES[:1], "--id")
        or _usual(table, table.head.columns, ID_NAMES, "--id")
    )


def find_truth(table: Table, free: Sequence[str], flag: str) -> str:
    if (column := _usual(table, free, TRUTH_NAMES, flag)) is None:
        raise InputError(
            f"{table.name}: no column has a usual name for the true labels, such as label or y_true. Its "
            f"columns are {listed(table.head.columns, 20)}. Name one with {flag}."
        )
    return column


def _usual(table: Table, free: Sequence[str], names: Sequence[str], flag: str) -> str | None:
    matches = [column for column in free if column_key(column) in names]
    if len(matches) > 1:
        raise InputError(f"{table.name}: the columns {listed(matches)} could each be {flag}. Name one with {flag}.")
    return matches[0] if matches else None


def _ids(tables: Sequence[Table], params: Params) -> list[str | None]:
    ids = [find_id(table, params.id, params.data.id) for table in tables]
    if len(tables) == 1 or any(ids) or (params.id or params.data.id) == NO_ID:
        return ids
    # A submission and its solution share a key of any name: PassengerId, filename.
    shared = [
        column
        for column in tables[0].head.columns
        if column_key(column).endswith(_KEY_ENDINGS)
        and all(table.find(column) for table in tables)
        and _is_unique(tables[0].head[column])
    ]
    if len(shared) > 1:
        raise InputError(f"The columns {listed(shared)} could each be the id. Name one with --id.")
    return [table.find(shared[0] if shared else None) for table in tables]


def _is_unique(values: pl.Series) -> bool:
    # Most values, not all: a padded file must be caught by its repeated ids, not matched by position.
    return 2 * as_ids(values).n_unique() > len(values)


def _truth(source: Source, params: Params) -> str:
    table = source.table
    free = [column for column in source.free if column not in map(table.find, params.pred) or source.role == "labels"]
    if source.role == "labels" and len(table.head.columns) == len(free) == 1 and not table.find(params.truth):
        column = table.head.columns[0]
    elif params.truth:
        column = table.require(params.truth, "--truth")
    elif source.role == "labels":
        column = table.find(params.data.label) or (free[0] if len(free) == 1 else find_truth(table, free, "--truth"))
    else:
        column = table.find(params.data.label) or find_truth(table, free, "--truth, or give --labels")
    if table.head.schema[column].is_nested():
        raise InputError(
            f"{table.name} has several labels in a row, and multi-label data is not supported. "
            "Give one label a row; for one-hot labels, take their argmax."
        )
    return column


def _side_column(sources: dict[Role, Source], name: str, part: str) -> tuple[Role, str]:
    """A slice or group column, from the labels if it is there: the model's output has no say over them."""
    roles: list[Role] = ["labels", "predictions"]
    tables = {role: sources[role].table for role in roles if role in sources}
    for role, table in tables.items():
        if column := table.find(name):
            return role, column
    columns = [column for table in tables.values() for column in table.head.columns]
    places = " or ".join(table.name for table in tables.values())
    raise InputError(f"There is no column {quoted(name)} for {part} in {places}. {suggestion(name, columns)}")


def _with_guesses(source: Source, labelled: Source, params: Params) -> Source:
    table = source.table
    source = replace(source, guesses=_guesses(source, params))
    if source.truth and source.truth in source.guesses:
        raise InputError(f"{table.name}: {quoted(source.truth)} cannot be both the truth and the prediction.")
    depth = max(params.top_k, default=0)
    needed = not source.guesses or depth > len(source.guesses) or params.scores is not None
    if needed or (len(source.guesses) == 1 and params.threshold is None):
        known = _known_classes(labelled, params.classes)
        source = replace(source, scores=find_scores(table, source.free, known, params.scores, needed=needed))
    if not source.guesses and not source.scores:
        source = replace(source, guesses=(_submitted(source, labelled),))
    if not source.scores and (depth > len(source.guesses) or params.scores is not None):
        raise InputError(
            f"{table.name} has no scores and {counted(len(source.guesses), 'ranked guess')} a row, which is not "
            "enough for top-k. Add a score column for each class, or repeat --pred for each rank."
        )
    if source.guesses and params.threshold is None:
        _refuse_probabilities(source, labelled, params.classes)
    return source


def _guesses(source: Source, params: Params) -> tuple[str, ...]:
    table = source.table
    named_elsewhere = source.role == "baseline" and not all(map(table.find, params.pred))
    if params.pred and not named_elsewhere:
        columns = tuple(table.require(name, "--pred") for name in params.pred)
    else:
        usual = None if params.threshold is None else _usual(table, source.free, PROBABILITY_NAMES, "--pred")
        usual = usual or _usual(table, source.free, PREDICTION_NAMES, "--pred")
        columns = (usual,) if usual else ()
    if params.threshold is not None and len(columns) > 1:
        raise InputError("--threshold takes one column of probabilities. Give --pred once.")
    return tuple(column for column in columns if not is_list(table.head[column]))


def _submitted(source: Source, labelled: Source) -> str:
    """The prediction in a submission, which calls it what the solution calls the truth."""
    table, free = source.table, source.free
    if source is not labelled and source.truth is None:
        alike = [c for c in free if column_key(c) in (column_key(labelled.truth or ""), *TRUTH_NAMES)]
        # Beside other columns, `label` may be a copy of the truth, which would score as perfect.
        others = [c for c in free if c not in alike and not labelled.table.find(c)]
        if len(free) == 1 or (len(alike) == 1 and not others):
            return (alike or free)[0]
    raise InputError(
        f"{table.name}: no column has a usual name for the predictions, such as prediction or y_pred, and no "
        f"scores are named after the classes. Its columns are {listed(table.head.columns, 20)}. Name one with "
        "--pred (and --threshold for a probability), or list the classes that the scores stand for with --classes."
    )


def _known_classes(labelled: Source, declared: tuple[str, ...]) -> KnownClasses:
    table, truth = labelled.table, labelled.truth or ""

    def distinct(frame: pl.DataFrame) -> set[str]:
        return set(as_labels(frame[truth].unique(), declared).drop_nulls())

    return KnownClasses(declared, distinct(table.head), lambda: set().union(*map(distinct, table.batches([truth]))))


def _refuse_probabilities(source: Source, labelled: Source, declared: tuple[str, ...]) -> None:
    def fractions(table: Table, column: str) -> pl.Series:
        numbers = as_numbers(table.head[column], table.decimal_comma).fill_nan(None)
        return as_labels(table.head[column].filter(numbers != numbers.round()))

    strange = set(fractions(source.table, source.guesses[0])).difference(declared)
    if strange and fractions(labelled.table, labelled.truth or "").is_empty():
        raise InputError(
            f"{source.table.name}: {quoted(source.guesses[0])} holds probabilities ({listed(sorted(strange), 3)}) "
            "where labels belong. Add --threshold 0.5 to predict class 1, or the second of --classes, at or "
            "above that value."
        )


def _position_warnings(sources: Sequence[Source]) -> list[str]:
    """Rows without ids are matched by position, unless the files show that this would be wrong."""
    if len(sources) == 1 or all(source.id for source in sources):
        return []
    first, warnings = sources[0], []
    for source in sources:
        if not source.id and sum(bool(other.id) for other in sources) > 1:
            raise InputError(f"{source.table.name} has no ids, but the other files do. Give it their id column.")
        if len(source.table.parts) > 1:
            raise InputError(f"{source.table.name}: shards have no order, so give every file ids (--id).")
    for other in sources[1:]:
        both = f"{first.table.name} and {other.table.name}"
        size = min(first.table.head.height, other.table.head.height)
        unused = set(other.table.head.columns).difference(first.columns, other.columns)
        for column in [c for c in first.table.head.columns if c in unused]:
            ours, theirs = (as_ids(source.table.head[column].head(size)) for source in (first, other))
            if ours.equals(theirs) or not _is_unique(ours) or (as_numbers(ours) % 1).sum():
                continue
            if not is_index(column):
                raise InputError(
                    f"{both} differ in {quoted(column)}, so their rows are not in one order. Name the column "
                    "that identifies a row with --id, and give it to every file."
                )
            warnings.append(f"{both} are matched by position, although their index columns differ.")
        if bool(first.id) != bool(other.id):
            warnings.append(f"Only one of {both} has ids, so their rows are matched by position.")
    return warnings
