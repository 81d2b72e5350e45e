"""Slices that are made from columns: bands of a number, or the combinations of several columns."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from holdgate.config.fields import Section, Several


class Segment(Section):
    column: str | None = None
    # Each edge belongs to the band above it.
    bins: Annotated[Several[float], Field(max_length=1_000)] = ()
    # Whether the bins are of the text's length in characters.
    length: bool = False
    columns: Several[str] = ()

    @model_validator(mode="after")
    def _be_bands_or_combinations(self) -> Self:
        if (bool(self.column), bool(self.bins), min(2, len(self.columns))) not in ((True, True, 0), (False, False, 2)):
            raise ValueError("needs either `column` and `bins`, or two or more `columns`")
        if self.length and not self.bins:
            raise ValueError("has `length`, which is what `bins` divide. Give it `column` and `bins`")
        if any(low >= high for low, high in pairwise(self.bins)):
            raise ValueError("has bins that do not rise. Put them in order, each once")
        return self


class Ingredient(NamedTuple):
    column: str
    bins: tuple[float, ...] = ()
    length: bool = False


def band_names(bins: tuple[float, ...]) -> list[str]:
    edges = [repr(edge).removesuffix(".0") for edge in bins]
    return [f"under {edges[0]}", *(f"{low} to under {high}" for low, high in pairwise(edges)), f"{edges[-1]} and over"]


def ingredients(segments: Mapping[str, Segment], name: str) -> list[Ingredient]:
    """The columns behind a slice, each with its bins if it has any."""
    if (segment := segments.get(name)) is None:
        return [Ingredient(name)]
    if segment.column:
        return [Ingredient(segment.column, segment.bins, segment.length)]
    return [found for part in segment.columns for found in ingredients(segments, part)]


def _not_nested(segments: dict[str, Segment]) -> dict[str, Segment]:
    for name, segment in segments.items():
        if nested := [part for part in segment.columns if part in segments and segments[part].columns]:
            raise ValueError(f"{name} combines {nested[0]}, which is a combination itself. List its columns instead")
    return segments


Segments = Annotated[dict[str, Segment], AfterValidator(_not_nested)]
