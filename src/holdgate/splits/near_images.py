"""Copies of images: the same bytes, or the same picture resized or saved again."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.errors import InputError
from holdgate.files.images import MAX_BYTES, image_id, on_all_cores, visual_hash
from holdgate.splits.near_texts import NO_MATCH, Rows

_WITHIN_BITS = 32
_BLOCK = 2_048

_Print = tuple[str | None, NDArray[np.uint64] | None]


@dataclass(frozen=True)
class Images:
    """The hash of each row's bytes, null if its file is not here; and the visual hashes of the rows that have one."""

    ids: pl.Series
    hashed_rows: Rows
    hashes: NDArray[np.uint64]


def hash_images(contents: pl.Series, names: pl.Series) -> Images:
    def work(row: int) -> _Print:
        return image_id(content := contents[row] or b""), visual_hash(content, names[row])

    return _gathered(on_all_cores(work, len(contents), "Hashing"))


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

    return _gathered(on_all_cores(work, len(paths), "Hashing"))


def match_images(rows: Images, among: Images) -> Rows:
    """For each row, a row of `among` that it is a near copy of, or NO_MATCH. Every pair is compared."""
    found = np.full(len(rows.ids), NO_MATCH)
    for start in range(0, len(among.hashes), _BLOCK):
        theirs = _signs(among.hashes[start : start + _BLOCK])
        waiting = np.flatnonzero(found[rows.hashed_rows] == NO_MATCH)
        for part in np.split(waiting, range(_BLOCK, len(waiting), _BLOCK)):
            # Each bit that differs takes 2 from the product, which runs on all cores.
            products = _signs(rows.hashes[part]) @ theirs.T
            is_near = products.max(axis=1) >= theirs.shape[1] - 2 * _WITHIN_BITS
            found[rows.hashed_rows[part[is_near]]] = among.hashed_rows[start + products[is_near].argmax(axis=1)]
    return found


def _signs(hashes: NDArray[np.uint64]) -> NDArray[np.float32]:
    return np.unpackbits(hashes.view(np.uint8), axis=1).astype(np.float32) * 2 - 1


def _gathered(prints: Sequence[_Print]) -> Images:
    hashed = {row: visual for row, (_, visual) in enumerate(prints) if visual is not None}
    return Images(
        pl.Series([name for name, _ in prints], dtype=pl.String),
        np.array(list(hashed), np.int64),
        np.array(list(hashed.values()), np.uint64).reshape(-1, 4),
    )
