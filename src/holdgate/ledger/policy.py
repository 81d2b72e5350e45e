"""Whether an attempt at the test set is a new look or a replay, and what it costs. It reads and writes nothing."""

from holdgate.config.protocol import Protocol
from holdgate.frozen import frozen
from holdgate.ledger.accounts import Account, History
from holdgate.ledger.events import Look, PredictionDigests


@frozen
class Attempt:
    """What a release would score, as digests that can be compared with those of earlier looks.

    The candidate's ranking goes as deep as a gate reads. `shown` and the baseline's go as deep as is reported.
    """

    test_set: str
    candidate: PredictionDigests
    shown: str | None
    baseline: PredictionDigests | None
    model: str | None
    protocol: Protocol
    validated: bool
    conditions: str | None = None

    def has_predictions_of(self, look: Look) -> bool:
        """Whether the look scored the same predictions on the same test set."""
        return look.test_set == self.test_set and look.candidate.predictions == self.candidate.predictions

    def has_scores_of(self, look: Look) -> bool:
        """Whether the look gated the same scores on the same test set."""
        scores = self.candidate.scores
        return scores is not None and look.test_set == self.test_set and look.candidate.scores == scores

    def has_conditions_of(self, look: Look) -> bool:
        """Whether the rows have the weights, groups and gated slices that they had, as far as the look tells."""
        return look.conditions in (None, self.conditions)

    def has_baseline_of(self, look: Look) -> bool:
        """Whether the look had the same baseline. Scoring it again with another would be a free look at that one."""
        if self.baseline is None:
            return look.baseline is None
        ranking = None
        if look.is_protocol_whole:
            ranking = self.baseline.ranking
        stored = (look.baseline, look.baseline_ranking, look.baseline_scores)
        return stored == (self.baseline.predictions, ranking, self.baseline.scores)


def earlier_look(history: History, attempt: Attempt) -> Look | None:
    """Find the look that this candidate has had at these labels, if any. A release then replays it."""
    for look in history.of_kind(Look):
        if look.test_set == attempt.test_set and look.candidate == attempt.candidate:
            return look
    return None


def is_free_baseline(history: History, account: Account, attempt: Attempt) -> bool:
    """Whether the baseline can be scored without costing a look.

    Scoring a baseline reveals something about the test set. So only the first look's baseline is free, and any
    candidate that was released on these rows.
    """
    baseline = attempt.baseline
    looks = account.looks
    if baseline is None or not looks:
        return True
    first = looks[0]
    already_scored = [(first.baseline, first.baseline_ranking, first.baseline_scores)]
    for look in looks:
        if history.is_released(look):
            already_scored.append((look.candidate.predictions, look.candidate.ranking, look.candidate.scores))
            already_scored.append((look.candidate.predictions, look.shown, look.candidate.scores))
    for predictions, ranking, scores in already_scored:
        shows_nothing_more = baseline.ranking in (None, ranking) and baseline.scores in (None, scores)
        if predictions == baseline.predictions and shows_nothing_more:
            return True
    return False
