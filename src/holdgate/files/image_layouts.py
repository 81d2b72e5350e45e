"""What lies in a folder of images, and which of its folders are splits or only wrap the rest."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from holdgate.errors import InputError
from holdgate.files.folders import valid_text
from holdgate.files.formats import ending_of
from holdgate.files.images import IMAGE_ENDINGS
from holdgate.frozen import frozen
from holdgate.phrases import listed

# The key of `data` that a word in a folder's name stands for.
_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "path"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}
_FILLER = re.compile(r"(dataset|data|set|split|images?|imgs?)$")
_TABLE_ENDINGS = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
# These name images beside labels that are not true ones.
_GUESSES = re.compile(r"submission|predict|(?<![a-z])preds?(?![a-z])", re.IGNORECASE)
# More are a note beside each image.
_MOST_TABLES = 10


@frozen
class Contents:
    """The files in a folder, by their paths from it."""

    images: list[Path]
    strays: list[Path]

    @property
    def folders(self) -> list[str]:
        """The names of the top folders that hold images."""
        return sorted({file.parts[0] for file in self.images if len(file.parts) > 1})

    @property
    def tables(self) -> list[Path]:
        """The files at the top that may hold the images' labels."""
        files = [file for file in self.strays if len(file.parts) == 1 and not is_hidden(file)]
        tables = [file for file in files if ending_of(file) in _TABLE_ENDINGS and not _GUESSES.search(file.name)]
        if len(tables) > _MOST_TABLES:
            return []
        return tables

    def has_folders_in(self, name: str) -> bool:
        return any(file.parts[0] == name and len(file.parts) > 2 for file in self.images)


def contents_of(folder: Path) -> Contents:
    found = Contents([], [])
    for file in _walk(folder, Path(), ()):
        if file.suffix.lower() in IMAGE_ENDINGS and not is_hidden(file):
            found.images.append(file)
        else:
            found.strays.append(file)
    return found


def is_hidden(file: Path) -> bool:
    return any(part.startswith(".") or part in ("__MACOSX", "@eaDir") for part in file.parts)


def split_folders(folder: Path, found: Contents) -> dict[str, Path]:
    """Find its train/, val/ and test/, under `path`, `validation` and `test`. Empty if its folders are classes."""
    splits = _split_names(found)
    if not splits:
        return {}
    parts = {key: folder / name for name, key in splits.items()}
    if "path" not in parts or len(parts) < len(found.folders):
        raise InputError(
            f"{valid_text(folder)} has images in {listed([*map(valid_text, found.folders)])}, and not just in one "
            "each of train, val and test. Name the folders to use, one for each split; if they are classes, rename "
            "those that are named like splits."
        )
    return {key: parts[key] for key in ("path", "validation", "test") if key in parts}


def _split_names(found: Contents) -> dict[str, str]:
    """Give the key of each folder that is named as a split.

    Classes may be called `train` or `test_tube`. So names count only if they differ in nothing else, as `seg_train`
    and `seg_test` do, or if the folders have folders of their own.
    """
    families: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in found.folders:
        words = _words(name)
        keys = {_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS}
        if len(keys) == 1:
            rest = tuple(word for word in words if word not in _SPLIT_WORDS)
            families[rest][name] = keys.pop()
    named = {name: key for family in families.values() for name, key in family.items()}
    if any(len(set(family.values())) > 1 for family in families.values()):
        return named
    nested = [name for name, key in named.items() if key == "path" and found.has_folders_in(name)]
    if any(name.lower() in _SPLIT_WORDS for name in nested):
        return named
    if nested and len(set(named.values())) == len(found.folders):
        return named
    return {}


def _words(name: str) -> list[str]:
    """`TrainImages`, `trainset` and `train2017` are all the one word `train`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = [_FILLER.sub("", word) for word in re.findall(r"[^\W\d_]+", spaced)]
    return [word for word in words if word]


def only_folder(folder: Path, found: Contents, classes: Sequence[str]) -> Path | None:
    """Give the folder inside, if it only wraps the rest, as after unpacking an archive. One of `classes` does not."""
    if len(found.folders) != 1 or found.folders[0] in classes:
        return None
    inner = folder / found.folders[0]
    if found.has_folders_in(inner.name) or contents_of(inner).tables:
        return inner
    return None


def _walk(top: Path, below: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, but not round a loop. A hidden folder counts as one file."""
    real = (top / below).resolve()
    if real in above:
        return
    for entry in sorted(os.scandir(real), key=lambda entry: entry.name):
        if entry.is_dir() and not is_hidden(Path(entry.name)):
            yield from _walk(top, below / entry.name, (*above, real))
        else:
            yield below / entry.name
