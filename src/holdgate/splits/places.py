"""Where `split` writes."""

from pathlib import Path

from holdgate.config.data import Data
from holdgate.frozen import frozen


@frozen
class Places:
    """Paths from the project's folder."""

    folder: Path

    @property
    def manifest(self) -> Path:
        return self.folder / "splits/manifest.json"

    @property
    def test_features(self) -> Path:
        return self.folder / "test/features.parquet"

    @property
    def splits(self) -> dict[str, Path]:
        names = {"train": "splits/train", "validation": "splits/validation", "test": "test/labels"}
        return {split: self.folder / f"{name}.parquet" for split, name in names.items()}


OWN = Places(Path("data"))
# In an adopted pipeline data/ is the team's, and DVC may track it whole.
ADOPTED = Places(Path("holdgate-data"))
CUT_FOLDER = ADOPTED.folder / "rows"
# The committed record of which rows are the test set, with a file for each look or renewal that fixed them.
TEST_SETS = Path("release/test-sets")


def cut_files(data: Data) -> dict[str, str]:
    """The splits that `split` also writes in the form of the raw data, and under their name."""
    if not data.is_cut:
        return {}
    names = ["train", "validation"] if data.test else ["train", "validation", "test"]
    return {split: (CUT_FOLDER / split / Path(data.path or "").name).as_posix() for split in names}


def own_files(data: Data) -> dict[str, str]:
    """Each split of an adopted pipeline in the team's own form, whether the team or `split` writes it."""
    if not data.adopted:
        return {}
    named = {"train": data.path, "validation": data.validation, "test": data.test} | cut_files(data)
    return {split: file for split, file in named.items() if file}


def places_in(root: Path) -> Places:
    """Of the splits that are there."""
    return ADOPTED if (root / ADOPTED.folder).is_dir() else OWN
