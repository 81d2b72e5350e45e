"""The rows that any split in this clone has given to training or validation."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from holdgate.atomic import write_atomically
from holdgate.errors import Refusal
from holdgate.rows.hashing import Hashes, distinct, quick_hashes
from holdgate.splits.dataset import Dataset

_FORMAT = 1


@dataclass(frozen=True)
class Memory:
    """One file of hashes of ids and of contents, which only grows."""

    file: Path

    def knows(self, digest: str) -> bool:
        return digest in self._read("splits").tolist()

    def remember(self, splits: Mapping[str, Dataset]) -> None:
        """`splits` are by the digests of their files."""
        if all(map(self.knows, splits)):
            return
        from filelock import FileLock

        self.file.parent.mkdir(exist_ok=True)
        with FileLock(self.file.with_suffix(".lock")):
            known = self._read("splits").tolist()
            new = {digest: rows for digest, rows in splits.items() if digest not in known}
            ids = [quick_hashes(rows.frame[rows.columns.id or ""]) for rows in new.values()]
            contents = [rows.content for rows in new.values() if rows.content is not None]
            stored = io.BytesIO()
            np.savez(
                stored,
                format=_FORMAT,
                splits=[*known, *new],
                ids=distinct(self._read("ids"), *ids),
                content=distinct(self._read("content"), *contents),
            )
            write_atomically(self.file, stored.getvalue())

    def count_given(self, test: Dataset, duplicates: int) -> int:
        """How many of these rows it holds. The `duplicates` that the audit allowed have another row's content."""
        by_id = np.isin(quick_hashes(test.frame[test.columns.id or ""]), self._read("ids"))
        renamed = 0 if test.content is None else int((np.isin(test.content, self._read("content")) & ~by_id).sum())
        return int(by_id.sum()) + max(0, renamed - duplicates)

    def _read(self, key: str) -> Hashes:
        if not self.file.exists():
            return np.zeros(0, np.uint64)
        try:
            with np.load(self.file) as stored:
                if stored["format"] != _FORMAT:
                    raise Refusal(f"{self.file} was written by a later Holdgate. Upgrade Holdgate.")
                return np.asarray(stored[key])
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise Refusal(
                f"{self.file} is damaged, so the rows that this clone has trained on are not known. Restore it from "
                "a backup. If there is none, delete it, and release only on rows that are new."
            ) from error
