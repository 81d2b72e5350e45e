"""A batch of a file, cut down to the few columns that counting needs, under fixed names."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.columns.layout import Layout, Source
from holdgate.columns.scores import ranked
from holdgate.files.cells import as_ids, as_integer_ids, as_matrix, as_text
from holdgate.files.parts import Part
from holdgate.rows.derived import derived_columns
from holdgate.rows.names import (
    CONFIDENCE,
    GROUP,
    ID,
    OWN_PREFIX,
    PREDICTED,
    SCORES,
    SLICE_PREFIX,
    TIED,
    TRUTH,
    UNUSABLE,
)


def rank_columns(layout: Layout, role: str) -> list[str]:
    """The names of a model's guesses, best first, as deep as the largest k."""
    return [f"{PREDICTED[role]} {place}" for place in range(1, max(layout.top_k, default=0) + 1)]


def label_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name.split(" ")[0] in (TRUTH, *PREDICTED.values())]


def source_batches(source: Source, part: Part, extra: tuple[str, ...] = ()) -> Iterator[pl.DataFrame]:
    """The batches of one shard, with the columns that play a part and any `extra` ones."""
    scores: tuple[str, ...] = ()
    if source.scores and len(source.scores.columns) > 1:
        scores = source.scores.columns
    columns = [*source.columns, *extra]
    if source.own_labels:
        columns.append(source.own_labels)
    if source.own_marks:
        columns += source.own_marks.columns
    return source.table.part_batches(part, list(dict.fromkeys(columns)), frozenset(scores))


def class_columns(source: Source) -> set[str | None]:
    """Those of the file that hold classes, and serve for nothing else."""
    columns: set[str | None] = set(source.guesses)
    if not source.marks:
        columns.add(source.truth)
    return columns - {source.id, source.lone_score, *source.side_columns}


def score_matrix(source: Source, batch: pl.DataFrame) -> NDArray[np.floating] | None:
    """The numbers that a prediction comes from: a score for each class, or one probability."""
    if source.scores:
        return source.scores.matrix(source.table, batch)
    if source.lone_score:
        return as_matrix(batch, [source.lone_score], 1, source.table.decimal_comma)
    return None


