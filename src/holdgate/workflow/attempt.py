"""A candidate's attempt at the test set, and what the ledger makes of it: a look, a replay or a refusal."""

from dataclasses import dataclass

from holdgate.config.params import Rules
from holdgate.errors import Refusal
from holdgate.ledger.accounts import History
from holdgate.ledger.branch import Addition, Snapshot
from holdgate.ledger.events import Candidate, Look, Replay, Sighting
from holdgate.ledger.overlap import Standing, TestSet, known_share, standing
from holdgate.phrases import listed
from holdgate.workflow.project import Ledger


@dataclass(frozen=True)
class Attempt:
    ledger: Ledger
    test_set: TestSet
    candidate: Candidate
    baseline: str | None
    model: str | None
    rules: Rules
    validated: bool

    def earlier_look(self, snapshot: Snapshot) -> Look | None:
        """The look that this candidate has had at these labels, if any."""
        looks = [
            look
            for look in self.ledger.history(snapshot).of_kind(Look)
            if (look.test_set, look.candidate.predictions) == (self.test_set.fingerprint, self.candidate.predictions)
        ]
        if looks and looks[0].gates != self.rules.digest():
            raise Refusal(
                f"These predictions had their look at this test set on {looks[0].when[:10]}, under other gates, "
                "costs or evidence. A candidate's gates are fixed by its look, so put them back as they were: "
                f"{_compact(looks[0].rules)}. To ship it although it missed them, run "
                '`holdgate ledger waive --reason "..."`.'
            )
        return next((look for look in looks if look.candidate == self.candidate), None)

    def addition(self, snapshot: Snapshot) -> Addition:
        """What must be recorded before this attempt may be answered."""
        history = self.ledger.history(snapshot)
        if (look := self.earlier_look(snapshot)) is None:
            return self._new_look(snapshot, history)
        if history.result_of(look) is None and look.baseline != self.baseline:
            raise Refusal(f"Look {look.id[:8]} was cut off, and can resume only with the baseline that it began with.")
        if self.model is None or self.model in history.models_of(look):
            return Addition()
        if look.validated and not self.validated:
            raise Refusal(
                "These predictions have had their look, but from a model with other bytes. Give --validation with "
                "this model's report, as that look did, to tie it to the result."
            )
        return Addition([self.ledger.event(Replay, look=look.id, model=self.model)])

    def _new_look(self, snapshot: Snapshot, history: History) -> Addition:
        place = standing(snapshot, history, self.test_set, self.ledger.budget)
        cost = 1 if history.is_free_baseline(place.account, self.baseline) else 2
        if cost > place.account.left:
            raise Refusal(self._no_budget(history, place, cost))
        look = self.ledger.event(
            Look,
            **self.test_set.sighting(place.account),
            candidate=self.candidate,
            model=self.model,
            rules=self.rules.stated(),
            gates=self.rules.digest(),
            validated=self.validated,
            baseline=self.baseline,
            cost=cost,
            warnings=self._caveats(snapshot, history, place),
        )
        return Addition([look], self.test_set.files)

    def _no_budget(self, history: History, place: Standing, cost: int) -> str:
        account = place.account
        latest = account.sightings[-1]
        lines = [
            f"The test set has no look left for this candidate: {account.used:,} of {account.budget:,} used, the last "
            f"by {latest.name} on {latest.when[:10]}. Nothing was scored."
        ]
        if cost > 1:
            lines.append(
                "It needs 2 looks, since its baseline is neither that of the first look nor a candidate released "
                "on these rows. With `baseline: none` it needs 1."
            )
        if not history.account_of(self.test_set.fingerprint):
            lines.append(
                f"The test set has changed, but {place.known:.0%} of its rows were known at an earlier look, so it "
                "shares that budget."
            )
        if self.ledger.budget > account.budget:
            lines.append("The budget was fixed by the first look; ledger.budget in params.yaml does not raise it.")
        which = f" --test-set {account.fingerprint[:8]}" if len(history.accounts) > 1 else ""
        lines += [
            "Ways forward:",
            "- Keep tuning on validation, and bring a test set of which at least half is new. It has its own budget.",
            f'- Allow more, on the record: holdgate ledger grant {cost - account.left}{which} --reason "..."',
        ]
        if account.looks and (result := history.result_of(last := account.looks[-1])):
            waive = (
                ""
                if history.is_released(last)
                else f' despite its {result.verdict}: holdgate ledger waive --reason "..."'
            )
            lines.append(f"- Ship the candidate that had the last look{waive}")
        return "\n".join(lines)

    def _caveats(self, snapshot: Snapshot, history: History, place: Standing) -> list[str]:
        others = [e for e in history.all_events if isinstance(e, Sighting) and e.project != history.project]
        overlapping = sorted(
            {one.project for one in others if known_share(snapshot, self.test_set, [one], only_test=True)}
        )
        caveats = {
            "This look is not guaranteed: the test set had been seen before it, so the candidate may have been "
            "chosen with that knowledge, which no bound allows for.": place.account.sightings,
            f"The test set changed since an earlier look, which knew {place.known:.0%} of its rows.": (
                place.known and not history.account_of(self.test_set.fingerprint)
            ),
            f"The test set overlaps that of another project in this repository: {listed(overlapping)}.": overlapping,
            "No --validation report was given: nothing shows that this model passed validation, or that it made "
            "these predictions.": not self.validated,
            "No --model was given, so `holdgate verify` cannot tie a file to this verdict.": not self.model,
            "The labels have no ids, so only an identical label file is known as the same test set.": (
                not self.test_set.hashes
            ),
            "The ledger is in this clone only, so looks made in other clones and in CI are not counted. "
            "Set ledger.remote to share it.": not self.ledger.branch.remote,
        }
        return [caveat for caveat, applies in caveats.items() if applies]


def _compact(rules: object) -> str:
    return str(rules).replace("'", "")
