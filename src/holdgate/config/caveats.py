"""The parts of a PASS's promise that a verdict may be unable to show. docs/ledger.md explains each code."""

from collections.abc import Iterable
from typing import Literal, get_args

from pydantic import BaseModel

# These mean that the rows may have been seen before, so that the look is not guaranteed.
SeenCode = Literal[
    "not_first_look", "rows_seen_before", "other_project", "not_held_out", "outside_split", "read_by_stage"
]
OtherCode = Literal[
    "no_validation",
    "unknown_protocol",
    "other_columns",
    "no_model",
    "no_ids",
    "untraced",
    "uncommitted",
    "local_ledger",
    "skipped_gate",
    "undeclared_classes",
    "own_subgroups",
    "own_baseline",
    "tied_by_replay",
    "other_verdict",
    "unpinned",
    "near_duplicates",
    "waived",
]


class Caveat(BaseModel, frozen=True, defer_build=True):
    # Any text, since a later version may have stored codes of its own.
    code: str
    text: str


def caveat(code: SeenCode | OtherCode, text: str) -> Caveat:
    return Caveat(code=code, text=text)


def is_guaranteed(caveats: Iterable[Caveat]) -> bool:
    return not any(one.code in get_args(SeenCode) for one in caveats)
