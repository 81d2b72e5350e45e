"""What the metrics that were asked for need of a model's output, beyond its decisions."""

from typing import Literal

from holdgate.frozen import frozen

# A part of the summary: confusion counts, the order of the scores, or the scores as probabilities.
Part = Literal["counts", "ranking", "probabilities"]


@frozen
class Needs:
    """The parts of a summary that must be made."""

    # Of the candidate's scores.
    ours: frozenset[Part] = frozenset()
    # Of the baseline's scores.
    theirs: frozenset[Part] = frozenset()
    # Whether a verdict can turn on the decisions, so that a threshold must not be assumed.
    decisions: bool = True
