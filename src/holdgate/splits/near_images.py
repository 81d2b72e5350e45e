"""Copies of images: the same bytes, or the same picture resized, flipped, turned or saved again."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.errors import InputError
from holdgate.files.image_pointers import with_images_loaded
from holdgate.files.images import (
    IMAGE,
    MAX_BYTES,
    ORIENTATIONS,
    VisualHash,
    batches_on_all_cores,
    image_id,
    on_all_cores,
    visual_hash,
)
from holdgate.frozen import frozen
from holdgate.splits.hash_index import Search, nearby
from holdgate.splits.near_texts import NO_MATCH, Rows

# Neighbouring frequencies are alike in many photos, so each key takes its bits from all over the hash.
ANY_BITS = Search([range(key, 256, 11) for key in range(11)], within_a_key=2, within=32)
# A turned JPEG is rounded in other places than its original, which can change most faint bits of a smooth picture.
# So a turned one is also known by the clear bits, and is looked up by the 8 by 8 lowest frequencies.
_LOWEST = [16 * row + column for row in range(8) for column in range(8)]
CLEAR_BITS = Search([_LOWEST[key::3] for key in range(3)], within_a_key=1, within=2)

_Print = tuple[str | None, VisualHash | None]


@frozen
class Images:
    """The hash of each row's bytes, null if its file is not here; and the visual hashes of the rows that have them."""

    ids: pl.Series
    hashed_rows: Rows
    hashes: NDArray[np.uint64]
    clear: NDArray[np.uint64]


def hash_images(images: pl.Series, names: pl.Series) -> Images:
    """Hash images, or those that these pointers lead to. Only one batch of them is in memory at a time."""

    def work(row: tuple[bytes | None, str]) -> _Print:
        content = row[0] or b""
        return image_id(content), visual_hash(content, row[1])

    rows = pl.DataFrame({IMAGE: images, "name": names})
    batches = (batch.iter_rows() for batch in with_images_loaded([rows]))
    return _gathered(batches_on_all_cores(work, batches, rows.height, "Hashing"))


def hash_image_files(paths: pl.Series, folders: Sequence[Path]) -> Images:
    """For a table of paths, each from one of `folders`. A file that cannot be decoded still has its bytes."""

    def work(row: int) -> _Print:
        for file in (folder / (paths[row] or "") for folder in folders):
            with suppress(OSError):
                if file.is_file() and file.stat().st_size <= MAX_BYTES:
                    content = file.read_bytes()
                    with suppress(InputError):
                        return image_id(content), visual_hash(content, str(file))
                    return image_id(content), None
        return None, None

    return _gathered([on_all_cores(work, len(paths), "Hashing")])


def match_images(rows: Images, among: Images) -> Rows:
    """Give for each row a row of `among` that it is a near copy of, however flipped or turned, or NO_MATCH."""
    upright = among.hashes[:, 0]
    by_any = nearby(rows.hashes.reshape(-1, 4), upright, ANY_BITS)
    by_clear = nearby(rows.hashes[:, 1:].reshape(-1, 4), upright, CLEAR_BITS, among.clear)
    places = np.hstack([by_any.reshape(-1, ORIENTATIONS), by_clear.reshape(-1, ORIENTATIONS - 1)])
    matched, ways = np.nonzero(places != NO_MATCH)
    matched, first = np.unique(matched, return_index=True)
    found = np.full(len(rows.ids), NO_MATCH)
    found[rows.hashed_rows[matched]] = among.hashed_rows[places[matched, ways[first]]]
    return found


def _gathered(batches: Iterable[Sequence[_Print]]) -> Images:
    """Pack each batch's hashes into arrays, which take a fraction of the memory."""
    ids: list[str | None] = []
    hashed_rows = []
    bits = bytearray()
    clear = bytearray()
    for batch in batches:
        for name, visual in batch:
            if visual is not None:
                hashed_rows.append(len(ids))
                bits += visual.bits.tobytes()
                clear += visual.clear.tobytes()
            ids.append(name)
    return Images(
        pl.Series(ids, dtype=pl.String),
        np.array(hashed_rows, np.int64),
        np.frombuffer(bits, np.uint64).reshape(-1, ORIENTATIONS, 4),
        np.frombuffer(clear, np.uint64).reshape(-1, 4),
    )
