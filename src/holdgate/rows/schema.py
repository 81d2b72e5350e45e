"""A batch of a file, cut down to the few columns that counting needs, under fixed names."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.columns.layout import Layout, Source
from holdgate.columns.scores import ranked
from holdgate.columns.threshold import cuts_probabilities
from holdgate.files.cells import as_ids, as_integer_ids, as_matrix, as_numbers, as_text

ID = "id"
ROW = "row"
TRUTH = "true"
GROUP = "group"
CONFIDENCE = "confidence"
TIED = "tied"
# Added for a row whose scores or probability cannot be used.
UNUSABLE = "unusable"
PREDICTED = {"predictions": "predicted", "baseline": "baseline"}
SLICE_PREFIX = "slice "


def rank_columns(layout: Layout, role: str) -> list[str]:
    """The names of a model's guesses, best first, as deep as the largest k."""
    return [f"{PREDICTED[role]} {place}" for place in range(1, max(layout.top_k, default=0) + 1)]


def label_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if name.split(" ")[0] in (TRUTH, *PREDICTED.values())]


def source_batches(source: Source, part: Path | pl.DataFrame, extra: tuple[str, ...] = ()) -> Iterator[pl.DataFrame]:
    scores = source.scores.columns if source.scores and len(source.scores.columns) > 1 else ()
    return source.table.part_batches(part, list(dict.fromkeys([*source.columns, *extra])), frozenset(scores))


def score_matrix(layout: Layout, source: Source, batch: pl.DataFrame) -> NDArray[np.floating] | None:
    """The numbers that a prediction comes from: a score for each class, or one probability."""
    if source.scores:
        return as_matrix(batch, source.scores.columns, len(source.scores.classes), source.table.decimal_comma)
    if layout.threshold is not None and source.guesses:
        return as_matrix(batch, source.guesses, 1, source.table.decimal_comma)
    return None


def unusable(layout: Layout, matrix: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Rows with a NaN, or an infinity other than the log of zero, or a probability outside 0 to 1."""
    if cuts_probabilities(layout.threshold):
        return np.asarray(~((matrix >= 0) & (matrix <= 1)).all(axis=1))
    return np.asarray(~np.isfinite(matrix.max(axis=1)))


def unusable_fault(layout: Layout) -> str:
    """What is wrong with a row that `unusable` marks."""
    if cuts_probabilities(layout.threshold):
        return "is not a probability from 0 to 1"
    return "is empty, NaN, infinite or not a number"


def narrowed(layout: Layout, source: Source, batch: pl.DataFrame) -> pl.DataFrame:
    """Labels keep their spelling here: they are tidied once the rows are grouped, and so far fewer."""
    columns = {f"{SLICE_PREFIX}{name}": _flat(batch[column]) for name, column in source.slices.items()}
    if source.id:
        columns[ID] = id_keys(layout, batch[source.id])
    if source.group:
        columns[GROUP] = as_ids(batch[source.group])
    if source.truth:
        columns[TRUTH] = _flat(batch[source.truth])
    if source.role != "labels":
        columns |= _predictions(layout, source, batch)
    return pl.DataFrame(columns)


def id_keys(layout: Layout, ids: pl.Series) -> pl.Series:
    return as_integer_ids(ids) if layout.integer_ids else as_ids(ids)


def _flat(values: pl.Series) -> pl.Series:
    return as_text(values) if values.dtype.is_nested() or values.dtype == pl.Object else values


def _predictions(layout: Layout, source: Source, batch: pl.DataFrame) -> dict[str, pl.Series]:
    guesses = ranking = [_flat(batch[column]) for column in source.guesses]
    extra: dict[str, pl.Series] = {}
    if (matrix := score_matrix(layout, source, batch)) is not None:
        if (bad := unusable(layout, matrix)).any():
            extra[UNUSABLE] = pl.Series(bad)
        if source.scores:
            ranking, evidence = _from_scores(layout, source.scores.classes, matrix, decides=not guesses)
            guesses = guesses or ranking
            extra |= evidence
        if layout.threshold is not None:
            probability = _probability(layout, source, batch, matrix)
            # In the file's own precision, so that a float32 0.7 is at a threshold of 0.7.
            above = probability >= probability.dtype.type(layout.threshold)
            guesses = [pl.Series(layout.outcomes).gather(above.astype(np.uint32))]
            ranking = ranking if source.scores else guesses
            against = 1 - probability if cuts_probabilities(layout.threshold) else -probability
            extra[CONFIDENCE] = pl.Series(np.where(above, probability, against), dtype=pl.Float64)
    if source.role == "baseline":
        extra = {name: values for name, values in extra.items() if name == UNUSABLE}
    # With fewer classes than k, the last guess repeats, and changes no rank.
    ranks = {
        name: ranking[min(place, len(ranking) - 1)] for place, name in enumerate(rank_columns(layout, source.role))
    }
    return {PREDICTED[source.role]: guesses[0], **ranks, **extra}


def _probability(
    layout: Layout, source: Source, batch: pl.DataFrame, matrix: NDArray[np.floating]
) -> NDArray[np.floating]:
    if source.guesses:
        return as_numbers(batch[source.guesses[0]], source.table.decimal_comma).to_numpy()
    assert source.scores
    return matrix[:, source.scores.classes.index(layout.outcomes[1])]


def _from_scores(
    layout: Layout, classes: tuple[str, ...], matrix: NDArray[np.floating], *, decides: bool
) -> tuple[list[pl.Series], dict[str, pl.Series]]:
    cuts = [k for k in {*layout.top_k, *([1] if decides and layout.threshold is None else [])} if k < len(classes)]
    depth = min(len(classes), max([*layout.top_k, 1]))
    best, scores = ranked(matrix, max(depth, max(cuts, default=0) + 1))
    tied = np.zeros(len(matrix), dtype=bool)
    for k in cuts:
        tied |= scores[:, k - 1] == scores[:, k]
    names = pl.Series(classes)
    evidence = {CONFIDENCE: pl.Series(scores[:, 0], dtype=pl.Float64), TIED: pl.Series(tied)}
    return [names.gather(best[:, place]) for place in range(depth)], evidence
