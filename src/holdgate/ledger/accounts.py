"""What the events add up to: budgets, looks used, results and waivers."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import TypeVar, cast

from holdgate.config.budget import UNTIL_FAIL, Budget, looks_sharing_risk
from holdgate.config.caveats import voiding_codes
from holdgate.errors import Refusal
from holdgate.files.seal import fingerprint_of, parse_seal
from holdgate.frozen import frozen
from holdgate.ledger.events import Entry, Event, Grant, Look, Opening, Replay, Revocation, Scored, TestSetAccess, Waiver
from holdgate.phrases import quoted, shortened

E = TypeVar("E", bound=Entry)


@frozen
class Account:
    """One budget of looks, and what has drawn on it. It is named after the test set that opened it."""

    fingerprint: str
    budget: int
    used: int
    accesses: tuple[Look | Opening, ...] = ()
    # Under `until_fail`, while every look has passed. Each PASS then adds a look to the budget.
    is_running: bool = False
    # The keys to the run's hidden reports, which its end has published.
    keys: tuple[str, ...] = ()

    @staticmethod
    def opened(fingerprint: str, budget: Budget) -> "Account":
        """Make the account of a test set that has had no look."""
        return Account(fingerprint, looks_sharing_risk(budget), 0, is_running=budget == UNTIL_FAIL)

    @property
    def sharing_risk(self) -> int:
        """Among how many looks the next one divides the chance of a false PASS."""
        if self.is_running:
            return 1
        return self.budget

    def after(self, event: Look | Opening | Scored | Grant) -> "Account":
        """Give the account once this event has drawn on it, added to it, or ended its run."""
        if isinstance(event, Grant):
            return replace(self, budget=self.budget + event.looks)
        if isinstance(event, Look):
            return replace(self, used=self.used + event.cost, accesses=(*self.accesses, event))
        ended = replace(self, is_running=False)
        if event.key:
            ended = replace(ended, keys=(*self.keys, event.key))
        if isinstance(event, Opening):
            return replace(ended, used=max(self.used, self.budget), accesses=(*self.accesses, event))
        if self.is_running and event.verdict == "PASS":
            return replace(self, budget=self.budget + 1)
        return ended

    @property
    def left(self) -> int:
        return max(0, self.budget - self.used)

    @property
    def looks(self) -> list[Look]:
        return [event for event in self.accesses if isinstance(event, Look)]


@frozen
class BudgetStatus:
    """The budget that a look would draw on, the share of its rows that earlier looks knew, and who else saw some."""

    account: Account
    known: float
    other_projects: list[str]


@frozen
class History:
    """The events of one project. They are indexed when first asked for, so no answer goes through all of them."""

    all_events: list[Event]
    project: str

    @cached_property
    def events(self) -> list[Event]:
        return [event for event in self.all_events if event.project == self.project]

    def projects(self) -> list["History"]:
        """Give the history of every project in the ledger, this one included."""
        return self._projects

    @cached_property
    def _projects(self) -> list["History"]:
        names = dict.fromkeys(event.project for event in self.all_events)
        histories = []
        for name in names:
            if name == self.project:
                histories.append(self)
            else:
                histories.append(History(self.all_events, name))
        return histories

    def of_kind(self, kind: type[E]) -> list[E]:
        """List the project's events of this class or a subclass, the oldest first."""
        # An event's class is a pydantic model, for which `isinstance` is slow.
        kinds = {present for present in self._kinds if issubclass(present, kind)}
        return cast(list[E], [event for event in self.events if type(event) in kinds])

    @cached_property
    def _kinds(self) -> set[type[Event]]:
        return {type(event) for event in self.events}

    @cached_property
    def accounts(self) -> dict[str, Account]:
        """Add up the events into the project's accounts, by the fingerprint of the test set that opened each."""
        accounts: dict[str, Account] = {}
        # The account of each look in a run that has no result yet.
        awaited: dict[str, str] = {}
        for event in self.events:
            if isinstance(event, Look | Opening):
                opened = Account(event.account, event.budget, 0, is_running=event.until_fail)
                accounts[event.account] = accounts.get(event.account, opened).after(event)
                if event.until_fail:
                    awaited[event.id] = event.account
            elif isinstance(event, Scored) and event.look in awaited:
                name = awaited.pop(event.look)
                accounts[name] = accounts[name].after(event)
            elif isinstance(event, Grant) and event.account in accounts:
                accounts[event.account] = accounts[event.account].after(event)
        return accounts

    def account_of(self, test_set: str) -> Account | None:
        """Find the account that this very test set has drawn on, if it was ever seen."""
        for access in self.of_kind(TestSetAccess):
            if access.test_set == test_set:
                return self.accounts[access.account]
        return None

    def result_of(self, look: Look) -> Scored | None:
        return next(iter(self._about(look, Scored)), None)

    def waiver_of(self, look: Look) -> Waiver | None:
        return next(iter(self.waivers_of(look)), None)

    def waivers_of(self, look: Look) -> list[Waiver]:
        return self._about(look, Waiver)

    def replays_of(self, look: Look) -> list[Replay]:
        return self._about(look, Replay)

    def _about(self, look: Look, kind: type[E]) -> list[E]:
        return cast(list[E], list(self._by_look.get((look.id, kind), ())))

    @cached_property
    def _by_look(self) -> dict[tuple[str, type[Entry]], list[Event]]:
        index: dict[tuple[str, type[Entry]], list[Event]] = defaultdict(list)
        for event in self.events:
            if isinstance(event, Scored | Replay | Waiver):
                index[event.look, type(event)].append(event)
        return index

    def models_of(self, look: Look) -> set[str | None]:
        """Give the hashes of the look's model, and of those that replays have tied to it."""
        return {look.model, *(replay.model for replay in self.replays_of(look))}

    def looks_at(self, model: str) -> list[Look]:
        """List the looks to which the model with this hash is tied."""
        return list(self._by_model.get(model, ()))

    @cached_property
    def _by_model(self) -> dict[str | None, list[Look]]:
        index = defaultdict(list)
        for look in self.of_kind(Look):
            for model in self.models_of(look):
                index[model].append(look)
        return index

    def names_of(self, look: Look) -> list[str]:
        """List the names under which the look was released."""
        names = [look.name, *(replay.name for replay in self.replays_of(look))]
        return list(dict.fromkeys(filter(None, names)))

    def revocation_of(self, model: str | None) -> Revocation | None:
        """Find the event that revoked this model. One in any project counts, since the bytes are the same."""
        return self._revocations.get(model)

    @cached_property
    def _revocations(self) -> dict[str | None, Revocation]:
        """The first revocation of each model."""
        return {event.model: event for event in reversed(self.all_events) if isinstance(event, Revocation)}

    def refuse_revoked(self, model: str | None) -> None:
        revocation = self.revocation_of(model)
        if revocation:
            raise Refusal(f"This model {why_revoked(revocation)}")

    def is_released(self, look: Look) -> bool:
        """Whether the look has a PASS that stands, or any verdict with a waiver."""
        result = self.result_of(look)
        if result is None:
            return False
        if result.verdict == "PASS" and not voiding_codes(look.caveats):
            return True
        return self.waiver_of(look) is not None


