"""The shards that a path stands for, and the columns that the names of their folders hold."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote_to_bytes

from holdgate.errors import InputError
from holdgate.files.formats import READERS, TEXT_ENDINGS, ending_of
from holdgate.phrases import counted, listed

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Listing:
    files: list[Path]
    # The folder below which names such as `region=north` are columns.
    root: Path | None = None
    notes: tuple[str, ...] = ()


def valid_text(name: object) -> str:
    """A file's name may be any bytes, but a report is UTF-8."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")


def list_files(name: str) -> Listing:
    path, passed = Path(name), {}
    if path.is_file() or (path.exists() and not path.is_dir()):
        return Listing([path])
    if path.is_dir():
        root, matches = path, [path]
    else:
        root = Path(*takewhile(lambda part: glob.escape(part) == part, path.parts))
        matches = sorted(map(Path, glob.glob(name, recursive=True)))  # noqa: PTH207
    found = [match for match in matches if not match.is_dir()]
    folders = [match for match in matches if match.is_dir()]
    if found:
        parents = {parent for file in found for parent in file.parents}
        passed["folder", "since the pattern matches files"] = [one for one in folders if one not in parents]
    else:
        below = [file for folder in folders for file in _walk(folder, {one.resolve() for one in folders})]
        # Spark and its kin leave _SUCCESS and .crc files beside their shards.
        hidden = {file for file in below if _is_hidden(file.relative_to(root))}
        found = sorted(set(below) - hidden)
        passed["file", "for a name that starts with . or _"] = sorted(
            file for file in hidden if ending_of(file) in READERS.keys() - {"", ".json"}
        )
    if not found:
        raise InputError(f"{valid_text(name)}: no such file, and no shards there. Check the path.")
    if dangling := [valid_text(file) for file in found if not file.exists()]:
        raise InputError(f"{listed(dangling)}: the link leads to no file. Fetch the file, or mend the link.")
    empty = [file for file in found if ending_of(file) in TEXT_ENDINGS and not file.stat().st_size]
    if len(empty) < len(found):
        passed["shard", "for being empty"] = empty
        found = sorted(set(found).difference(empty))
    notes = [
        f"{valid_text(name)}: {counted(len(paths), noun)} passed over, {why}: {listed([*map(valid_text, paths)], 3)}."
        for (noun, why), paths in passed.items()
        if paths
    ]
    return Listing(found, root, tuple(notes))


def partition_of(file: Path, root: Path | None) -> dict[str, str | None]:
    """The columns that Hive, Spark and pyarrow take out of a shard and put into its path."""
    folders = file.relative_to(root).parts[:-1] if root else ()
    pairs = [folder.split("=", 1) for folder in folders if "=" in folder[1:]]
    return {_unescaped(key): None if value == _NULL_PARTITION else _unescaped(value) for key, value in pairs}


def _unescaped(text: str) -> str:
    return unquote_to_bytes(os.fsencode(text)).decode(errors="backslashreplace")


def _is_hidden(file: Path) -> bool:
    return any(part.startswith((".", "_")) for part in file.parts)


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, and a folder that several of them lead to is read once."""
    for entry in sorted(folder.iterdir(), key=lambda entry: (entry.is_symlink(), entry)):
        if not entry.is_dir():
            yield entry
        elif not entry.name.startswith(".") and entry.resolve() not in seen:
            # What a hidden folder holds may still be linked to under a name that is read.
            if not (entry.name.startswith("_") and not entry.is_symlink()):
                seen.add(entry.resolve())
            yield from _walk(entry, seen)
