"""The SHA-256 of files and of models. They are stored, so they never change between versions."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from holdgate.errors import InputError


def files_digest(files: Sequence[Path]) -> str:
    """The SHA-256 of a file, or of the digests of several."""
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else hashlib.sha256("\n".join(digests).encode()).hexdigest()


def model_digest(path: Path) -> str:
    """A model is a file, or a folder of files under their names."""
    try:
        if not path.is_dir():
            return files_digest([path])
        files = {file.relative_to(path).as_posix(): file for file in model_files(path)}
        lines = [f"{files_digest([file])} {name}" for name, file in sorted(files.items())]
    except OSError as error:
        raise InputError(
            f"The model {error.filename or path} cannot be read: {error.strerror}. Check the path."
        ) from error
    if not lines:
        raise InputError(f"The model folder {path} is empty. Check the path.")
    return hashlib.sha256("\n".join(lines).encode(errors="surrogateescape")).hexdigest()


def model_files(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, as whatever loads the model would follow them. One that leads nowhere fails when read."""
    if not path.is_dir():
        if path.is_file() or not path.exists():
            yield path
    elif path.resolve() not in above:
        for entry in path.iterdir():
            yield from model_files(entry, (*above, path.resolve()))
