"""Which rows are a project's test set, once a look or `holdgate renew` has fixed that.

The record is committed with the project, so that any commit makes its own split in any clone. Its files never change.
"""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from holdgate.atomic import write_atomically
from holdgate.errors import Refusal
from holdgate.frozen import frozen
from holdgate.ledger.branch import Snapshot
from holdgate.ledger.events import Look, TestSetAccess
from holdgate.ledger.git import Git, real_folder
from holdgate.ledger.overlap import IDS
from holdgate.project.project import Project
from holdgate.rows.hashing import Hashes, distinct
from holdgate.rows.samples import Sample, StoredSample
from holdgate.splits.places import TEST_SETS
from holdgate.splits.reserve import FixedTestSet

FOLDER = TEST_SETS
Cause = Literal["look", "renewal"]


class _Entry(BaseModel, defer_build=True):
    """Hashes of all ids of a test set, and of the rows that became unfit for one since the entry before."""

    format: Literal[1] = 1
    test: StoredSample
    used: StoredSample


@frozen
class TestSetRecord:
    """The files of one project. The last names its present test set."""

    root: Path

    def files(self) -> list[Path]:
        return sorted((self.root / FOLDER).glob("*.json"))

    def read(self) -> FixedTestSet | None:
        """None until the first test set is fixed."""
        entries = [_parsed(file) for file in self.files()]
        if not entries:
            return None
        return FixedTestSet(entries[-1].test.hashes, distinct(*(entry.used.hashes for entry in entries)))

    def add(self, test: Hashes, used: Hashes, cause: Cause) -> FixedTestSet:
        """Fix the test set, and give the record as it then stands."""
        before = self.read()
        new = used[~np.isin(used, before.used)] if before else used
        entry = _Entry(test=Sample(distinct(test)), used=Sample(distinct(new)))
        file = self.root / FOLDER / f"{len(self.files()) + 1:04}-{cause}.json"
        write_atomically(file, entry.model_dump_json().encode())
        return FixedTestSet(entry.test.hashes, distinct(new, *([before.used] if before else [])))


def seen_ids(snapshot: Snapshot, access: TestSetAccess) -> Hashes | None:
    """The hashes of all ids that a look showed, if it was at a project's plain test set and the ledger has them."""
    files = access.samples.get(IDS, [])
    # Only a project's test set has a second sample, of all of its splits.
    if access.seal or len(files) < 2:
        return None
    name = access.all_ids if isinstance(access, Look) and access.all_ids else files[0]
    hashes = Sample.from_bytes(snapshot.read(name)).hashes
    return hashes if len(hashes) == access.rows else None


def last_seen(project: Project) -> Hashes | None:
    """The test rows that were last looked at, as far as this clone knows. It never waits for the network.

    A look at a later commit does not count, so that an old commit makes the split that it had.
    """
    with suppress(Refusal):
        snapshot = project.ledger.branch.known_here()
        git = Git(real_folder(project.root))
        head = git.commit_of("HEAD")
        for access in reversed(project.ledger.history(snapshot).of_kind(TestSetAccess)):
            if not _is_later(git, access.commit, head) and (hashes := seen_ids(snapshot, access)) is not None:
                return hashes
    return None


def _is_later(git: Git, commit: str | None, head: str | None) -> bool:
    if commit is None or head is None or commit == head or not commit.isalnum():
        return False
    return not git.attempt("merge-base", "--is-ancestor", head, commit).code


def _parsed(file: Path) -> _Entry:
    try:
        return _Entry.model_validate_json(file.read_bytes())
    except ValidationError as error:
        raise Refusal(
            f"{file} is damaged, or from a later Holdgate, so the test set is not known. Restore it with git, or "
            "upgrade Holdgate."
        ) from error
