"""One project's part of the ledger, which all projects of a repository share."""

from dataclasses import replace
from typing import TYPE_CHECKING

from holdgate.frozen import frozen
from holdgate.ledger.accounts import History
from holdgate.ledger.authority import signed
from holdgate.ledger.branch import Branch, Snapshot
from holdgate.ledger.events import Event

if TYPE_CHECKING:
    from holdgate.ledger.signing import Signer


@frozen
class Ledger:
    """The branch, and the project's name on it."""

    branch: Branch
    project: str
    # They sign every event that is made here.
    signers: tuple["Signer", ...] = ()

    def signed_by(self, *signers: "Signer | None") -> "Ledger":
        return replace(self, signers=(*self.signers, *filter(None, signers)))

    def history(self, snapshot: Snapshot) -> History:
        return History(snapshot.events, self.project)

    def event(self, kind: type[Event], **fields: object) -> Event:
        """Make an event in this user's name, at this commit. It is not recorded yet."""
        name, address = self.branch.git.identity()
        who = f"{name} <{address}>" if address else name
        commit = self.branch.git.commit_of("HEAD")
        event = kind.model_validate({"who": who, "commit": commit, "project": self.project, **fields})
        return signed(event, self.signers)
