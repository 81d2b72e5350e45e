"""The rows that any split of a project has given to training or validation.

Each clone keeps a hash of every such row. A sample of those is committed with the project, so that other clones know.
"""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from holdgate.atomic import write_atomically
from holdgate.errors import Refusal
from holdgate.frozen import frozen
from holdgate.rows.hashing import Hashes, distinct, quick_hashes
from holdgate.rows.samples import Sample, StoredSample
from holdgate.splits.assignment import row_ids
from holdgate.splits.dataset import Dataset

_CLONE_FORMAT = 1
_NO_HASHES: Hashes = np.zeros(0, np.uint64)
_Kind = Literal["ids", "content"]


class _Record(BaseModel, defer_build=True):
    """One committed file: the hashes that were new when it was written. It never changes, so branches merge."""

    format: Literal[1] = 1
    ids: StoredSample
    content: StoredSample


@frozen
class TrainedRows:
    """The clone's own file, which is None outside a git repository, and the folder that is committed."""

    clone_file: Path | None
    folder: Path

    def lacks(self, digest: str) -> bool:
        """Whether this clone has yet to remember the split whose file has this digest."""
        return self.clone_file is not None and digest not in self._in_clone("splits").tolist()

    def remember(self, splits: Mapping[str, Dataset]) -> None:
        """Add splits, by the digests of their files, to the clone's own file."""
        if self.clone_file is None or not any(map(self.lacks, splits)):
            return
        from filelock import FileLock

        self.clone_file.parent.mkdir(exist_ok=True)
        with FileLock(self.clone_file.with_suffix(".lock")):
            known = self._in_clone("splits").tolist()
            new = {digest: rows for digest, rows in splits.items() if digest not in known}
            stored = io.BytesIO()
            np.savez(
                stored,
                format=_CLONE_FORMAT,
                splits=[*known, *new],
                ids=distinct(self._in_clone("ids"), *map(_id_hashes, new.values())),
                content=distinct(self._in_clone("content"), *map(_content_hashes, new.values())),
            )
            write_atomically(self.clone_file, stored.getvalue())

    def publish(self, splits: Mapping[str, Dataset]) -> None:
        """Remember these splits, and write whatever the committed folder lacks into a new file there."""
        self.remember(splits)
        ids = self._unpublished("ids", [_id_hashes(rows) for rows in splits.values()])
        content = self._unpublished("content", [_content_hashes(rows) for rows in splits.values()])
        if len(ids) or len(content):
            text = _Record(ids=Sample(ids), content=Sample(content)).model_dump_json().encode()
            write_atomically(self.folder / f"{hashlib.sha256(text).hexdigest()[:16]}.json", text)

    def count(self, test: Dataset, duplicates: int) -> int:
        """How many of these rows are known. The `duplicates` that the audit allowed have another row's content."""
        is_known_id = self.holds_ids(test)
        renamed = int((self.holds_content(test) & ~is_known_id).sum())
        return int(is_known_id.sum()) + max(0, renamed - duplicates)

    def holds_ids(self, rows: Dataset) -> NDArray[np.bool_]:
        return _is_among(_id_hashes(rows), self._known("ids"))

    def holds_content(self, rows: Dataset) -> NDArray[np.bool_]:
        if rows.content is None:
            return np.zeros(rows.frame.height, np.bool_)
        return _is_among(rows.content, self._known("content"))

    def _known(self, kind: _Kind) -> Hashes:
        return np.concatenate([self._in_clone(kind), self._published(kind)])

    def _unpublished(self, kind: _Kind, present: list[Hashes]) -> Hashes:
        sample = Sample.of(self._known(kind), *present)
        return sample.hashes[~np.isin(sample.hashes, self._published(kind))]

    def _published(self, kind: _Kind) -> Hashes:
        parts = [_NO_HASHES]
        for file in sorted(self.folder.glob("*.json")):
            try:
                parts.append(getattr(_Record.model_validate_json(file.read_bytes()), kind).hashes)
            except ValidationError as error:
                raise Refusal(
                    f"{file} is damaged, or from a later Holdgate, so the rows that were trained on are not known. "
                    "Restore it with git, or upgrade Holdgate."
                ) from error
        return np.concatenate(parts)

    def _in_clone(self, key: str) -> Hashes:
        if self.clone_file is None or not self.clone_file.exists():
            return _NO_HASHES
        try:
            with np.load(self.clone_file) as stored:
                if stored["format"] != _CLONE_FORMAT:
                    raise Refusal(f"{self.clone_file} was written by a later Holdgate. Upgrade Holdgate.")
                return np.asarray(stored[key])
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise Refusal(
                f"{self.clone_file} is damaged, so the rows that this clone has trained on are not known. Restore it "
                f"from a backup. If there is none, delete it: {self.folder} has a sample of them."
            ) from error


def _is_among(hashes: Hashes, known: Hashes) -> NDArray[np.bool_]:
    """Do what `np.isin` does, which takes many times as long on millions of hashes."""
    return pl.Series(hashes).is_in(pl.Series(known).implode()).to_numpy()


def _id_hashes(rows: Dataset) -> Hashes:
    return quick_hashes(row_ids(rows))


def _content_hashes(rows: Dataset) -> Hashes:
    return _NO_HASHES if rows.content is None else rows.content
