"""Hashes that are stored, and so must come out the same in every version and for every file format."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.columns.layout import Layout, Source
from holdgate.errors import InputError
from holdgate.files.cells import as_labels, as_text
from holdgate.rows.schema import ID, PREDICTED, TRUTH, label_columns, narrowed, rank_columns, source_batches

Hashes = NDArray[np.uint64]
SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Labelled:
    """The rows of a labels file, in the file's order."""

    ids: pl.Series | None
    labels: pl.Series

    @property
    def fingerprint(self) -> str:
        return _digest(self.labels if self.ids is None else self.pairs().sort())

    @property
    def sequence(self) -> str:
        """What is left to know a file by once its ids are dropped and its classes renamed."""
        names = self.labels.unique(maintain_order=True)
        return _digest(self.labels.replace_strict(names, pl.int_range(len(names), eager=True).cast(pl.String)))

    def pairs(self) -> pl.Series:
        assert self.ids is not None
        return self.ids + SEPARATOR + self.labels


@dataclass(frozen=True)
class Candidate:
    """A model, known by what it predicts. `ranking` covers its lower guesses, as deep as a gate reads."""

    predictions: str
    ranking: str | None = None


def row_hashes(texts: Iterable[str]) -> Hashes:
    digests = b"".join([hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts])
    return np.frombuffer(digests, dtype=">u8").astype(np.uint64)


def files_digest(files: Sequence[Path]) -> str:
    """The SHA-256 of a file, or of the digests of several."""
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else hashlib.sha256("\n".join(digests).encode()).hexdigest()


def model_digest(path: Path) -> str:
    """A model is a file, or a folder of files under their names."""
    try:
        if not path.is_dir():
            return files_digest([path])
        files = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
        lines = [f"{files_digest([file])} {name}" for name, file in sorted(files.items())]
    except OSError as error:
        raise InputError(f"The model {path} cannot be read: {error.strerror}. Check the path.") from error
    if not lines:
        raise InputError(f"The model folder {path} is empty. Check the path.")
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def read_labelled(layout: Layout) -> Labelled:
    source = layout.labelled
    alone = Source("labels", source.table, id=source.id, truth=source.truth)
    rows = _rows(Layout((alone,), layout.classes), alone)
    return Labelled(rows[ID].fill_null("") if source.id else None, rows[TRUTH].fill_null(""))


def read_candidate(layout: Layout, source: Source, labelled: Labelled, depth: int) -> Candidate:
    rows = _rows(layout, source)
    ids = rows[ID] if layout.by_id else labelled.ids

    def digest(columns: Sequence[str]) -> str:
        lines = rows.select(pl.concat_str(columns, separator=SEPARATOR)).to_series()
        return Labelled(ids, lines).fingerprint

    ranks = rank_columns(layout, source.role)[:depth]
    return Candidate(digest([PREDICTED[source.role]]), digest(ranks) if depth else None)


def _rows(layout: Layout, source: Source) -> pl.DataFrame:
    frames = []
    for part in source.table.parts:
        for batch in source_batches(source, part):
            rows = narrowed(layout, source, batch)
            columns = [as_labels(rows[name], layout.classes) for name in label_columns(rows)]
            frames.append(pl.DataFrame([*columns, *([as_text(rows[ID])] if source.id else [])]))
    return pl.concat(frames)


def _digest(lines: pl.Series) -> str:
    digest = hashlib.sha256()
    for start in range(0, len(lines), 1_000_000):
        digest.update((lines.slice(start, 1_000_000) + "\x1e").str.join().item().encode())
    return digest.hexdigest()
