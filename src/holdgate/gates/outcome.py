"""The one object that every report is drawn from. Its fields are the keys of report.json."""

import operator
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from holdgate.config.caveats import Caveat
from holdgate.config.protocol import StoredProtocol
from holdgate.config.rules import Limit, Split
from holdgate.errors import Refusal
from holdgate.frozen import frozen
from holdgate.phrases import named
from holdgate.version import __version__

REPORT_FORMATS = (1, 2, 3)
# In the confusion of rows with several labels: the label's absence.
NO_LABEL = ""
# The warning by which a report says that it is about the opened test set.
OPENED = "These rows are the opened test set, so this is no verdict for a release."
EMPTY_SLICE = "(empty)"

Verdict = Literal["PASS", "FAIL", "INCONCLUSIVE"]
GateVerdict = Verdict | Literal["SKIPPED"]
_EXIT_CODES = {None: 0, "PASS": 0, "FAIL": 1, "INCONCLUSIVE": 3}
_URGENCY = ("FAIL", "INCONCLUSIVE", "SKIPPED", "PASS")


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True, defer_build=True)


class Measure(Part):
    """`low` and `high` are each one-sided at the report's confidence."""

    value: float | None
    low: float | None = None
    high: float | None = None


class Change(Measure):
    """`value` is the baseline's. `change` is the candidate's less that, and is what `low` and `high` bound."""

    change: float | None


class ClassScores(Part, extra="allow"):
    """Any other metric of a class stands beside these three, under its name."""

    __pydantic_extra__: dict[str, Measure]
    support: int
    precision: Measure
    recall: Measure
    f1: Measure

    def measures(self) -> dict[str, Measure]:
        return {name: value for name, value in self if isinstance(value, Measure)}

    def of(self, metric: str) -> Measure:
        measure: Measure = getattr(self, metric)
        return measure


class Curve(Part):
    points: list[tuple[float, float]]
    # Where the model's decisions are.
    operating_point: tuple[float, float] | None


class ReliabilityBin(Part):
    stated: float
    observed: float
    share: float


class Curves(Part):
    """By class: recall against the false positive rate, and precision against recall."""

    roc: dict[str, Curve]
    precision_recall: dict[str, Curve]
    reliability: list[ReliabilityBin]


@frozen
class Cell:
    """One entry of the confusion matrix. It is no `Part`, since those take six times as long to make."""

    true: str
    predicted: str
    count: int


class Comparison(Part):
    fixed: int
    broken: int
    metrics: dict[str, Change]
    classes: dict[str, dict[str, Change]] = {}
    # The baseline does not know these, so their rows are left out of the comparison.
    new_classes: list[str] = []


class Scores(Part):
    rows: int
    metrics: dict[str, Measure]
    classes: dict[str, ClassScores]
    baseline: Comparison | None = None


class Slice(Part):
    column: str
    # None for a gap between all of the values.
    value: str | None


class GateResult(Part):
    """For `max_drop`, the value and its bounds are those of the drop, and for `max_gap` those of the gap."""

    metric: str
    class_: str | None = Field(default=None, alias="class")
    slice: Slice | None = None
    limit: Limit
    threshold: float
    value: float | None = None
    low: float | None = None
    high: float | None = None
    rows: int
    verdict: GateVerdict
    reason: str
    # What would settle it: on validation so many more rows, and on test a fresh set with so many in all.
    more_rows: int | None = None
    fresh_rows: int | None = None

    @property
    def subject(self) -> str:
        """What the gate is about, such as `recall of bird in region = north`."""
        of_class = "" if self.class_ is None else f" of {named(self.class_)}"
        if self.slice and self.slice.value is None:
            return f"{self.metric} gap{of_class} by {self.slice.column}"
        subject = self.metric
        if self.limit == "max_drop":
            subject += " drop"
        subject += of_class
        if self.slice:
            subject += f" in {self.slice.column} = {self.slice.value or EMPTY_SLICE}"
        return subject

    @property
    def margin(self) -> float:
        """How far the value is on the right side of its threshold."""
        if self.value is None:
            return 0
        excess = self.value - self.threshold
        return excess if self.limit == "min" else -excess


class WeakSlice(Part):
    """Each condition has a `column`, and a `value` or else `from` and `to`, which may be `of` its length."""

    where: list[dict[str, Any]]
    rows: int
    errors: int
    # The share of the other rows that is wrong, and the lines of params.yaml that would gate it.
    elsewhere: float
    params: str


class Answer(Part):
    text: str
    rows: int


