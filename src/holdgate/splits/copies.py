"""Which rows of one split are copies, or near copies, of rows in another."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from holdgate.files.cells import as_text
from holdgate.files.images import IMAGE, IMAGE_PATH, NEEDS_PILLOW, has_pillow
from holdgate.frozen import frozen
from holdgate.phrases import counted, printable, quoted, shortened
from holdgate.rows.hashing import Hashes
from holdgate.splits.compared import choose_compared, image_path_column, sample_of, text_columns
from holdgate.splits.dataset import Dataset, content_of
from holdgate.splits.near_images import Images, hash_image_files, hash_images, match_images
from holdgate.splits.near_texts import NO_MATCH, Rows, Texts, first_places, match_texts, sketch


@frozen
class Prints:
    """A split, with what its rows are known again by."""

    rows: Dataset
    compared: list[str]
    content: Hashes | None
    likeness: Texts | Images | None

    def copies_in(self, other: "Prints") -> Rows:
        """For each row, the first row of `other` that is equal to it, or NO_MATCH."""
        if self.content is None or other.content is None:
            return np.full(self.rows.frame.height, NO_MATCH)
        return first_places(self.content, other.content)

    def near_copies_in(self, other: "Prints") -> Rows:
        """For each row, a row of `other` that it is a near copy of, or NO_MATCH."""
        if isinstance(self.likeness, Texts) and isinstance(other.likeness, Texts):
            return match_texts(self.likeness, other.likeness)
        if isinstance(self.likeness, Images) and isinstance(other.likeness, Images):
            return match_images(self.likeness, other.likeness)
        return np.full(self.rows.frame.height, NO_MATCH)

    def glimpse(self, row: int) -> str:
        """Quote the start of a row, or name its image."""
        if self.rows.has_images:
            return shortened(_image_names(self.rows)[row], 200)
        quoted_row = self.rows.frame.select(self.compared[:8]).gather(np.array([row]))
        cells = [as_text(column).item() or "" for column in quoted_row]
        return shortened(" ".join(", ".join(cells).split()))


def take_prints(
    sets: Sequence[Dataset], stated: Sequence[str], folders: Sequence[Path]
) -> tuple[list[Prints], list[str]]:
    """Hash the rows of each split, and give any warnings. A path to an image starts from one of `folders`."""
    warnings = []
    images = []
    column = IMAGE if all(rows.has_images for rows in sets) else image_path_column(sets)
    if column == IMAGE and sets[0].has_images:
        images = [hash_images(rows.frame[IMAGE], _image_names(rows)) for rows in sets]
    elif column:
        images = [hash_image_files(rows.frame[column], folders) for rows in sets]
        warnings = _path_warnings(column, images)
    if not any(found.ids.count() for found in images):
        column = None

    compared = choose_compared(sets, stated, column)
    if column and column == sets[0].columns.id and not stated:
        compared = [column, *compared]
    if column and column in compared:
        return [_image_prints(*pair, column, compared) for pair in zip(sets, images, strict=True)], warnings
    texts = []
    if compared:
        texts = text_columns(sample_of(sets[0].frame.select(compared)))
    return [_table_prints(rows, compared, texts) for rows in sets], warnings


def decontaminate(prints: Sequence[Prints]) -> tuple[list[Dataset], list[str]]:
    """The splits without the rows that have a copy, a near copy or their group in a later one, and how many."""
    dropped = [np.zeros(one.rows.frame.height, np.bool_) for one in prints]
    for (place, earlier), (_, later) in combinations(enumerate(prints), 2):
        dropped[place] |= (earlier.copies_in(later) != NO_MATCH) | (earlier.near_copies_in(later) != NO_MATCH)
        dropped[place] |= earlier.rows.has_group_in(later.rows)
        # A pair may be found from one side alone, and the audit looks from this one.
        partners = later.near_copies_in(earlier)
        dropped[place][partners[partners != NO_MATCH]] = True
    kept = []
    notes = []
    for split, is_dropped in zip(prints[:-1], dropped, strict=False):
        kept.append(split.rows.only(~is_dropped) if is_dropped.any() else split.rows)
        notes.append(
            f"split.decontaminate dropped {counted(int(is_dropped.sum()), 'row')} from {split.rows.name}, for a copy, "
            "a near copy or a group in a later split."
        )
    return [*kept, prints[-1].rows], notes


def _table_prints(rows: Dataset, compared: list[str], texts: list[str]) -> Prints:
    if set(compared) == set(rows.features):
        content = rows.content
    elif compared:
        content = content_of(rows.frame.select(compared))
    else:
        content = None
    if not texts:
        return Prints(rows, compared, content, None)
    return Prints(rows, compared, content, sketch(map(_joined, rows.frame.select(texts).batches())))


def _joined(texts: pl.DataFrame) -> pl.Series:
    return pl.select(pl.concat_str([as_text(column) for column in texts], ignore_nulls=True)).to_series()


def _image_prints(rows: Dataset, images: Images, column: str, compared: list[str]) -> Prints:
    ids = images.ids
    if ids.has_nulls():
        # An image whose file is not here is known by its path.
        ids = ids.fill_null(as_text(rows.frame[column]))
    frame = rows.frame.select(compared).with_columns([ids.alias(column)])
    return Prints(rows, compared, content_of(frame), images)


def _image_names(rows: Dataset) -> pl.Series:
    """Name each image by its path, or else its id, or else its row."""
    for column in (IMAGE_PATH, rows.columns.id):
        names = rows.part(column)
        if names is not None:
            return names
    return f"{rows.name}, row " + pl.int_range(1, rows.frame.height + 1, eager=True).cast(pl.String)


def _path_warnings(column: str, images: Sequence[Images]) -> list[str]:
    absent = sum(one.ids.null_count() for one in images)
    warnings = [
        f"{quoted(column)} holds paths of images. A model may read the class from a path, and neither ids nor DVC "
        "follow the files. Name their folder with --images (data.images in a project)."
    ]
    if absent:
        warnings.append(f"{counted(absent, 'image')} in {printable(column)} could not be found to be compared.")
    if not has_pillow():
        warnings.append(f"Only the bytes of images were compared. {NEEDS_PILLOW}")
    return warnings
