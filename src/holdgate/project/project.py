"""The project that a command runs in. It is found once, by searching upward as git does."""

import hashlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from holdgate.config.loading import PARAMS_FILE, find_params_file, load_params
from holdgate.config.params import Params
from holdgate.errors import Refusal
from holdgate.frozen import frozen
from holdgate.ledger.git import Git, real_folder
from holdgate.project.stages import Stage, read_stages

if TYPE_CHECKING:
    from holdgate.ledger.accounts import History
    from holdgate.project.ledger import Ledger
    from holdgate.project.trained_rows import TrainedRows

_TRAINED_ON = Path("release/trained-on")


@frozen
class Project:
    """A folder, and the params that the command has.

    Its ledger and its trained rows are imported when they are asked for, since most runs need neither.
    """

    root: Path
    params: Params

    @staticmethod
    def find(params: Params) -> "Project":
        """The nearest folder with a params.yaml, or else the top of the repository."""
        root = _root_above(params.folder) or _root_above(Path()) or Path.cwd()
        return Project(root, params)

    @cached_property
    def name(self) -> str:
        """What the ledger knows the project by."""
        return self.params.ledger.project or Git(self.root).prefix() or "."

    @cached_property
    def ledger(self) -> "Ledger":
        from holdgate.ledger.branch import Branch
        from holdgate.project.ledger import Ledger

        return Ledger(Branch.at(self.root, self.params.ledger.remote), self.name)

    @cached_property
    def stages(self) -> list[Stage]:
        """The DVC stages. A project without DVC has none."""
        return read_stages(self.root.resolve())

    @cached_property
    def trained_rows(self) -> "TrainedRows":
        from holdgate.project.trained_rows import TrainedRows

        clone_file = None
        if folder := clone_folder(self.root):
            digest = hashlib.sha256(self.name.encode()).hexdigest()
            clone_file = folder / f"given-{digest[:16]}.npz"
        return TrainedRows(clone_file, self.root / _TRAINED_ON)

    def history_known_here(self) -> "History":
        """The events that this clone has seen, for a command that needs no ledger and never waits for the network."""
        from holdgate.ledger.accounts import History

        with suppress(Refusal):
            return self.ledger.history(self.ledger.branch.known_here())
        return History([], "")


def project_params(path: Path | None) -> Params:
    """The named file, or else that of the project around the current folder."""
    path = path or find_params_file(Path())
    return load_params(path) if path else Params()


def clone_folder(place: Path) -> Path | None:
    """Where the clone that holds this folder keeps what it remembers. None outside a git repository."""
    folder = Git(real_folder(place)).common_folder()
    return folder / "holdgate" if folder else None


def _root_above(start: Path) -> Path | None:
    """None outside a git repository."""
    folders = [start.resolve(), *start.resolve().parents]
    if not any((folder / ".git").exists() for folder in folders):
        return None
    return next(folder for folder in folders if (folder / PARAMS_FILE).exists() or (folder / ".git").exists())
