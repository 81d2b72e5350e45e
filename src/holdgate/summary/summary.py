"""All that is known of a set of rows once they are gone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from holdgate.summary.confusion import Counts


@dataclass(frozen=True)
class Summary:
    """Summaries of any division of the rows add up to that of the whole."""

    counts: Counts
    # For each slice column, the same rows counted by its values too.
    sliced: Mapping[str, Counts] = field(default_factory=dict)
    tied_rows: int = 0

    @property
    def size(self) -> int:
        return sum(len(counts.count) for counts in (self.counts, *self.sliced.values()))

    @staticmethod
    def total(parts: Sequence["Summary"]) -> "Summary":
        return Summary(
            Counts.total([part.counts for part in parts]),
            {column: Counts.total([part.sliced[column] for part in parts]) for column in parts[0].sliced},
            sum(part.tied_rows for part in parts),
        )

    def arranged(self, classes: tuple[str, ...], declared: int) -> "Summary":
        """With the classes in this order, so that nothing depends on how the rows arrived."""
        sliced = {column: counts.arranged(classes, declared) for column, counts in self.sliced.items()}
        return Summary(self.counts.arranged(classes, declared), sliced, self.tied_rows)
