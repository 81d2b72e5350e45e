"""Whether any DVC stage could reach the test set outside the release."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from holdgate.config.data import Data
from holdgate.files.seal import is_sealed
from holdgate.project.commands import after_split
from holdgate.project.held_out import HeldOut
from holdgate.project.mentions import Job, Mention, mentions_of
from holdgate.project.stages import Stage, read_stages, shown
from holdgate.splits.places import own_files

_RELEASE_FILE = Path("release/dvc.yaml")


def graph_problems(root: Path, data: Data, read: Callable[[Path], list[Stage]] = read_stages) -> list[str]:
    """What is wrong with the stages as they are now. Nothing for a project that does not use DVC."""
    root = root.resolve()
    stages = read(root)
    if not stages:
        return []
    held_out = HeldOut.of(root, data, stages)
    problems = [_stage_problem(root, data, stage, held_out) for stage in stages]
    if data.adopted and not data.is_cut:
        return [*filter(None, problems), *_unaudited(root, data, held_out)]
    return [*filter(None, problems), *_unnoticed(root, data, held_out)]


def scripts_of_split(held_out: HeldOut) -> set[Path]:
    """Those that the stages which make the split run, and which must name the data."""
    scripts = set()
    for stage in held_out.makers:
        before = set(Job(stage.command, stage.folder, ()).scripts())
        scripts |= before.difference(Job(after_split(stage.command), stage.folder, ()).scripts())
    return scripts


def _stage_problem(root: Path, data: Data, stage: Stage, held_out: HeldOut) -> str | None:
    if stage.file == root / _RELEASE_FILE or stage.only_runs("audit"):
        return None
    tests = [*held_out.tests, held_out.features]
    sources = held_out.sources_closed_to(stage)
    if stage in held_out.makers:
        job = Job(after_split(stage.command), stage.folder, ())
        return _named_problem(root, stage, mentions_of(root, job, ()), tests, held_out)

    for path in filter(stage.reads, tests):
        return _test_problem(root, data, stage, path, held_out)
    for path in filter(stage.reads, sources):
        return _source_problem(root, data, stage, path, held_out)
    job = Job(stage.command, stage.folder, stage.deps, stage.params)
    mentions = mentions_of(root, job, scripts_of_split(held_out))
    if data.is_cut and sources:
        problem = _raw_data_problem(root, data, stage, mentions)
        if problem:
            return problem
    return _named_problem(root, stage, mentions, [*tests, *sources], held_out)


def _raw_data_problem(root: Path, data: Data, stage: Stage, mentions: Sequence[Mention]) -> str | None:
    """Name every line that `adopt --data` leaves for the team to change, and what to write there."""
    raw = (root / (data.path or "")).resolve()
    places = dict.fromkeys(mention.place for mention in mentions if mention.reaches(raw))
    if not places:
        return None
    train = Path(os.path.relpath(root / own_files(data)["train"], stage.folder)).as_posix()
    return (
        f"The stage {stage.name} reads {shown(root, raw)}, with the rows that are held out: it names that file "
        f"{', and '.join(places)}. Change it there to {train}."
    )


def _test_problem(root: Path, data: Data, stage: Stage, path: Path, held_out: HeldOut) -> str:
    if data.adopted:
        return (
            f"The stage {stage.name} reads {shown(root, path)} or a folder that holds it, so every run could "
            f"tune on the test set. Give it {shown(root, held_out.validation)} instead, in its command, its code and "
            "its deps, or narrow its deps to the files that it needs. The release scores the test set."
        )
    return (
        f"The stage {stage.name} depends on {shown(root, path)} or a folder that holds it. Only "
        f"{_RELEASE_FILE} may read the test set: narrow its deps."
    )


def _source_problem(root: Path, data: Data, stage: Stage, path: Path, held_out: HeldOut) -> str:
    what = "the data from before the split, where rows are not held out"
    if data.adopted:
        what = "which the test set is made from"
    return (
        f"The stage {stage.name} depends on {shown(root, path)}, {what}. Let it read "
        f"{shown(root, held_out.train)} or {shown(root, held_out.validation)}."
    )


def _named_problem(
    root: Path, stage: Stage, mentions: Sequence[Mention], closed: Sequence[Path], held_out: HeldOut
) -> str | None:
    for mention in mentions:
        for path in filter(mention.reaches, closed):
            return (
                f"The stage {stage.name} reads {shown(root, path)}, which is held out: it names that file "
                f"{mention.place}. Give it {shown(root, held_out.train)} or {shown(root, held_out.validation)} "
                "instead, or take the name out if it is not used. The release scores the test set."
            )
    return None


def _unnoticed(root: Path, data: Data, held_out: HeldOut) -> Iterator[str]:
    """The data files that could change without the split being made again."""
    for key in ("path", "validation", "test"):
        file = getattr(data, key)
        # A release compares a seal with the one that was split.
        if not file or not held_out.splitting or is_sealed(root / file):
            continue
        if not any(stage.reads((root / file).resolve()) for stage in held_out.makers):
            fix = f"Add ${{data.{key}}} to the deps of `prepare`."
            if data.adopted:
                fix = f"Add {file} to the deps of {data.stage('split')}."
            yield f"No stage would notice a change in data.{key}. {fix}"


def _unaudited(root: Path, data: Data, held_out: HeldOut) -> Iterator[str]:
    for path in (held_out.train, held_out.validation, held_out.tests[0]):
        if not any(stage.reads(path) for stage in held_out.splitting):
            yield f"No stage would audit a change in {shown(root, path)}. Add it to the deps of {data.stage('split')}."
