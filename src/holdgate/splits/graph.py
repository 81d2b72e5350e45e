"""Whether any DVC stage could reach the test set outside the release."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from holdgate.config.data import Data
from holdgate.errors import InputError
from holdgate.splits.manifest import SPLIT_FILES, TEST_FEATURES, TEST_LABELS

_RELEASE_FILE = Path("release/dvc.yaml")


@dataclass(frozen=True)
class Stage:
    name: str
    file: Path
    command: str
    deps: tuple[Path, ...]
    outs: tuple[Path, ...]
    # DVC's own object, with what dvc.lock says of the stage.
    source: Any = field(compare=False)

    def only_runs(self, command: str) -> bool:
        return re.fullmatch(rf"(\S*python\S* -m |\S*/)?holdgate {command}\b[^;&|\n]*", self.command.strip()) is not None

    def reads(self, path: Path) -> bool:
        return any(overlaps(path, dep) for dep in self.deps)

    def writes(self, path: Path) -> bool:
        return any(overlaps(path, out) for out in self.outs)


def overlaps(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def graph_problems(root: Path, data: Data) -> list[str]:
    """Nothing for a project that does not use DVC."""
    with open_stages(root.resolve()) as stages:
        return list(_problems(root.resolve(), data, stages))


@contextmanager
def open_stages(root: Path) -> Iterator[list[Stage]]:
    if not (root / "dvc.yaml").exists() or not any((folder / ".dvc").is_dir() for folder in (root, *root.parents)):
        yield []
        return
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo(str(root)) as repo:
            yield [
                Stage(
                    stage.addressing,
                    Path(stage.path).resolve(),
                    "\n".join([stage.cmd] if isinstance(stage.cmd, str) else stage.cmd),
                    tuple(Path(dep.fs_path).resolve() for dep in stage.deps),
                    tuple(Path(out.fs_path).resolve() for out in stage.outs),
                    stage,
                )
                for stage in repo.index.stages
                if stage.cmd
            ]
    except DvcException as error:
        raise InputError(f"DVC cannot read the pipeline: {error}. Correct that, and run `dvc dag`.") from error


def _problems(root: Path, data: Data, stages: Sequence[Stage]) -> Iterator[str]:
    splitting = [stage for stage in stages if stage.only_runs("split") and stage.file.parent == root]
    before = upstream(splitting, stages)
    sealed = [root / TEST_LABELS, root / TEST_FEATURES]
    unsplit = [(root / file).resolve() for file in (data.path, data.test) if file and splitting]
    unsplit += [path for stage in before for path in stage.outs if any(later.reads(path) for later in before)]
    for stage in stages:
        if stage.file == root / _RELEASE_FILE or stage.only_runs("audit") or stage in splitting:
            continue
        if reached := next(filter(stage.reads, sealed), None):
            yield (
                f"The stage {stage.name} depends on {shown(root, reached)} or a folder that holds it. Only "
                f"{_RELEASE_FILE} may read the test set: narrow its deps."
            )
        elif stage not in before and (reached := next(filter(stage.reads, unsplit), None)):
            yield (
                f"The stage {stage.name} depends on {shown(root, reached)}, the data from before the split, where "
                f"rows are not held out. Let it read {SPLIT_FILES['train']}."
            )
    for key in ("path", "validation", "test"):
        file = getattr(data, key)
        if file and splitting and not any(stage.reads((root / file).resolve()) for stage in before):
            yield f"No stage would notice a change in data.{key}. Add ${{data.{key}}} to the deps of `prepare`."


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