def why_revoked(revocation: Revocation) -> str:
    """Say who revoked a model, when and why, in words that follow "This model"."""
    return (
        f"(sha256 {revocation.model[:12]}) was revoked by {shortened(revocation.author)} on "
        f"{revocation.when[:10]}: {shortened(revocation.reason, 500)}. That is for good; release another."
    )


def within_seal(history: History, account: Account, seal_text: str) -> Account:
    """Limit the account to the looks that the seal and its key's grants allow, whatever else has added to it."""
    seal = parse_seal(seal_text)
    fingerprint = fingerprint_of(seal_text)
    left = looks_sharing_risk(seal.budget)
    for event in history.all_events:
        if isinstance(event, Grant) and seal.event_key in event.signatures:
            left += event.looks
        if not isinstance(event, TestSetAccess) or event.test_set != fingerprint:
            continue
        if event.project != history.project:
            raise Refusal(
                f"This sealed test set has one budget, which is in the project {quoted(event.project)}. Work in "
                "that project's folder, or name it as ledger.project."
            )
        if not isinstance(event, Look):
            # Opening the labels uses up the budget.
            left = 0
            continue
        left -= event.cost
        if seal.budget == UNTIL_FAIL:
            result = history.result_of(event)
            if result and result.hidden:
                # A PASS in a run, whose report is hidden, gives its look back.
                left += 1
    return replace(account, used=max(account.used, account.budget - left))
