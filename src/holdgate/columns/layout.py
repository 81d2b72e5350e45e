"""Which column of which table plays which part, and how the tables' rows are matched."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from holdgate.columns.first_line import refuse_doubtful_headers
from holdgate.columns.ids import find_id, find_ids, match_rows
from holdgate.columns.left_out import with_chosen_rows, without_ignored_rows
from holdgate.columns.own_labels import with_own_labels
from holdgate.columns.passed_over import refuse_passed_over
from holdgate.columns.predictions import known_classes, with_predictions
from holdgate.columns.repeated_rows import refuse_repeated_rows
from holdgate.columns.scores import sum_to_one
from holdgate.columns.source import Role, Source, refuse_records, usual_column
from holdgate.columns.threshold import outcomes_of
from holdgate.config.inputs import NO_ID
from holdgate.config.needs import Needs
from holdgate.config.params import Params
from holdgate.config.segments import ingredients
from holdgate.config.thresholds import Threshold
from holdgate.errors import InputError
from holdgate.files.cells import as_integer_ids, as_matrix, from_one_hot, is_list
from holdgate.files.header import TRUTH_NAMES
from holdgate.files.nesting import holds_likelihood_pairs, holds_lists_of_one, only_items, only_likelihoods
from holdgate.files.relabelling import Relabelling
from holdgate.files.sealed_labels import StandIns
from holdgate.files.table import Table, refuse_unused_options
from holdgate.frozen import frozen
from holdgate.phrases import listed, quoted, suggestion

__all__ = ["Layout", "Role", "Source", "find_id", "find_truth", "lay_out", "lay_out_labels"]


@frozen
class Layout:
    """The tables of one evaluation, with the part of each column. The predictions come first in `sources`."""

    sources: tuple[Source, ...]
    classes: tuple[str, ...] = ()
    top_k: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    # Whether to compare ids as Int64, which is much faster than as text.
    integer_ids: bool = False
    # Where there are two classes: the other, and then the positive one.
    outcomes: tuple[str, ...] = ()
    abstain: str | None = None
    # Whether a gate compares how the two models rank the same rows.
    pairs_rankings: bool = False
    # Where labels are renamed or left out: the labels as their file has them. Rows are known again by these.
    as_written: "Layout | None" = None
    ignored: tuple[str, ...] = ()

    def guessing_integer_ids(self) -> "Layout":
        """The layout with ids compared as integers, if the first rows of every table allow that."""
        samples = [source.table.head[source.id] for source in self.sources if source.id]
        return replace(self, integer_ids=bool(samples) and not any(as_integer_ids(ids).has_nulls() for ids in samples))

    @property
    def labelled(self) -> Source:
        return next(source for source in self.sources if source.truth)

    @property
    def by_id(self) -> bool:
        return all(source.id for source in self.sources)

    def scored(self, source: Source) -> tuple[str, ...]:
        """The classes whose scores are kept, in an order that is the same for any file."""
        if source.lone_score or not source.scores:
            return self.outcomes[1:]
        return tuple(sorted(source.scores.classes))

    def cut_at(self, thresholds: Mapping[Role, Threshold | None]) -> "Layout":
        """With the thresholds that a rule has picked."""

        def cut(source: Source) -> Source:
            threshold = thresholds.get(source.role)
            if threshold is None or source.threshold is None:
                return source
            if not source.multilabel and isinstance(threshold, float):
                return replace(source, threshold=threshold)
            from holdgate.columns.multilabel import cuts_for

            return replace(source, threshold=cuts_for(source, threshold))

        return replace(self, sources=tuple(map(cut, self.sources)))


def lay_out(
    predictions: Table, labels: Table | None, baseline: Table | None, params: Params, needs: Needs | None = None
) -> Layout:
    """Find every column that the params call for, or say which flag would settle a doubt."""
    needs = needs or Needs()
    if params.threshold is not None and len(params.classes) not in (0, 2) and not params.multilabel:
        raise InputError(f"--threshold needs two classes, but there are {len(params.classes)}. Drop it.")
    if labels and labels.files and [*map(Path.resolve, labels.files)] == [*map(Path.resolve, predictions.files)]:
        labels = None
    tables: dict[Role, Table | None] = {"predictions": predictions, "labels": labels, "baseline": baseline}
    present = {role: table for role, table in tables.items() if table is not None}
    # In a project, --header and --format may be there for its data set.
    if not params.data.path:
        refuse_unused_options(list(present.values()))
        if params.records and not any(table.is_under_key for table in present.values()):
            raise InputError("--records names a list in a JSON object, and no file here is such an object. Drop it.")
    present = {role: _with_single_items(table, params) for role, table in present.items()}
    ids = find_ids(list(present.values()), params)
    sources = {role: Source(role, table, id=ids[place]) for place, (role, table) in enumerate(present.items())}
    owner: Role = "labels" if labels else "predictions"
    whole = sources[owner].table
    sources = with_chosen_rows(sources, owner, params.where)
    # A 0/1 column that is a slice or a weight must not be taken for a label.
    if params.multilabel:
        sources = _with_side_columns(sources, owner, params)
    written = _with_truth(sources[owner], params)
    sources[owner] = _relabelled(sources[owner], written, params)
    sources = without_ignored_rows(sources, owner, params)
    sources = _with_side_columns(sources, owner, params)
    if NO_ID not in (params.id, params.data.id):
        for source in sources.values():
            if not source.id:
                refuse_repeated_rows(source)
    warnings = [note for table in present.values() for note in table.notes]
    for role in [role for role in sources if role != "labels"]:
        source = replace(sources[role], keeps=needs.theirs if role == "baseline" else needs.ours)
        sources[role], doubts = _with_model(source, sources[owner], params, decides=needs.decisions)
        warnings += doubts
    if not params.multilabel:
        warnings += refuse_doubtful_headers(list(sources.values()), params.classes)
    matched, doubts = match_rows(list(sources.values()), params)
    matched = [with_own_labels(source, sources[owner], params) for source in matched]
    outcomes = _outcomes(matched, sources[owner], params)
    refuse_passed_over(matched, outcomes, params)
    if params.positive and not any(source.keeps or source.threshold is not None for source in matched):
        warnings.append("--positive has no effect, since no threshold is set and no metric reads scores.")
    marks = sources[owner].marks
    rules = Relabelling.of(params)
    classes = params.classes
    if marks and not classes:
        classes = rules.names(marks.classes)
    as_written = None
    if (rules or sources[owner].left_out) and not isinstance(whole, StandIns):
        key = next(source.id for source in matched if source.role == owner)
        as_written = _labels_alone(written, key, params)
    return Layout(
        tuple(matched),
        classes,
        params.top_k,
        (*warnings, *doubts),
        outcomes=outcomes,
        abstain=params.abstain,
        pairs_rankings="ranking" in needs.theirs,
        as_written=as_written,
        ignored=rules.ignored,
    )


def _with_single_items(table: Table, params: Params) -> Table:
    """Read each list of one as its element, but for lists of labels, and a class that is written like a list."""
    if params.multilabel or isinstance(table, StandIns):
        return table
    for column, first in zip(table.head.columns, table.head.row(0), strict=True):
        could_be_list = isinstance(first, list) or first is None or (isinstance(first, str) and "[" in first)
        if not could_be_list or first in params.classes:
            continue
        if holds_lists_of_one(table.head[column]):
            table = table.converting(column, only_items)
        elif holds_likelihood_pairs(table.head[column]):
            table = table.converting(column, only_likelihoods)
    return table


def _labels_alone(written: Source, key: str | None, params: Params) -> Layout:
    """Every row's id and label, with nothing renamed or left out."""
    table = replace(written.table, filters=())
    source = Source("labels", table, key, written.truth, multilabel=written.multilabel, marks=written.marks)
    return Layout((source,), params.classes)