class InputFile(Part):
    name: str
    sha256: str | None
    rows: int
    columns: dict[str, str]
    # The rows that `where` and `ignore` left out, beside those in `rows`.
    left_out: dict[Literal["where", "ignore"], int] = Field(default={}, exclude_if=operator.not_)
    # With several labels a row: the cells that `ignore` left out of the rows that remain.
    unknown_cells: int = Field(default=0, exclude_if=operator.not_)
    # On validation alone: the commonest answers in free text that named no one class. They are rows, and are kept
    # out of report.json, which a release copies to the ledger.
    unanswered: list[Answer] = Field(default=[], exclude=True)


class Written(Part):
    """When the model's file and that of its predictions were last written, in seconds since 1970."""

    model: float
    predictions: float


class Note(Part):
    """An exception, such as a grant or a waiver, as the ledger has it."""

    kind: str
    who: str
    when: str
    reason: str
    looks: int | None = None
    look: str | None = None
    model: str | None = None


class Looks(Part):
    """Where the test set's budget stands. The fields from `look` on are set only on a test report."""

    budget: int
    used: int
    remote: str | None
    # Whether the count is as of this clone's last fetch.
    stale: bool = False
    # Whether it goes on judging releases until one does not pass. Each PASS then adds one to `budget`.
    until_fail: bool = False
    test_set: str | None = None
    look: str | None = None
    number: int | None = None
    replayed: bool = False
    guaranteed: bool = True
    notes: list[Note] = []
    loosened: list[str] = []


class ReleaseFacts(Part):
    """Which release a test report is about. After a replay, that is not the one which made the look."""

    id: str
    name: str
    who: str
    when: str
    commit: str | None
    run: str | None
    # The name of the live release that was its baseline.
    baseline: str | None
    live: bool


class Overruling(Part):
    """Why a PASS releases nothing: the verdict of another look at the same model stands, or its caveats void it."""

    look: str
    # None if that look was cut off.
    verdict: Verdict | None
    rows: int
    # The codes that void a PASS which was recorded with no reason for them.
    caveats: list[str] = []


class Outcome(Scores):
    format: Literal[1, 2, 3] = 3
    verdict: Verdict | None
    reason: str
    split: Split
    confidence: float
    gates: list[GateResult]
    confusion: list[Cell]
    slices: dict[str, dict[str, Scores]]
    curves: Curves | None = None
    # None unless they were searched for.
    weak_slices: list[WeakSlice] | None = None
    warnings: list[str]
    caveats: list[Caveat] = []
    looks: Looks | None = None
    release: ReleaseFacts | None = None
    waiver: Note | None = None
    revoked: Note | None = None
    overruled: Overruling | None = None
    # Whether a seal lets it show only that it did not pass. It then has no metrics, and INCONCLUSIVE reads as FAIL.
    # Under `until_fail` a PASS is withheld too, and has the figures of its `validation` in place of its own.
    withheld: bool = False
    validation: Scores | None = None
    inputs: dict[str, InputFile] = {}
    model_sha256: str | None = None
    gates_sha256: str
    rules: dict[str, Any]
    protocol: StoredProtocol | None = None
    # Of a validation, so that a later copy of the model is not taken for a newer model.
    written: Written | None = None
    imprint: str | None = None
    group_imprint: str | None = None
    commit: str | None = None
    version: str = __version__

    @property
    def passed(self) -> bool:
        return self.verdict == "PASS"

    @property
    def exit_code(self) -> int:
        if self.revoked:
            return Refusal.exit_code
        if self.overruled:
            return _EXIT_CODES[self.overruled.verdict] or Refusal.exit_code
        if self.waiver:
            return 0
        return _EXIT_CODES[self.verdict]

    def gates_by_urgency(self) -> list[GateResult]:
        """The gates, with failures first. The reports ask for this a dozen times, so they are sorted once."""
        gates, in_order = self._sorted_gates
        # `model_copy` may have put other gates in their place.
        if gates is not self.gates:
            return by_urgency(self.gates)
        return list(in_order)

    @cached_property
    def _sorted_gates(self) -> tuple[list[GateResult], list[GateResult]]:
        return self.gates, by_urgency(self.gates)


def by_urgency(gates: list[GateResult]) -> list[GateResult]:
    """Failures first. Within a verdict, gates on all rows, and then those with the least to spare."""
    return sorted(
        gates,
        key=lambda gate: (
            _URGENCY.index(gate.verdict),
            gate.class_ is not None or bool(gate.slice),
            gate.margin,
        ),
    )