def _unusable(source: Source, matrix: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Rows with a NaN, or an infinity other than the log of zero, or a probability outside 0 to 1."""
    if not source.in_unit:
        highest = matrix[:, 0] if matrix.shape[1] == 1 else matrix.max(axis=1)
        return np.asarray(~np.isfinite(highest))
    cells = (matrix >= 0) & (matrix <= 1)
    fits = cells[:, 0] if matrix.shape[1] == 1 else cells.all(axis=1)
    if "probabilities" in source.keeps and not source.lone_score:
        fits &= np.abs(matrix.sum(axis=1) - 1) <= 0.02
    return np.asarray(~fits)


def unusable_fault(source: Source) -> str:
    """What is wrong with a row whose scores are unusable."""
    if not source.in_unit:
        return "is empty, NaN, infinite or not a number"
    if "probabilities" in source.keeps and not source.lone_score:
        return "is not a probability from 0 to 1, with the row adding up to 1"
    return "is not a probability from 0 to 1"


def narrowed(layout: Layout, source: Source, batch: pl.DataFrame) -> pl.DataFrame:
    """The columns of a batch that counting needs, under their fixed names.

    Labels keep their spelling here: they are tidied once the rows are grouped, and so far fewer.
    """
    columns = {f"{SLICE_PREFIX}{name}": _flat(batch[column]) for name, column in source.slices.items()}
    if source.id:
        columns[ID] = id_keys(layout, batch[source.id])
    if source.group:
        columns[GROUP] = as_ids(batch[source.group])
    if source.truth:
        columns[TRUTH] = _flat(batch[source.truth])
    if source.segments or source.weight or source.marks:
        columns |= derived_columns(source, batch)
    if source.role != "labels":
        columns |= _predictions(layout, source, batch)
    if source.own_labels:
        columns[OWN_PREFIX + source.role] = _own_labels(source, batch, source.own_labels)
    return pl.DataFrame(columns)


def _own_labels(source: Source, batch: pl.DataFrame, column: str) -> pl.Series:
    if source.own_marks is None:
        return _flat(batch[column])
    return derived_columns(Source(source.role, source.table, marks=source.own_marks), batch)[TRUTH]


def fault_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name.startswith(UNUSABLE)]


def id_keys(layout: Layout, ids: pl.Series) -> pl.Series:
    if layout.integer_ids:
        return as_integer_ids(ids)
    return as_ids(ids)


def _flat(values: pl.Series) -> pl.Series:
    dtype = values.dtype
    if dtype.is_nested() or dtype == pl.Object:
        return as_text(values)
    return values


def _predictions(layout: Layout, source: Source, batch: pl.DataFrame) -> dict[str, pl.Series]:
    """A model's columns: its prediction, its ranked guesses, and what is kept of its scores."""
    guesses = [_flat(batch[column]) for column in source.guesses]
    ranking = guesses
    kept: dict[str, pl.Series] = {}
    evidence: dict[str, pl.Series] = {}
    matrix = score_matrix(source, batch)
    if matrix is not None:
        bad = _unusable(source, matrix)
        judged = matrix
        if source.lone_score and source.scores:
            judged = as_matrix(batch, [source.lone_score], 1, source.table.decimal_comma)
            bad |= _unusable(source, judged)
        if bad.any():
            kept[UNUSABLE] = pl.Series(bad)
        if source.keeps:
            kept[SCORES[source.role]] = _kept_scores(layout, source, judged, bad)
        if source.multilabel:
            guesses = guesses or [_labels_above(source, matrix)]
        elif source.scores:
            decides = not guesses and source.threshold is None
            ranking, evidence = _from_scores(layout, source.scores.classes, matrix, decides=decides)
            guesses = guesses or ranking
        if isinstance(source.threshold, float) and not source.multilabel:
            decisions, evidence[CONFIDENCE] = _at_threshold(layout, source, judged)
            guesses = [decisions]
            if not source.scores:
                ranking = guesses

    columns = {PREDICTED[source.role]: guesses[0]}
    # With fewer classes than k, the last guess repeats, and changes no rank.
    for place, name in enumerate(rank_columns(layout, source.role)):
        columns[name] = ranking[min(place, len(ranking) - 1)]
    columns |= kept
    if source.role != "baseline":
        columns |= evidence
    return columns


def _at_threshold(layout: Layout, source: Source, matrix: NDArray[np.floating]) -> tuple[pl.Series, pl.Series]:
    """The class that the source's one threshold gives each row, and the confidence in it."""
    assert isinstance(source.threshold, float)
    place = 0
    if source.scores and not source.lone_score:
        place = source.scores.classes.index(layout.outcomes[1])
    score = matrix[:, place]
    # In the file's own precision, so that a float32 0.7 is at a threshold of 0.7.
    above = score >= score.dtype.type(source.threshold)
    outcomes = pl.Series(layout.outcomes, dtype=pl.Enum(layout.outcomes))
    # The other class has 1 - p for a probability, and -x for a logit.
    confidence = np.where(above, score, source.in_unit - score)
    return outcomes.gather(above.astype(np.uint32)), pl.Series(confidence, dtype=pl.Float64)


def _kept_scores(layout: Layout, source: Source, matrix: NDArray[np.floating], bad: NDArray[np.bool_]) -> pl.Series:
    # A bad row ends the run once all of them have been found. Until then it must only do no harm.
    if bad.any():
        matrix = np.where(bad[:, None], 0, matrix)
    if source.lone_score or not source.scores:
        return pl.Series(matrix[:, 0])
    places = {name: place for place, name in enumerate(source.scores.classes)}
    return pl.Series(matrix.take([places[name] for name in layout.scored(source)], axis=1))


def _labels_above(source: Source, matrix: NDArray[np.floating]) -> pl.Series:
    from holdgate.files.label_lists import sets_of_marks

    assert source.scores
    return sets_of_marks(matrix >= np.array(source.threshold, matrix.dtype), source.scores.classes)


def _from_scores(
    layout: Layout, classes: tuple[str, ...], matrix: NDArray[np.floating], *, decides: bool
) -> tuple[list[pl.Series], dict[str, pl.Series]]:
    """The ranked guesses that scores give; and each row's confidence, and whether a tie decided it."""
    depths = set(layout.top_k)
    if decides:
        depths.add(1)
    cuts = [k for k in depths if k < len(classes)]
    depth = min(len(classes), max([*layout.top_k, 1]))
    best, scores = ranked(matrix, max(depth, max(cuts, default=0) + 1))
    tied = np.zeros(len(matrix), dtype=bool)
    for k in cuts:
        tied |= scores[:, k - 1] == scores[:, k]
    names = pl.Series(classes)
    evidence = {CONFIDENCE: pl.Series(scores[:, 0], dtype=pl.Float64), TIED: pl.Series(tied)}
    return [names.gather(best[:, place]) for place in range(depth)], evidence
