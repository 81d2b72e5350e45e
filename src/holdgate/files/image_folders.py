"""A folder of images, with a folder for each class, as rows that hold the images themselves."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from holdgate.config.names import class_name
from holdgate.errors import InputError
from holdgate.files.folders import valid_text
from holdgate.files.formats import READERS, ending_of
from holdgate.files.images import (
    IMAGE,
    IMAGE_ENDINGS,
    IMAGE_PATH,
    MAX_BYTES,
    NEEDS_PILLOW,
    has_pillow,
    image_id,
    on_all_cores,
    opened,
)
from holdgate.files.options import ReadOptions
from holdgate.files.seal import FEATURES, is_sealed
from holdgate.files.table import Table, TableLike, open_table
from holdgate.phrases import counted, listed, printable

_MOST_FAULTS = 20
_SPLIT_FOLDERS = {
    **dict.fromkeys(("train", "training"), "path"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class _Contents:
    """Paths from the folder."""

    images: list[Path]
    strays: list[Path]


def open_data(source: TableLike, options: ReadOptions) -> Table:
    """A data set: an image folder, the features of a sealed test set, or a table in any form."""
    if isinstance(source, str | os.PathLike) and is_sealed(Path(source)):
        return open_table(Path(source, FEATURES), ReadOptions())
    if not isinstance(source, str | os.PathLike) or not is_image_folder(Path(source)):
        return open_table(source, options)
    name = valid_text(os.fspath(source))
    if options.header is not None or options.format:
        raise InputError(f"--header and --format do not apply to the images in {name}. Drop them.")
    rows, notes = _read(Path(source))
    return Table(name, (rows,), options, rows.head(), decimal_comma=False, notes=tuple(notes))


def is_image_folder(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    found = _contents(folder)
    shards = [file for file in found.strays if not _is_hidden(file) and ending_of(file) in READERS.keys() - {""}]
    # A folder of shards may hold a plot, and a folder of images a note beside each.
    return len(found.images) > len(shards) or any(len(file.parts) > 1 for file in found.images[1:])


def split_folders(folder: Path) -> dict[str, Path]:
    """Its train/, val/ and test/, under `path`, `validation` and `test`. Empty if it is not laid out so."""
    names = sorted({file.parts[0] for file in _contents(folder).images if len(file.parts) > 1})
    parts = {_SPLIT_FOLDERS[name.lower()]: folder / name for name in names if name.lower() in _SPLIT_FOLDERS}
    # A class may be called `train`, as in pictures of vehicles. It has no folders of its own.
    if "path" not in parts or all(len(file.parts) == 1 for file in _contents(parts["path"]).images):
        return {}
    if len(parts) < len(names):
        raise InputError(
            f"{valid_text(folder)} has images in {listed([*map(valid_text, names)])}, and not just in one each of "
            "train, val and test. Name the folders to use, one for each split."
        )
    return {key: parts[key] for key in ("path", "validation", "test") if key in parts}


def _read(folder: Path) -> tuple[pl.DataFrame, list[str]]:
    """In the order of the ids, which shows nothing of the classes. Without class folders there is no label."""
    name, found = valid_text(folder), _contents(folder)
    if parts := split_folders(folder):
        named = ", ".join(f"data.{key}: {valid_text(path)}" for key, path in parts.items())
        raise InputError(f"{name} holds splits, and not classes. Name each of them, as in {named}.")
    files = [file for file in found.images if len(file.parts) > 1] or found.images
    paths = [valid_text(folder / file) for file in files]
    loaded = on_all_cores(lambda n: _load_or_fault(folder / files[n]), len(files), "Reading")
    if faults := [one for one in loaded if isinstance(one, str)]:
        more = [f"In all, {len(faults):,} images cannot be used."] * (len(faults) > _MOST_FAULTS)
        raise InputError(*faults[:_MOST_FAULTS], *more)
    ids, contents = zip(*loaded, strict=True)
    rows = pl.DataFrame({"id": ids, IMAGE: pl.Series(contents, dtype=pl.Binary), IMAGE_PATH: paths})
    if len(files[0].parts) > 1:
        rows = rows.with_columns(label=pl.Series([class_name(valid_text(file.parts[0])) for file in files]))
        _refuse_two_classes(rows.drop(IMAGE))
    is_first = rows["id"].is_first_distinct()
    passed = {
        ("file", "as hidden or no image"): [valid_text(folder / file) for file in found.strays],
        ("image", "for being in no class's folder"): [
            valid_text(folder / f) for f in sorted({*found.images} - {*files})
        ],
        ("image", "for having the same bytes as another"): rows[IMAGE_PATH].filter(~is_first).to_list(),
    }
    notes = [
        f"{printable(name)}: {counted(len(names), noun)} passed over, {why}: {listed(names, 3)}."
        for (noun, why), names in passed.items()
        if names
    ]
    return rows.filter(is_first).sort("id"), notes


def _load_or_fault(file: Path) -> tuple[str, bytes] | str:
    if not has_pillow():
        raise InputError(NEEDS_PILLOW)
    try:
        return _load(file)
    except InputError as error:
        return str(error)


def _load(file: Path) -> tuple[str, bytes]:
    name = printable(valid_text(file))
    if not file.is_file():
        raise InputError(f"{name} is no regular file, or a link that leads to none. Fetch the image, or remove it.")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES // 10**6} MB for an image. Scale it down.")
    content = file.read_bytes()
    with opened(content, name):
        return image_id(content), content


def _refuse_two_classes(rows: pl.DataFrame) -> None:
    torn = rows.filter(pl.col("label").n_unique().over("id") > 1).group_by("id", maintain_order=True).agg(IMAGE_PATH)
    if torn.height:
        examples = listed([" = ".join(paths) for paths in torn[IMAGE_PATH].to_list()], 3, width=200)
        raise InputError(f"The same image is in two classes ({torn.height:,} in all): {examples}. Keep each in one.")


def _contents(folder: Path) -> _Contents:
    found = _Contents([], [])
    for file in _walk(folder, Path(), ()):
        is_image = file.suffix.lower() in IMAGE_ENDINGS and not _is_hidden(file)
        (found.images if is_image else found.strays).append(file)
    return found


def _is_hidden(file: Path) -> bool:
    return any(part.startswith(".") or part in ("__MACOSX", "@eaDir") for part in file.parts)


def _walk(top: Path, below: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, but not round a loop. A hidden folder counts as one file."""
    if (real := (top / below).resolve()) not in above:
        for entry in sorted(os.scandir(real), key=lambda entry: entry.name):
            if entry.is_dir() and not _is_hidden(Path(entry.name)):
                yield from _walk(top, below / entry.name, (*above, real))
            else:
                yield below / entry.name
