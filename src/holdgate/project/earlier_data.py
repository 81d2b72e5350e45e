"""Whether an earlier version of the raw data already had any of today's test rows.

A pipeline that ran before it was adopted read all of its data. Rows that were added since do not undo that.
"""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from holdgate.config.loading import PARAMS_FILE, load_params
from holdgate.errors import InputError
from holdgate.files.image_folders import is_image_folder
from holdgate.files.options import read_options
from holdgate.files.table import open_table
from holdgate.frozen import frozen
from holdgate.project.stored_files import StoredFile, md5_of, restore
from holdgate.splits.columns import Columns
from holdgate.splits.reading import read_datasets


@frozen
class EarlierData:
    """`test` holds the test rows that were cut from `raw`. What cannot be shown to lack them is taken to have them."""

    root: Path
    raw: Path
    test: Path

    def file_lacks_test_rows(self, md5: str, committed: bytes | None) -> bool:
        """`committed` is the raw file in the commit that notes the run, and may be that version."""
        if not self.test.is_file() or md5_of(self.raw) == md5:
            return False
        with TemporaryDirectory() as scratch:
            earlier = Path(scratch, self.test.name)
            earlier.write_bytes(committed or b"")
            is_here = md5_of(earlier) == md5 or self._restore_start(md5, earlier)
            if not is_here and not restore(StoredFile(md5=md5), earlier, self.root):
                return False
            try:
                return not self._shares_rows(earlier)
            except InputError:
                return False

    def folder_lacks_test_rows(self, listing: Sequence[Mapping[str, str]]) -> bool:
        """`listing` has the MD5 of each file that the folder held."""
        if not is_image_folder(self.test):
            return False
        held_out = {md5_of(file) for file in self.test.rglob("*") if file.is_file()}
        return held_out.isdisjoint(entry["md5"] for entry in listing)

    def _restore_start(self, md5: str, target: Path) -> bool:
        """Where rows were only appended, the earlier version is the first lines of the present one."""
        digest = hashlib.md5(usedforsecurity=False)
        with self.raw.open("rb") as lines, target.open("wb") as copy:
            for line in lines:
                digest.update(line)
                copy.write(line)
                if digest.hexdigest() == md5:
                    return True
        return False

    def _shares_rows(self, earlier: Path) -> bool:
        """By id, or by content. A few equal rows under other ids are copies, which the audit limits."""
        params = load_params(self.root / PARAMS_FILE)
        tables = [open_table(file, read_options(params)) for file in (self.test, earlier)]
        test, before = read_datasets(tables, Columns.stated_in(params), params.classes)
        if set(test.features) != set(before.features):
            return True
        tolerated = 0.0
        if test.columns.id:
            if test.frame[test.columns.id].is_in(before.frame[test.columns.id].implode()).any():
                return True
            tolerated = params.split.max_duplicates
        if test.content is None or before.content is None:
            return False
        return bool(np.isin(test.content, before.content).mean() > tolerated)
