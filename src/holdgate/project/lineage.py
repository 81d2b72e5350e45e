"""Whether dvc.lock shows that a model and its validation report were made from the split that is on disk.

`dvc status` will not do: it calls a frozen stage up to date, and minds edits to code that change no row.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

from holdgate.frozen import frozen
from holdgate.project.stages import Stage, downstream, open_stages, overlaps, shown, upstream
from holdgate.splits.manifest import read_manifest
from holdgate.splits.places import ADOPTED, OWN, places_in


@frozen
class Lineage:
    """`broken` says where the chain does not hold, and `unknown` where it cannot be followed."""

    broken: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)


def trace(root: Path, products: Sequence[Path]) -> Lineage:
    """Follow dvc.lock from the split to the products, which are the model and its validation report.

    Nothing is found in a project whose split is no DVC stage.
    """
    root = root.resolve()
    products = [path.resolve() for path in products]
    team_files = _team_files(root)
    with open_stages(root) as stages:
        splitting = [stage for stage in stages if stage.runs("split")]
        if not team_files:
            starts = [stage for stage in stages if stage.writes(root / OWN.splits["train"])]
        elif any(stage.writes(team_files["train"]) for stage in splitting):
            # The split cut the team's file, so the chain starts there.
            starts = splitting
            team_files = {}
        else:
            # The team's stages train on its own file, so they and the split must have run on the same one.
            starts = [stage for stage in stages if stage.reads(team_files["train"])]
        after_split = downstream(starts, stages)
        if not after_split:
            return Lineage()
        makers = [stage for stage in after_split if any(stage.writes(path) for path in products)]
        chain = upstream(makers, after_split)

        unknown = []
        for path in products:
            if not any(stage.writes(path) for stage in makers):
                unknown.append(f"no stage after the split makes {shown(root, path)}")
        for stage in reversed(chain):
            # `dvc repro --force` writes the present hashes beside a frozen stage's old work.
            if stage.source.frozen:
                unknown.append(f"the stage {stage.name} is frozen")

        versions = _locked_versions(team_files.values(), splitting, chain)
        broken: list[str] = []
        for stage in after_split:
            if stage in chain:
                broken.extend(_faults(root, stage, chain, products, versions))
        return Lineage(broken, unknown)


def _team_files(root: Path) -> dict[str, Path]:
    """Give the team's own file for each split. Only an adopted pipeline has any."""
    if places_in(root) != ADOPTED:
        return {}
    return {split: (root / file).resolve() for split, file in read_manifest(root).sources.items()}


def _locked_versions(team_files: Iterable[Path], splitting: Sequence[Stage], chain: Sequence[Stage]) -> dict[Path, Any]:
    """Give dvc.lock's entry for each file of the chain: as its stage wrote it, or as the split read the team's."""
    versions: dict[Path, Any] = dict.fromkeys(team_files)
    for stage in splitting:
        for path, dep in stage.locked_deps:
            if path in versions:
                versions[path] = dep
    for stage in chain:
        versions.update(stage.locked_outs)
    return versions


def _faults(
    root: Path, stage: Stage, chain: Sequence[Stage], products: Sequence[Path], versions: Mapping[Path, Any]
) -> Iterator[str]:
    """Say if a stage ran on an older version of a file of the chain, or else which of its outputs have changed."""
    for path, dep in stage.locked_deps:
        is_of_chain = any(overlaps(path, file) for file in versions)
        if is_of_chain and not _is_present_version(dep, versions.get(path)):
            yield f"the stage {stage.name} did not run on the present {shown(root, path)}"
            return
    for path, out in stage.locked_outs:
        is_read = any(later.reads(path) for later in chain)
        is_product = any(overlaps(path, product) for product in products)
        if (is_read or is_product) and out.exists and out.changed_checksum():
            yield f"{shown(root, path)} is not what the stage {stage.name} wrote"


def _is_present_version(dep: Any, out: Any) -> bool:
    """Whether a stage's dependency is still as dvc.lock has it. `out` is the entry of whatever made that file."""
    if dep.exists:
        return not dep.changed_checksum()
    # It was not pulled, so the two entries in dvc.lock must agree.
    return out is not None and bool(dep.hash_info) and dep.hash_info == out.hash_info