def _relabelled(source: Source, written: Source, params: Params) -> Source:
    """The true labels under their new names. `written` is the source with those labels found."""
    rules = Relabelling.of(params)
    if not rules:
        return written
    if params.multilabel:
        from holdgate.columns.multilabel import with_renamed_labels

        return with_renamed_labels(source, written, params)
    assert written.truth
    return replace(written, table=written.table.converting(written.truth, rules.renamed))


def lay_out_labels(labels: Table, params: Params) -> Layout:
    """A labels file with no predictions beside it."""
    labels = _with_single_items(labels, params)
    source = Source("labels", labels, id=find_id(labels, params.id, params.data.id))
    if params.multilabel:
        made_of = [
            column
            for name in (*params.slice, *params.gated_columns())
            for column, *_ in ingredients(params.segments, name)
        ]
        sides = filter(None, map(labels.find, (*made_of, params.group, params.weight)))
        source = replace(source, slices={column: column for column in sides})
    return Layout((_with_truth(source, params),), params.classes, warnings=labels.notes)


def _with_model(source: Source, labelled: Source, params: Params, *, decides: bool) -> tuple[Source, list[str]]:
    """A model's source with its predictions found, and any warnings about the choice."""
    if params.multilabel:
        from holdgate.columns.multilabel import with_predicted_labels

        return with_predicted_labels(source, labelled, params, decides=decides)
    source, warnings = with_predictions(source, labelled, params, decides=decides)
    if "probabilities" in source.keeps:
        _require_probabilities(source)
        source = replace(source, in_unit=True)
    return source, warnings


