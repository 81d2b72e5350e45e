"""Looks that were made before the repository had a remote. `git push` leaves the ledger's branch behind.

So each such look leaves a note among the project's files, by which any other clone can tell that its ledger lacks one.
"""

import json
from collections.abc import Iterator

from holdgate.atomic import write_atomically
from holdgate.config.caveats import Finding
from holdgate.ledger.branch import NO_REMOTE
from holdgate.ledger.events import Look
from holdgate.phrases import counted
from holdgate.release.candidate import Candidate
from holdgate.splits.places import TEST_SETS

_NOTES = TEST_SETS / "local-looks"


def note_if_unshared(candidate: Candidate, look: Look) -> None:
    """Leave a note of a look at a project's test set, if the ledger is in this clone only."""
    if candidate.owner and not candidate.project.ledger.branch.remote:
        note = json.dumps({"format": 1, "look": look.id}) + "\n"
        write_atomically(candidate.owner.root / _NOTES / f"{look.id}.json", note.encode())


def unshared_looks(candidate: Candidate) -> Iterator[Finding]:
    """Refuse a new look while the ledger lacks one that the project has a note of."""
    if candidate.owner is None or candidate.params.ledger.remote == NO_REMOTE:
        return
    noted = {file.stem for file in (candidate.owner.root / _NOTES).glob("*.json")}
    missing = noted - {event.id for event in candidate.snapshot.events}
    if missing:
        yield Finding(
            "unshared_looks",
            f"{_NOTES.as_posix()}/ shows {counted(len(missing), 'look')} that this ledger lacks, made in a clone that "
            "had no remote then. Run `holdgate ledger --shared` in that clone, which pushes its ledger.",
        )
