"""A table and the parts that its columns play."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from holdgate.columns.scores import Scores
from holdgate.config.names import column_key
from holdgate.errors import InputError
from holdgate.files.header import is_index
from holdgate.files.table import Table
from holdgate.phrases import listed

Role = Literal["predictions", "labels", "baseline"]


@dataclass(frozen=True)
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

    @cached_property
    def columns(self) -> list[str]:
        scores = self.scores.columns if self.scores else ()
        named = (self.id, self.truth, *self.guesses, *scores, self.group, *self.slices.values())
        return list(dict.fromkeys(column for column in named if column is not None))

    @property
    def side_columns(self) -> list[str]:
        """Those that divide or weigh the rows."""
        return [column for column in (self.group, *self.slices.values()) if column is not None]

    @property
    def free(self) -> list[str]:
        """The columns that play no part yet."""
        used = set(self.columns)
        return [column for column in self.table.head.columns if column not in used and not is_index(column)]

    def parts(self) -> dict[str, str]:
        """The columns that were used, for the report."""
        scores = listed(self.scores.columns, 3) if self.scores else None
        named = {"id": self.id, "truth": self.truth, "prediction": ", ".join(self.guesses), "scores": scores}
        return {part: column for part, column in (named | {"group": self.group}).items() if column}


def usual_column(table: Table, free: Sequence[str], names: Sequence[str], flag: str) -> str | None:
    matches = [column for column in free if column_key(column) in names]
    if len(matches) > 1:
        raise InputError(f"{table.name}: the columns {listed(matches)} could each be {flag}. Name one with {flag}.")
    return matches[0] if matches else None
