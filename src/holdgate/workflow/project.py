"""Which project a command is in: its folder, its split and its part of the ledger."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from holdgate.config.loading import PARAMS_FILE, load_params
from holdgate.config.params import Params, Split
from holdgate.ledger.accounts import History
from holdgate.ledger.branch import Branch, Snapshot
from holdgate.ledger.events import Event
from holdgate.ledger.git import Git
from holdgate.splits.manifest import MANIFEST, SPLIT_FILES, Manifest, read_manifest


@dataclass(frozen=True)
class SplitProject:
    """A folder in which `holdgate split` has run."""

    root: Path
    manifest: Manifest

    def file(self, split: Split) -> Path:
        return (self.root / SPLIT_FILES[split]).resolve()


@dataclass(frozen=True)
class Ledger:
    """One project's part of the ledger."""

    branch: Branch
    root: Path
    project: str
    budget: int

    def history(self, snapshot: Snapshot) -> History:
        return History(snapshot.events, self.project)

    def event(self, kind: type[Event], **fields: object) -> Event:
        name, address = self.branch.git.identity()
        who = f"{name} <{address}>" if address else name
        commit = self.branch.git.commit_of("HEAD")
        return kind.model_validate({"who": who, "commit": commit, "project": self.project, **fields})


def split_projects(places: Iterable[Path]) -> list[SplitProject]:
    """Those that hold any of these files or folders, the nearest first."""
    folders = dict.fromkeys(folder for place in places for folder in _upwards(place))
    return [SplitProject(folder, read_manifest(folder)) for folder in folders if (folder / MANIFEST).is_file()]


def project_params(path: Path | None) -> Params:
    """The named file, or else that of the project around the current folder."""
    if path is None and (root := _project_root(Path())) and (root / PARAMS_FILE).exists():
        path = PARAMS_FILE if root == Path.cwd().resolve() else root / PARAMS_FILE
    return load_params(path) if path else Params()


def open_ledger(params: Params, root: Path | None = None) -> Ledger:
    """Unless it is given, the project's folder is the nearest with a params.yaml, or else the repository."""
    root = root or _project_root(params.folder) or _project_root(Path()) or Path.cwd()
    branch = Branch.at(root, params.ledger.remote)
    prefix = Git(root).attempt("rev-parse", "--show-prefix").text.rstrip("/")
    return Ledger(branch, root, params.ledger.project or prefix or ".", params.ledger.budget)


def _project_root(start: Path) -> Path | None:
    """None outside a git repository."""
    folders = _upwards(start)
    top = next((place for place, folder in enumerate(folders) if (folder / ".git").exists()), None)
    if top is None:
        return None
    return next((folder for folder in folders[:top] if (folder / PARAMS_FILE).exists()), folders[top])


def _upwards(place: Path) -> list[Path]:
    return [place.resolve(), *place.resolve().parents]
