"""What `holdgate split` has left in a project's folder.

Every `check` looks for a split, and most find none. So what reads one is imported only when there is one.
"""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from holdgate.columns.layout import find_id, find_truth
from holdgate.config.loading import PARAMS_FILE, load_params
from holdgate.files.digests import files_digest
from holdgate.files.options import ReadOptions
from holdgate.files.table import TableLike, open_table
from holdgate.frozen import frozen
from holdgate.splits.columns import Columns
from holdgate.splits.manifest_file import SplitRecord, has_manifest
from holdgate.splits.places import OWN, places_in

if TYPE_CHECKING:
    from holdgate.project.trained_rows import TrainedRows
    from holdgate.splits.manifest import Manifest
    from holdgate.splits.recognition import Split


@frozen
class ProjectSplit:
    """The three splits of one project. If `split` was cut off, there may be no manifest."""

    root: Path
    columns: Columns
    manifest: "Manifest | None"

    @staticmethod
    def at(root: Path) -> "ProjectSplit":
        from holdgate.splits.manifest import read_manifest

        manifest = read_manifest(root)
        return ProjectSplit(root, manifest.columns, manifest)

    @cached_property
    def splits(self) -> dict[str, "Split"]:
        from holdgate.splits.recognition import Split

        return {name: Split(name, self.root, self.columns, self.manifest) for name in OWN.splits}

    @property
    def test_split(self) -> SplitRecord:
        assert self.manifest
        return self.manifest.splits["test"]

    def is_intact(self, split: str) -> bool:
        """Whether the split's file is here, and is the one that the manifest describes."""
        file = self.splits[split].file
        if self.manifest is None or not file.exists():
            return False
        return files_digest([file]) == self.manifest.splits[split].sha256

    def remember_in(self, trained: "TrainedRows") -> None:
        """Note the rows of train and validation. `split` has done so, unless its files came from DVC."""
        if self.manifest is None:
            return
        new = {}
        for name in ("train", "validation"):
            digest = self.manifest.splits[name].sha256
            if trained.lacks(digest) and self.is_intact(name):
                new[digest] = self.splits[name].dataset
        trained.remember(new)

    def count_trained_on(self, trained: "TrainedRows") -> int:
        """How many test rows an earlier split gave to training or validation, by the manifest and by this clone."""
        assert self.manifest
        self.remember_in(trained)
        if not self.is_intact("test"):
            return self.manifest.trained_on
        return max(self.manifest.trained_on, trained.count(self.splits["test"].dataset, self.manifest.identical))


def splits_near(places: Iterable[Path]) -> list[ProjectSplit]:
    """Those of the projects that hold any of these files or folders, the nearest first."""
    folders = dict.fromkeys(folder for place in places for folder in (place.resolve(), *place.resolve().parents))
    return list(filter(None, map(_split_in, folders)))


def split_with_file(labels: TableLike, *names: str) -> ProjectSplit | None:
    """The project that keeps one of the named splits at this path, whether or not the file is there."""
    if not isinstance(labels, str | os.PathLike):
        return None
    path = Path(labels).resolve()
    for found in splits_near([path]):
        if found.manifest and any(found.splits[name].file == path for name in names):
            return found
    return None


def _split_in(folder: Path) -> ProjectSplit | None:
    if has_manifest(folder):
        return ProjectSplit.at(folder)
    test_file = folder / places_in(folder).splits["test"]
    if not os.path.isfile(test_file) or not (folder / PARAMS_FILE).is_file():  # noqa: PTH113 (as in has_manifest)
        return None
    data = load_params(folder / PARAMS_FILE).data
    if not data.path:
        return None
    table = open_table(test_file, ReadOptions())
    label = table.find(data.label) or find_truth(table, table.head.columns, "data.label")
    return ProjectSplit(folder, Columns(label, find_id(table, None, data.id), table.find(data.group)), None)
