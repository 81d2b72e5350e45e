"""The lines of events.jsonl. docs/reports.md describes the format."""

import operator
import uuid
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from holdgate.config.caveats import Caveat
from holdgate.config.protocol import StoredProtocol
from holdgate.errors import Refusal
from holdgate.frozen import frozen
from holdgate.ledger.upgrades import upgraded_look, upgraded_replay

# A digest that most looks lack, and that is then left out.
_Optional = Annotated[str | None, Field(exclude_if=lambda digest: digest is None)]


@frozen
class PredictionDigests:
    """A model, known by what it predicts. `ranking` covers its lower guesses, to some depth."""

    predictions: str
    ranking: str | None = None
    # Only where a gate reads them.
    scores: _Optional = None


class Entry(BaseModel):
    """The fields that every event has."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    # The format that it was written in. An earlier one is upgraded when it is read.
    format: Literal[1, 2, 3] = 3
    # Without it, clones that race would make identical commits, and all of them would win.
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    when: str = Field(default_factory=lambda: datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
    who: str
    commit: str | None
    project: str
    # By public key. An event about a sealed test set counts only with that of its seal.
    signatures: dict[str, str] = Field(default_factory=dict, exclude_if=lambda signatures: not signatures)

    @property
    def author(self) -> str:
        """`who` without the e-mail address."""
        return self.who.partition(" <")[0]


class TestSetAccess(Entry):
    """An event that shows a test set. `account` is the test set whose budget it draws on."""

    test_set: str
    account: str
    budget: int
    rows: int
    sequence: str
    # The files that hold samples of row hashes: first of the test set, then of all splits.
    samples: dict[str, list[str]]
    # The text of seal.json, if the test set is sealed.
    seal: _Optional = None
    # Whether it came in a run of looks that lasts until one does not pass.
    until_fail: bool = Field(default=False, exclude_if=operator.not_)


class Look(TestSetAccess):
    """A candidate is about to be scored on a test set. This is recorded before any score exists."""

    kind: Literal["look"] = "look"
    candidate: PredictionDigests
    model: str | None
    # The SHA-256 of its gates, costs and evidence.
    gates: str
    protocol: StoredProtocol
    # False where the look was recorded without its threshold, classes and group.
    is_protocol_whole: bool = Field(default=True, exclude_if=bool)
    validated: bool
    baseline: str | None
    cost: int
    caveats: list[Caveat]
    # The rankings of the candidate and of the baseline, as deep as the report shows them.
    shown: str | None = None
    baseline_ranking: str | None = None
    baseline_scores: _Optional = None
    # A digest of the rows' weights, groups and gated slices, if there are any.
    conditions: _Optional = None
    # What the team calls this release, the address of the CI run that made it, and the file of what stood behind it.
    name: _Optional = None
    run: _Optional = None
    evidence: _Optional = None
    # The file that tells how its predictions are made, and that of all of its ids where `samples` has only some.
    recipe: _Optional = None
    all_ids: _Optional = None

    _upgraded = model_validator(mode="before")(upgraded_look)


class Opening(TestSetAccess):
    """A test set's labels were opened for reading, which uses up its budget."""

    kind: Literal["open"] = "open"
    reason: str
    # Where it ends a run: the key to the reports that were hidden.
    key: _Optional = None


class Scored(Entry):
    """The verdict of a look, and the files that hold its report."""

    kind: Literal["result"] = "result"
    look: str
    verdict: str
    report: str
    # The file that holds the whole report under age, where `report` shows only that it did not pass.
    withheld: _Optional = None
    # In a run, a PASS has the file that holds its whole report, and any other verdict the key to all such files.
    hidden: _Optional = None
    key: _Optional = None


class Replay(Entry):
    """Other model bytes, or another name, were tied to a look that made the same predictions."""

    kind: Literal["replay"] = "replay"
    look: str
    model: str
    caveats: list[Caveat] = Field(default_factory=list)
    name: _Optional = None
    run: _Optional = None
    recipe: _Optional = None

    _upgraded = model_validator(mode="before")(upgraded_replay)


class Promotion(Entry):
    """A release went live."""

    kind: Literal["promote"] = "promote"
    # The id of the look or replay that made the release.
    release: str


class Grant(Entry):
    """A test set's budget was raised."""

    kind: Literal["grant"] = "grant"
    account: str
    looks: int
    reason: str


class Waiver(Entry):
    """A look's candidate may ship without a PASS."""

    kind: Literal["waive"] = "waive"
    look: str
    reason: str


class Restoration(Entry):
    """Events were put back after the branch was rewound or deleted."""

    kind: Literal["restore"] = "restore"
    reason: str


class Revocation(Entry):
    """A model was withdrawn for good."""

    kind: Literal["revoke"] = "revoke"
    model: str
    reason: str


# The exceptions to the discipline, each of which has a reason.
Reasoned = Opening | Grant | Waiver | Restoration | Revocation
Event = Look | Scored | Replay | Promotion | Reasoned
_EVENT: TypeAdapter[Event] = TypeAdapter(
    Annotated[Event, Field(discriminator="kind")], config=ConfigDict(defer_build=True)
)


def parsed(line: bytes) -> Event:
    """Read a line as an event of today's format, or refuse it."""
    try:
        return _EVENT.validate_json(line)
    except ValidationError as error:
        raise Refusal(
            "The ledger holds an event that this Holdgate cannot read, so the looks cannot be counted. "
            "Upgrade Holdgate; if that does not help, revert the edit to events.jsonl on the ledger's branch."
        ) from error
