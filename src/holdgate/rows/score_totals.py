"""From a batch of matched rows to the summary of its scores, whole and by slice."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from holdgate.columns.layout import Layout, Source
from holdgate.config.unknown_labels import unknown
from holdgate.frozen import frozen
from holdgate.rows.codes import Batch, slice_columns
from holdgate.rows.names import SCORES, SLICE_PREFIX, TRUTH, WEIGHT
from holdgate.summary.cells import Floats, Mask
from holdgate.summary.losses import Losses
from holdgate.summary.multilabel import membership
from holdgate.summary.ranking import PairedRanking, Ranking
from holdgate.summary.scores import ScoreSummary, cells_for

_Chosen = NDArray[np.intp] | slice


@frozen(eq=False)
class _Scored:
    """One model's scores, rows by `classes`. `holds` says of each of those which codes of `true` are of it."""

    source: Source
    classes: tuple[str, ...]
    matrix: NDArray[np.floating]
    holds: Mask
    true: NDArray[np.integer]
    weights: Floats | None
    # Like `holds`: the codes of rows for which a label is not known, if there can be any.
    unknowns: Mask | None = None

    @staticmethod
    def of(layout: Layout, source: Source, batch: Batch) -> "_Scored":
        frame = batch.frame
        classes = layout.scored(source)
        if source.multilabel:
            holds = membership(batch.classes, classes)
        else:
            holds = np.array(classes, object)[:, None] == np.array(batch.classes, object)
        matrix = frame[SCORES[source.role]].to_numpy().reshape(frame.height, -1)
        weights = frame[WEIGHT].to_numpy() if WEIGHT in frame.columns else None
        unknowns = None
        if source.multilabel and layout.ignored:
            unknowns = membership(batch.classes, tuple(map(unknown, classes)))
        return _Scored(source, classes, matrix, holds, frame[TRUTH].to_numpy(), weights, unknowns)

    def where_known(self, name: str) -> "_Scored":
        """The rows for which this label is known, with its scores alone."""
        if self.unknowns is None:
            return self
        place = self.classes.index(name)
        alone = replace(self, classes=(name,), matrix=self.matrix[:, [place]], holds=self.holds[[place]], unknowns=None)
        return alone.among(np.flatnonzero(~self.unknowns[place].take(self.true)))

    def among(self, rows: _Chosen) -> "_Scored":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, matrix=self.matrix[rows], true=self.true[rows], weights=weights)

    def of_class(self, name: str) -> tuple[Floats, Mask]:
        place = self.classes.index(name)
        return self.matrix[:, place].astype(np.float64, copy=False), self.holds[place].take(self.true)


def score_subtotals(layout: Layout, batch: Batch) -> tuple[ScoreSummary, dict[tuple[str, str], ScoreSummary]]:
    """The summary of a batch's scores, and one for each value of each slice."""
    models = [_Scored.of(layout, source, batch) for source in layout.sources if source.keeps]
    sliced = {}
    for column in slice_columns(batch.frame):
        codes = batch.frame[column].to_numpy()
        order = codes.argsort(kind="stable")
        values, starts = np.unique(codes[order], return_index=True)
        for value, rows in zip(values.tolist(), np.split(order, starts[1:]), strict=True):
            key = column.removeprefix(SLICE_PREFIX), batch.names_of(column)[value]
            sliced[key] = _of_models(layout, *(model.among(rows) for model in models))
    return _of_models(layout, *models), sliced


def _of_models(layout: Layout, candidate: _Scored, baseline: _Scored | None = None) -> ScoreSummary:
    if baseline is None:
        return _of_model(layout, candidate)
    shared = []
    if layout.pairs_rankings:
        shared = [name for name in candidate.classes if name in baseline.classes]
    pairs = {}
    for name in shared:
        scores, _ = candidate.where_known(name).of_class(name)
        if len(scores):
            pairs[name] = PairedRanking.of(scores, *baseline.where_known(name).of_class(name))
    return replace(_of_model(layout, candidate), baseline=_of_model(layout, baseline), pairs=pairs)


def _of_model(layout: Layout, model: _Scored) -> ScoreSummary:
    keeps = model.source.keeps
    classes = model.classes
    is_lone = bool(model.source.lone_score)
    rankings = {}
    losses = None
    if "ranking" in keeps:
        for name in classes:
            known = model.where_known(name)
            if len(known.true):
                rankings[name] = Ranking.of(*known.of_class(name), known.weights, cells_for(len(classes)))
    if "probabilities" in keeps and is_lone:
        losses = Losses.of_one(*model.of_class(classes[0]), model.weights)
    elif "probabilities" in keeps:
        positive = len(classes) - 1
        if set(layout.outcomes) == set(classes):
            positive = classes.index(layout.outcomes[1])
        true = model.holds.argmax(axis=0).take(model.true)
        losses = Losses.of_all(model.matrix.astype(np.float64), true, positive, model.weights)
    if is_lone:
        return ScoreSummary(rankings, losses, layout.outcomes[0])
    return ScoreSummary(rankings, losses, None)
