"""A table and the parts that its columns play."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import cached_property
from typing import Literal

from holdgate.columns.scores import Scores
from holdgate.config.names import column_key
from holdgate.config.needs import Part
from holdgate.config.segments import Ingredient
from holdgate.errors import InputError
from holdgate.files.free_text import FreeText
from holdgate.files.header import is_index
from holdgate.files.nesting import holds_records, paths_in
from holdgate.files.row_filters import Option
from holdgate.files.table import Table
from holdgate.frozen import frozen
from holdgate.phrases import listed, quoted

Role = Literal["predictions", "labels", "baseline"]


@frozen
class Source:
    """One table, and the columns that are read from it."""

    role: Role
    table: Table
    id: str | None = None
    truth: str | None = None
    # The prediction, then any lower-ranked guesses; or one probability, with a threshold.
    guesses: tuple[str, ...] = ()
    scores: Scores | None = None
    group: str | None = None
    slices: dict[str, str] = field(default_factory=dict)
    # Slices that are made from columns, each with its bins if it has any.
    segments: dict[str, list[Ingredient]] = field(default_factory=dict)
    weight: str | None = None
    # Where its numbers are cut into decisions; with several labels a row, at a threshold for each of `scores`.
    threshold: float | tuple[float, ...] | None = None
    # The positive class's one number, where the decisions are in another column.
    probability: str | None = None
    # The parts of the summary that are made from its numbers.
    keeps: frozenset[Part] = frozenset()
    # Whether its numbers must be probabilities.
    in_unit: bool = False
    multilabel: bool = False
    # A column of 0 and 1 for each true label. `truth` is then the first of them.
    marks: Scores | None = None
    # The true labels that a model's file has of its own, where another file's are used; and their 0/1 columns.
    own_labels: str | None = None
    own_marks: Scores | None = None
    # How many of its rows each option has left out.
    left_out: Mapping[Option, int] = field(default_factory=dict)
    # Where its guesses are read from free text: the table that still has that text, and how it is read.
    answers: tuple[Table, FreeText] | None = None

    @property
    def awaits_threshold(self) -> bool:
        """Under a rule: whether it has scores to cut, and not decisions alone."""
        return isinstance(self.threshold, tuple if self.multilabel else float)

    @property
    def lone_score(self) -> str | None:
        """The column in which one number scores two classes."""
        if self.probability:
            return self.probability
        if self.threshold is not None and self.guesses:
            return self.guesses[0]
        return None

    @cached_property
    def columns(self) -> list[str]:
        """The columns that play a part, each once."""
        scores = self.scores.columns if self.scores else ()
        named = (self.id, self.truth, *self.guesses, *scores, self.probability, *self.side_columns)
        if self.marks:
            named += self.marks.columns
        return list(dict.fromkeys(column for column in named if column is not None))

    @property
    def side_columns(self) -> list[str]:
        """Those that divide or weigh the rows."""
        made_of = (column for parts in self.segments.values() for column, *_ in parts)
        return [column for column in (self.group, *self.slices.values(), self.weight, *made_of) if column is not None]

    @property
    def free(self) -> list[str]:
        """The columns that play no part yet."""
        used = set(self.columns)
        return [column for column in self.table.head.columns if column not in used and not is_index(column)]

    def parts(self) -> dict[str, str]:
        """The columns that were used, for the report."""
        scores = self.probability
        if self.scores:
            scores = listed(self.scores.columns, 3)
        truth = self.truth
        if self.marks:
            truth = listed(self.marks.columns, 3)
        named = {
            "id": self.id,
            "truth": truth,
            "prediction": ", ".join(self.guesses),
            "scores": scores,
            "group": self.group,
            "weight": self.weight,
        }
        return {part: column for part, column in named.items() if column}


def usual_column(table: Table, free: Sequence[str], names: Sequence[str], flag: str) -> str | None:
    """The free column that has one of these names, if any. If several do, `flag` must choose."""
    matches = [column for column in free if column_key(column) in names]
    if len(matches) > 1:
        raise InputError(f"{table.name}: the columns {listed(matches)} could each be {flag}. Name one with {flag}.")
    return matches[0] if matches else None


def refuse_records(source: Source, column: str, flag: str) -> None:
    """Raise if a column that should hold one label a row holds records."""
    cells = source.table.head[column]
    if holds_records(cells):
        raise InputError(
            f"{source.table.name}: {quoted(column)} holds records. Give {flag} the path to the label, one of "
            f"{listed(paths_in(cells.to_frame()), 20)}. For a flag for each of several labels, give --multilabel."
        )
