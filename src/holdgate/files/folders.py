"""The shards that a path stands for, and the columns that the names of their folders hold."""

import glob
import os
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote_to_bytes

from holdgate.errors import InputError
from holdgate.files.formats import READERS, TEXT_ENDINGS, ending_of
from holdgate.frozen import frozen
from holdgate.phrases import counted, listed

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@frozen
class Listing:
    """The shards of a table, with notes of what was passed over."""

    files: list[Path]
    # The folder below which names such as `region=north` are columns.
    root: Path | None = None
    notes: tuple[str, ...] = ()


def valid_text(name: object) -> str:
    """Spell a file's name as valid text. The name may be any bytes, but a report is UTF-8."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")


def list_files(name: str) -> Listing:
    """List the shards that a file, a folder or a glob pattern stands for."""
    path = Path(name)
    if path.is_file() or (path.exists() and not path.is_dir()):
        return Listing([path])
    if path.is_dir():
        root = path
        matches = [path]
    else:
        root = Path(*takewhile(lambda part: glob.escape(part) == part, path.parts))
        matches = sorted(map(Path, glob.glob(name, recursive=True)))  # noqa: PTH207
    files = [match for match in matches if not match.is_dir()]
    folders = [match for match in matches if match.is_dir()]
    if files:
        parents = {parent for file in files for parent in file.parents}
        unread = [folder for folder in folders if folder not in parents]
        notes = _passed_over(name, unread, "folder", "since the pattern matches files")
    else:
        below = []
        for folder in folders:
            below += list(_walk(folder, {matched.resolve() for matched in folders}))
        # Spark and its kin leave _SUCCESS and .crc files beside their shards.
        hidden = {file for file in below if _is_hidden(file.relative_to(root))}
        files = sorted(set(below) - hidden)
        unread = sorted(file for file in hidden if ending_of(file) in READERS.keys() - {"", ".json"})
        notes = _passed_over(name, unread, "file", "for a name that starts with . or _")
    if not files:
        raise InputError(f"{valid_text(name)}: no such file, and no shards there. Check the path.")
    dangling = [valid_text(file) for file in files if not file.exists()]
    if dangling:
        raise InputError(f"{listed(dangling)}: the link leads to no file. Fetch the file, or mend the link.")
    empty = [file for file in files if ending_of(file) in TEXT_ENDINGS and not file.stat().st_size]
    if len(empty) < len(files):
        notes += _passed_over(name, empty, "shard", "for being empty")
        files = sorted(set(files).difference(empty))
    return Listing(files, root, tuple(notes))


def _passed_over(name: str, paths: list[Path], noun: str, why: str) -> list[str]:
    """Word a note of the paths that are not read, if there are any."""
    if not paths:
        return []
    shown = listed([valid_text(path) for path in paths], 3)
    return [f"{valid_text(name)}: {counted(len(paths), noun)} passed over, {why}: {shown}."]


def partition_of(file: Path, root: Path | None) -> dict[str, str | None]:
    """The columns that Hive, Spark and pyarrow take out of a shard and put into its path."""
    if root is None:
        return {}
    partition = {}
    for folder in file.relative_to(root).parts[:-1]:
        if "=" in folder[1:]:
            key, value = folder.split("=", 1)
            partition[_unescaped(key)] = None if value == _NULL_PARTITION else _unescaped(value)
    return partition


def _unescaped(text: str) -> str:
    return unquote_to_bytes(os.fsencode(text)).decode(errors="backslashreplace")


def _is_hidden(file: Path) -> bool:
    return any(part.startswith((".", "_")) for part in file.parts)


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Yield the files below a folder. Links are followed, and a folder that several lead to is read once."""
    for entry in sorted(folder.iterdir(), key=lambda entry: (entry.is_symlink(), entry)):
        if not entry.is_dir():
            yield entry
        elif not entry.name.startswith(".") and entry.resolve() not in seen:
            # What a hidden folder holds may still be linked to under a name that is read.
            if not (entry.name.startswith("_") and not entry.is_symlink()):
                seen.add(entry.resolve())
            yield from _walk(entry, seen)
