"""Where `split` writes."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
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


def places_in(root: Path) -> Places:
    """Of the splits that are there."""
    return ADOPTED if (root / ADOPTED.folder).is_dir() else OWN
