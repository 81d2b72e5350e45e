"""The ledger at one moment: which lines count as its events, and the files that they name."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from functools import cached_property, lru_cache
from typing import Any, get_args

from holdgate.errors import Refusal
from holdgate.frozen import frozen
from holdgate.ledger.authority import authentic
from holdgate.ledger.events import Event, parsed
from holdgate.ledger.git import Git

_PLAIN_BYTES = 2**20
_COMPRESSED = ".gz"


@frozen
class Snapshot:
    """The ledger's lines by their event's id, and the git blobs of its files by name.

    Lines are kept as they were first written, so no field that a later version added is ever lost.
    """

    git: Git
    lines: Mapping[str, bytes] = field(default_factory=dict)
    blobs: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def of(git: Git, lines: Iterable[bytes], blobs: Mapping[str, str]) -> "Snapshot":
        """Make a snapshot of the first line of each id. A damaged line is no event."""
        first_lines: dict[str, bytes] = {}
        for line in lines:
            event_id = _id_in(line)
            if event_id and event_id not in first_lines and _is_event(line):
                first_lines[event_id] = line
        return Snapshot(git, first_lines, blobs)

    @cached_property
    def events(self) -> list[Event]:
        """The events that count, the oldest first."""
        return list(authentic((_parsed(line), line) for line in self.lines.values()))

    def read(self, name: str) -> bytes:
        """Read a stored file, and refuse it if it is missing or altered."""
        content = b""
        if name in self.blobs:
            content = self.git.run("cat-file", "blob", self.blobs[name]).output
        return _checked(name, content)

    def read_each(self, names: Sequence[str]) -> Iterator[bytes]:
        """Read several files as `read` does, without a git process for each."""
        contents = self.git.blobs([self.blobs[name] for name in names if name in self.blobs])
        for name in names:
            content = b""
            if name in self.blobs:
                content = next(contents)
            yield _checked(name, content)

    def accounts_for(self, line: bytes) -> bool:
        """Whether the line is blank, or one of these events, however it was edited."""
        return not line.strip() or _id_in(line) in self.lines

    def lacks(self, other: "Snapshot") -> list[str]:
        """List the ids of the events that only the other has."""
        return [event_id for event_id in other.lines if event_id not in self.lines]

    def alters(self, other: "Snapshot") -> list[str]:
        """List the ids under which the two say different things."""
        altered = []
        for event_id, other_line in other.lines.items():
            line = self.lines.get(event_id, other_line)
            if line != other_line and _fields(line) != _fields(other_line):
                altered.append(event_id)
        return altered

    def plus(self, other: "Snapshot") -> "Snapshot":
        """Add the other's events and files. Where both have one, this snapshot's is kept."""
        lines = dict(self.lines)
        for event_id in self.lacks(other):
            lines[event_id] = other.lines[event_id]
        return Snapshot(self.git, lines, {**other.blobs, **self.blobs})


def _checked(name: str, content: bytes) -> bytes:
    """Unpack a stored file, and refuse it unless its content has the hash in its name."""
    if name.endswith(_COMPRESSED):
        with suppress(OSError, EOFError, zlib.error):
            content = gzip.decompress(content)
    kind, _, _ = name.partition("-")
    if stored_name(content, kind) != name.removesuffix(_COMPRESSED):
        raise Refusal(
            f"The ledger's file {name} is missing or altered, and no commit of its branch first held it whole."
        )
    return content


def stored_name(content: bytes, kind: str) -> str:
    """Name a file of the ledger by its kind and the hash of its content."""
    ending = "json" if kind in ("report", "evidence", "recipe") else "bin"
    return f"{kind}-{hashlib.sha256(content).hexdigest()[:32]}.{ending}"


def stored_file(content: bytes, kind: str) -> tuple[str, bytes]:
    """Give the name and the bytes to store. Hosts refuse large files, so those are compressed."""
    # The name is that of the content, since another zlib may compress it to other bytes.
    name = stored_name(content, kind)
    if len(content) <= _PLAIN_BYTES:
        return name, content
    return name + _COMPRESSED, gzip.compress(content, compresslevel=6, mtime=0)


def _fields(line: bytes) -> dict[str, Any]:
    """Read a line as a JSON object. One that is no such object has no fields."""
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


# A release reads the same lines several times.
_parsed = lru_cache(maxsize=2**16)(parsed)


@lru_cache(maxsize=2**16)
def _id_in(line: bytes) -> str | None:
    event_id = _fields(line).get("id")
    return event_id if isinstance(event_id, str) else None


def _is_event(line: bytes) -> bool:
    """Whether the line is an event, and no damaged one.

    One of a later format or kind counts too: it may be a look, and deleting it must not free that.
    """
    try:
        _parsed(line)
    except Refusal:
        return _is_from_later_version(_fields(line))
    return True


def _is_from_later_version(fields: Mapping[str, Any]) -> bool:
    """Whether the fields state a kind and a format that this version does not know together."""
    kind = fields.get("kind")
    version = fields.get("format")
    if not isinstance(kind, str) or not isinstance(version, int):
        return False
    for model in get_args(Event):
        if model.model_fields["kind"].default == kind:
            return version not in get_args(model.model_fields["format"].annotation)
    return True
