"""The ways in which a table's rows are left out. They are plain data, so that a cluster's workers can be sent them."""

from typing import Literal, Protocol

import polars as pl

from holdgate.files.cells import as_ids, as_labels
from holdgate.files.relabelling import Relabelling
from holdgate.frozen import frozen

Option = Literal["where", "ignore"]


class RowFilter(Protocol):
    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it reads. There is at least one."""

    def keeps(self, batch: pl.DataFrame, start: int) -> pl.Series:
        """A mask of the rows to keep. `start` counts the rows of this shard that it was shown before."""


@frozen
class Where:
    """The rows that have each of these values, in its column."""

    columns: tuple[str, ...]
    values: tuple[str, ...]

    def keeps(self, batch: pl.DataFrame, start: int) -> pl.Series:
        mask = pl.repeat(True, batch.height, eager=True)
        for column, value in zip(self.columns, self.values, strict=True):
            cells = as_labels(batch[column]).fill_null("")
            if value.lower() in ("true", "false"):
                mask &= cells.str.to_lowercase() == value.lower()
            else:
                mask &= cells == value
        return mask


@frozen
class KnownLabels:
    """The rows in which any of these columns holds something that is not ignored."""

    columns: tuple[str, ...]
    rules: Relabelling
    classes: tuple[str, ...] = ()

    def keeps(self, batch: pl.DataFrame, start: int) -> pl.Series:
        masks = [self.rules.is_known(batch[column], self.classes) for column in self.columns]
        return pl.select(pl.any_horizontal(masks)).to_series()


@frozen(eq=False)
class WithoutIds:
    """The rows whose ids were not left out of the labels."""

    columns: tuple[str, ...]
    ids: pl.Series

    def keeps(self, batch: pl.DataFrame, start: int) -> pl.Series:
        return ~as_ids(batch[self.columns[0]]).is_in(self.ids.implode()).fill_null(False)


@frozen(eq=False)
class AtPositions:
    """The rows that stand where the labels' rows were kept."""

    columns: tuple[str, ...]
    mask: pl.Series

    def keeps(self, batch: pl.DataFrame, start: int) -> pl.Series:
        return self.mask.slice(start, batch.height)