def _require_probabilities(source: Source) -> None:
    """Raise unless the scores in the first rows are probabilities."""
    table = source.table
    if source.scores and not source.lone_score:
        columns = source.scores.columns
        width = len(source.scores.written or source.scores.classes)
    else:
        columns = (source.lone_score or "",)
        width = 1
    sample = as_matrix(table.head, columns, width, table.decimal_comma)
    is_in_unit = not ((sample < 0) | (sample > 1)).any()
    if is_in_unit and (source.lone_score or sum_to_one(sample)):
        return
    wanted = "from 0 to 1 and adding up to 1"
    function = "softmax"
    if source.lone_score:
        wanted = "from 0 to 1"
        function = "sigmoid"
    raise InputError(
        f"{table.name}: a metric needs probabilities, {wanted}, which {listed(columns, 3)} does not hold. "
        f"For logits, write their {function}."
    )


def _outcomes(sources: Sequence[Source], labelled: Source, params: Params) -> tuple[str, ...]:
    """Where there are two classes: the negative, and then the positive one."""
    if params.multilabel:
        return ()
    if any(source.lone_score or source.threshold is not None for source in sources):
        return outcomes_of(known_classes(labelled, params), params.positive)
    scores = sources[0].scores
    if not scores or len(scores.classes) != 2:
        return ()
    return tuple(sorted(scores.classes, key=lambda name: name == params.positive))


def _with_side_columns(given: Mapping[Role, Source], owner: Role, params: Params) -> dict[Role, Source]:
    """The sources with the columns that divide or weigh the rows: slices, segments, the group and the weight."""
    sources = dict(given)
    for name in params.slice:
        if name not in params.segments:
            role, column = _side_column(sources, name, "a slice")
            sources[role] = replace(sources[role], slices=sources[role].slices | {name: column})
            continue
        parts = ingredients(params.segments, name)
        places = [_side_column(sources, part.column, f"the segment {name}") for part in parts]
        roles, columns = zip(*places, strict=True)
        if len(set(roles)) > 1:
            raise InputError(f"The segment {quoted(name)} is made of columns of two files. Put them beside the labels.")
        made = {name: [part._replace(column=column) for column, part in zip(columns, parts, strict=True)]}
        sources[roles[0]] = replace(sources[roles[0]], segments=sources[roles[0]].segments | made)
    if params.group:
        role, column = _side_column(sources, params.group, "the group")
        sources[role] = replace(sources[role], group=column)
    if params.weight:
        # From the labels alone: a model that could weigh the rows could weigh its errors away.
        labelled = sources[owner]
        sources[owner] = replace(labelled, weight=labelled.table.require(params.weight, "--weight"))
        if sources[owner].weight == labelled.truth:
            raise InputError(
                f"{labelled.table.name}: {quoted(labelled.truth)} cannot be both the truth and the weight."
            )
    return sources


def find_truth(table: Table, free: Sequence[str], flag: str) -> str:
    """The one free column with a usual name for true labels. Otherwise the error names `flag` as the fix."""
    column = usual_column(table, free, TRUTH_NAMES, flag)
    if column is None:
        raise InputError(
            f"{table.name}: no column has a usual name for the true labels, such as label or y_true. Its "
            f"columns are {listed(table.names, 20)}. Name one with {flag}."
        )
    return column


def _with_truth(source: Source, params: Params) -> Source:
    """The source with its column of true labels found."""
    if params.multilabel:
        from holdgate.columns.multilabel import with_true_labels

        return with_true_labels(source, params)
    table = source.table
    column = _truth_column(source, params)
    refuse_records(source, column, "--truth")
    is_nested = table.head.schema[column].is_nested()
    if is_nested or (is_list(table.head[column]) and not _are_declared(table, column, params)):
        table = table.converting(column, from_one_hot)
    return replace(source, table=table, truth=column)


def _truth_column(source: Source, params: Params) -> str:
    table = source.table
    is_labels_file = source.role == "labels"
    free = source.free
    if not is_labels_file:
        free = [column for column in free if column not in map(table.find, params.pred)]
    if len(free) != 1:
        free = [column for column in free if column != table.find(params.weight)]

    if is_labels_file and len(table.head.columns) == len(free) == 1 and not table.find(params.truth):
        return table.head.columns[0]
    if params.truth:
        return table.require(params.truth, "--truth")
    column = table.find(params.data.label)
    if column:
        return column
    if not is_labels_file:
        return find_truth(table, free, "--truth, or give --labels")
    if len(free) == 1:
        return free[0]
    return find_truth(table, free, "--truth")


def _are_declared(table: Table, column: str, params: Params) -> bool:
    return table.head[column].str.strip_chars().is_in(params.classes).any()


def _side_column(sources: dict[Role, Source], name: str, part: str) -> tuple[Role, str]:
    """A slice or group column, from the labels if it is there: the model's output has no say over them."""
    roles: list[Role] = ["labels", "predictions"]
    tables = {role: sources[role].table for role in roles if role in sources}
    for role, table in tables.items():
        column = table.find(name)
        if column:
            return role, column
    columns = [column for table in tables.values() for column in table.names]
    places = " or ".join(table.name for table in tables.values())
    raise InputError(f"There is no column {quoted(name)} for {part} in {places}. {suggestion(name, columns)}")
