"""Several labels in one cell, however they are written, as the one name of that set."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.config.label_sets import label_set
from holdgate.errors import InputError
from holdgate.files.cells import as_labels, as_lists, as_matrix, as_numbers, as_text, is_list

# Stands before and between the items of a real list, whose labels may hold any separator.
_ITEM = "\x1f"
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*" """.strip())
_SEPARATORS = re.compile("[|;,]")


def as_label_sets(values: pl.Series, classes: tuple[str, ...] = ()) -> pl.Series:
    """From lists, or text such as `a|b` or `['a', 'b']`. Empty text has no labels, and a missing list is null."""
    if isinstance(values.dtype, pl.List | pl.Array):
        items = as_lists(values)
        text = _ITEM + items.list.eval(pl.element().cast(pl.String)).list.join(_ITEM, ignore_nulls=False)
    else:
        text = as_text(values).fill_null("")
    cells, declared = text.unique().drop_nulls(), frozenset(classes)
    written = [_items(cell.strip(" \t"), declared) for cell in cells]
    spellings = list({item for items in written for item in items})
    names = dict(zip(spellings, as_labels(pl.Series(spellings, dtype=pl.String), classes), strict=True))
    sets = pl.Series([label_set(filter(None, map(names.get, items))) for items in written], dtype=pl.String)
    return text.replace_strict(cells, sets, default=None, return_dtype=pl.String).alias(values.name)


def _items(cell: str, declared: frozenset[str]) -> list[str]:
    if cell.startswith(_ITEM):
        return cell.split(_ITEM)
    if cell in declared:
        return [cell]
    if cell == "set()":
        return []
    if cell[:1] + cell[-1:] in ("[]", "()", "{}"):
        with suppress(ValueError, TypeError, RecursionError):
            return [str(item) for item in json.loads(cell)]
        cell = cell[1:-1].strip()
        # As Python writes a list, and NumPy one without commas.
        if cell[:1] in ("'", '"') and not _QUOTED.sub("", cell).strip(", \n"):
            with suppress(SyntaxError):
                return [ast.literal_eval(item) for item in _QUOTED.findall(cell)]
    parts = [part.strip() for part in _SEPARATORS.split(cell)]
    words = cell.split()
    is_spaced = len(parts) == 1 and all(word in declared or word.isdigit() for word in words)
    return words if is_spaced else parts


def multi_hot_width(sample: pl.Series) -> int | None:
    """How many places the lists have, if each is as long as the others and holds only 0 and 1."""
    if not is_list(sample):
        return None
    lists = as_lists(sample).drop_nulls()
    widths = lists.list.len().unique()
    is_marks = lists.explode().cast(pl.Float64).is_in([0.0, 1.0]).all()
    return int(widths[0]) if is_marks and len(widths) == 1 and widths[0] > 1 else None


def from_multi_hot(values: pl.Series, classes: tuple[str, ...]) -> pl.Series:
    matrix = as_matrix(values.to_frame(), [values.name], len(classes), False)
    if not np.isin(matrix, (0, 1)).all():
        raise InputError(f"its lists must each have a 0 or a 1 for each of {len(classes):,} labels. Correct them.")
    return sets_of_marks(matrix == 1, classes).alias(values.name)


def as_marks(values: pl.Series) -> pl.Series:
    """Numbers, with 1 and 0 for true and false."""
    if values.dtype.is_numeric():
        return as_numbers(values)
    words = as_text(values).str.strip_chars().str.to_lowercase()
    return as_numbers(words.replace({"true": "1", "false": "0"}), decimal_comma=True)


def sets_of_marks(marks: NDArray[np.bool_], classes: Sequence[str]) -> pl.Series:
    """From rows by labels."""
    packed = np.packbits(marks, axis=1)
    packed = np.ascontiguousarray(np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]))
    keys = packed.view(np.uint64 if packed.shape[1] == 8 else f"V{packed.shape[1]}").ravel()
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    names = [label_set(classes[place] for place in np.flatnonzero(row).tolist()) for row in marks[first]]
    return pl.Series(names, dtype=pl.String).gather(places)
