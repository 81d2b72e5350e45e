"""The SHA-256 of files and of models. They are stored, so they never change between versions."""

import hashlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from holdgate.errors import InputError
from holdgate.frozen import frozen

# Large pieces, since a thread waits for its turn in Python after each.
_PIECE_BYTES = 4_000_000

Stamp = tuple[int, ...]
_hashed_ahead: dict[Stamp, Future[str]] = {}


def hash_ahead(paths: Iterable[Path]) -> None:
    """Start to hash any large files among these, on the core that is idle while a command imports its libraries.

    `files_digest` takes such a digest only if the file has not changed since.
    """
    _hashed_ahead.clear()
    for path in paths:
        with suppress(OSError, ValueError):
            if path.is_file() and path.stat().st_size > _PIECE_BYTES:
                digest = _hashed_ahead[stamp_of(path)] = Future()
                # A daemon, so that a refusal does not wait for it.
                threading.Thread(target=_hash_into, args=(digest, path), daemon=True).start()


def files_digest(files: Sequence[Path]) -> str:
    """The SHA-256 of a file, or of the digests of several."""
    digests = []
    for path in files:
        ahead = _hashed_ahead.get(stamp_of(path))
        digests.append(ahead.result() if ahead else _file_digest(path))
    if len(digests) == 1:
        return digests[0]
    return _text_digest("\n".join(digests))


def stamp_of(path: Path) -> Stamp:
    """What tells that a file is still the same: its device, inode, size and times of change."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _hash_into(digest: Future[str], path: Path) -> None:
    try:
        digest.set_result(_file_digest(path))
    except Exception as error:
        digest.set_exception(error)


def _file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(_PIECE_BYTES):
            digest.update(piece)
    return digest.hexdigest()


@frozen
class ModelHashes:
    """`digest` is what the ledger knows a model by. `dir_hash` is in-toto's `dirHash`, which only a folder has."""

    digest: str
    dir_hash: str | None = None


def model_digest(path: Path) -> str:
    return model_hashes(path).digest


def model_hashes(path: Path) -> ModelHashes:
    """Hash a model, which is a file, or a folder of files under their names. Each file is read once."""
    try:
        if not path.is_dir():
            return ModelHashes(files_digest([path]))
        digests = {file.relative_to(path).as_posix(): files_digest([file]) for file in model_files(path)}
    except OSError as error:
        raise InputError(
            f"The model {error.filename or path} cannot be read: {error.strerror}. Check the path."
        ) from error
    if not digests:
        raise InputError(f"The model folder {path} is empty. Check the path.")
    own_listing = "\n".join(f"{digests[name]} {name}" for name in sorted(digests))
    in_toto_listing = "".join(_checksum_line(digests[name], name) for name in sorted(digests, key=_as_bytes))
    return ModelHashes(_text_digest(own_listing), _text_digest(in_toto_listing))


def _checksum_line(digest: str, name: str) -> str:
    """Write a line as sha256sum does. A line break in a name is escaped, so that it cannot pass for a second file."""
    if "\n" not in name:
        return f"{digest}  {name}\n"
    escaped = name.replace("\\", "\\\\").replace("\n", "\\n")
    return f"\\{digest}  {escaped}\n"


def _text_digest(text: str) -> str:
    return hashlib.sha256(_as_bytes(text)).hexdigest()


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def model_files(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, as whatever loads the model would follow them. One that leads nowhere fails when read."""
    if not path.is_dir():
        if path.is_file() or not path.exists():
            yield path
    elif path.resolve() not in above:
        for entry in path.iterdir():
            yield from model_files(entry, (*above, path.resolve()))
