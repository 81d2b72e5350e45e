"""Which column of which table plays which part, and how the tables' rows are matched."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from holdgate.columns.first_line import refuse_doubtful_headers
from holdgate.columns.ids import find_id, find_ids, match_rows
from holdgate.columns.predictions import with_predictions
from holdgate.columns.source import Role, Source, usual_column
from holdgate.columns.threshold import outcomes_of
from holdgate.config.params import Params
from holdgate.errors import InputError
from holdgate.files.cells import as_integer_ids, from_one_hot, is_list
from holdgate.files.header import TRUTH_NAMES
from holdgate.files.table import Table, refuse_unused_options
from holdgate.phrases import listed, quoted, suggestion

__all__ = ["Layout", "Role", "Source", "find_id", "find_truth", "lay_out", "lay_out_labels"]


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
        return outcomes_of(self.classes)


def lay_out(predictions: Table, labels: Table | None, baseline: Table | None, params: Params) -> Layout:
    """Find every column that the params call for, or say which flag would settle a doubt."""
    if params.threshold is not None and len(params.classes) not in (0, 2):
        raise InputError(f"--threshold needs two classes, but there are {len(params.classes)}. Drop it.")
    if labels and labels.files and [*map(Path.resolve, labels.files)] == [*map(Path.resolve, predictions.files)]:
        labels = None
    tables: dict[Role, Table | None] = {"predictions": predictions, "labels": labels, "baseline": baseline}
    present = {role: table for role, table in tables.items() if table is not None}
    # In a project, --header and --format may be there for its data set.
    if not params.data.path:
        refuse_unused_options(list(present.values()))
    ids = find_ids(list(present.values()), params)
    sources = {role: Source(role, table, id=ids[place]) for place, (role, table) in enumerate(present.items())}
    owner: Role = "labels" if labels else "predictions"
    sources[owner] = _with_truth(sources[owner], params)
    for name in params.slice:
        role, column = _side_column(sources, name, "a slice")
        sources[role] = replace(sources[role], slices=sources[role].slices | {name: column})
    if params.group:
        role, column = _side_column(sources, params.group, "the group")
        sources[role] = replace(sources[role], group=column)
    warnings = [note for table in present.values() for note in table.notes]
    for role in [role for role in sources if role != "labels"]:
        sources[role], doubts = with_predictions(sources[role], sources[owner], params)
        warnings += doubts
    warnings += refuse_doubtful_headers(list(sources.values()), params.classes)
    found, doubts = match_rows(list(sources.values()), params)
    return Layout(tuple(found), params.classes, params.threshold, params.top_k, (*warnings, *doubts))


def lay_out_labels(labels: Table, params: Params) -> Layout:
    """A labels file with no predictions beside it."""
    source = Source("labels", labels, id=find_id(labels, params.id, params.data.id))
    return Layout((_with_truth(source, params),), params.classes, warnings=labels.notes)


def find_truth(table: Table, free: Sequence[str], flag: str) -> str:
    if (column := usual_column(table, free, TRUTH_NAMES, flag)) is None:
        raise InputError(
            f"{table.name}: no column has a usual name for the true labels, such as label or y_true. Its "
            f"columns are {listed(table.head.columns, 20)}. Name one with {flag}."
        )
    return column


def _with_truth(source: Source, params: Params) -> Source:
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
    if table.head.schema[column].is_nested() or (
        is_list(table.head[column]) and not _are_declared(table, column, params)
    ):
        table = table.converting(column, from_one_hot)
    return replace(source, table=table, truth=column)


def _are_declared(table: Table, column: str, params: Params) -> bool:
    return table.head[column].str.strip_chars().is_in(params.classes).any()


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
