"""DVC's stages, and which of them lead to which."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field
from pathlib import Path
from typing import Any, TypedDict

from holdgate.config.documents import parse_document
from holdgate.errors import InputError
from holdgate.frozen import frozen
from holdgate.project import commands


class Definition(TypedDict):
    """What dvc.yaml says of a stage, with its variables filled in. The paths are absolute, but may be links."""

    name: str
    file: str
    command: str
    folder: str
    deps: list[str]
    outs: list[str]
    params: dict[str, list[str]]


@frozen
class Stage:
    """One stage of DVC's, with every link in its paths followed."""

    name: str
    file: Path
    command: str
    # Where its command runs.
    folder: Path
    deps: tuple[Path, ...]
    outs: tuple[Path, ...]
    # The keys that it declares in each params file. An empty list stands for the whole file.
    params: dict[Path, list[str]] = field(compare=False)
    # DVC's own object, with what dvc.lock says of the stage.
    source: Any = field(compare=False)

    @staticmethod
    def of(definition: Definition, source: Any = None) -> "Stage":
        return Stage(
            name=definition["name"],
            file=Path(definition["file"]).resolve(),
            command=definition["command"],
            folder=Path(definition["folder"]).resolve(),
            deps=tuple(Path(dep).resolve() for dep in definition["deps"]),
            outs=tuple(Path(out).resolve() for out in definition["outs"]),
            params={Path(file).resolve(): keys for file, keys in definition["params"].items()},
            source=source,
        )

    @property
    def locked_deps(self) -> list[tuple[Path, Any]]:
        """Each of `deps` with DVC's own object for it."""
        return list(zip(self.deps, _local(self.source.deps), strict=True))

    @property
    def locked_outs(self) -> list[tuple[Path, Any]]:
        return list(zip(self.outs, _local(self.source.outs), strict=True))

    def runs(self, command: str) -> bool:
        return commands.runs(self.command, command)

    def only_runs(self, *names: str) -> bool:
        return commands.only_runs(self.command, *names)

    def reads(self, path: Path) -> bool:
        return any(overlaps(path, dep) for dep in self.deps)

    def writes(self, path: Path) -> bool:
        return any(overlaps(path, out) for out in self.outs)


def definition_of(source: Any) -> Definition:
    """Read DVC's own object for a stage."""
    steps = [source.cmd] if isinstance(source.cmd, str) else source.cmd
    return Definition(
        name=source.addressing,
        file=source.path,
        command="\n".join(steps),
        folder=source.wdir,
        deps=[dep.fs_path for dep in _local(source.deps)],
        outs=[out.fs_path for out in _local(source.outs)],
        params={dep.fs_path: list(dep.params) for dep in source.params},
    )


def _local(entries: Sequence[Any]) -> list[Any]:
    """The deps or outs that are files here. A `ds://` data set, a database's table or a URL has no path."""
    return [entry for entry in entries if getattr(entry, "fs_path", None) and entry.protocol == "local"]


def overlaps(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def dvc_root(root: Path) -> Path | None:
    """The top of the DVC repository that a project is in."""
    return next((folder for folder in (root, *root.parents) if (folder / ".dvc").is_dir()), None)


def read_stages(root: Path) -> list[Stage]:
    """Ask DVC for the stages. A project without DVC has none."""
    with open_stages(root) as stages:
        return stages


@contextmanager
def open_stages(root: Path) -> Iterator[list[Stage]]:
    """The stages, with DVC's repository kept open, so that their files can be compared with dvc.lock."""
    if not (root / "dvc.yaml").exists() or dvc_root(root) is None:
        yield []
        return
    # DVC has no limit on what aliases stand for.
    for name in ("dvc.yaml", "params.yaml", "release/dvc.yaml"):
        if (root / name).is_file():
            parse_document((root / name).read_bytes(), name)
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo(str(root)) as repo:
            yield [Stage.of(definition_of(source), source) for source in repo.index.stages if source.cmd]
    except DvcException as error:
        raise InputError(f"DVC cannot read the pipeline: {error}. Correct that, and run `dvc dag`.") from error


def upstream(ends: Sequence[Stage], stages: Sequence[Stage]) -> list[Stage]:
    found = list(ends)
    for later in found:
        found += [stage for stage in stages if stage not in found and any(map(later.reads, stage.outs))]
    return found


def downstream(starts: Sequence[Stage], stages: Sequence[Stage]) -> list[Stage]:
    found = list(starts)
    for earlier in found:
        found += [stage for stage in stages if stage not in found and any(map(stage.reads, earlier.outs))]
    return found


def shown(root: Path, path: Path) -> Path:
    return path.relative_to(root) if path.is_relative_to(root) else path
