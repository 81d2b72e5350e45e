"""Which files hold a project's test rows, and which stages may touch them because they make the split."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from holdgate.config.data import Data
from holdgate.errors import InputError
from holdgate.files.options import ReadOptions
from holdgate.frozen import frozen
from holdgate.project.stages import Stage, upstream
from holdgate.splits.places import ADOPTED, OWN, own_files


@frozen
class HeldOut:
    """The files of a project's splits, and the stages that make them."""

    # The labelled test files, and the same rows without labels.
    tests: list[Path]
    features: Path
    # The data that the test rows are cut from, at each step before the split.
    sources: list[Path]
    # What a model is trained and tuned on.
    train: Path
    validation: Path
    # The stages that run `holdgate split`, and those that lead to the test files, these included.
    splitting: list[Stage]
    makers: list[Stage]

    @staticmethod
    def of(root: Path, data: Data, stages: Sequence[Stage]) -> "HeldOut":
        splitting = [stage for stage in stages if stage.runs("split") and stage.file.parent == root]
        if data.is_cut:
            return _adopted_with_raw_data(root, data, stages, splitting)
        if data.adopted:
            return _adopted_with_own_splits(root, data, stages, splitting)
        return _made_by_init(root, data, stages, splitting)

    def sources_closed_to(self, stage: Stage) -> list[Path]:
        """List the data from before the split that a stage may not read.

        None are closed to a stage that makes a split, since it must read what the test file is cut from too.
        """
        if stage in self.makers or stage.writes(self.train) or stage.writes(self.validation):
            return []
        return self.sources


def _made_by_init(root: Path, data: Data, stages: Sequence[Stage], splitting: list[Stage]) -> HeldOut:
    """Describe a project in which `holdgate split` makes all splits, from the data and what stages made of them."""
    makers = upstream(splitting, stages)
    sources = []
    if splitting:
        sources = [(root / file).resolve() for file in (data.path, data.test, data.images) if file]
    reports: list[Path] = []
    for stage in makers:
        if stage.only_runs("audit"):
            reports += stage.outs
        for path in stage.outs:
            if any(later.reads(path) for later in makers):
                sources.append(path)
    return HeldOut(
        tests=[root / OWN.splits["test"]],
        features=root / OWN.test_features,
        sources=[path for path in dict.fromkeys(sources) if path not in reports],
        train=root / OWN.splits["train"],
        validation=root / OWN.splits["validation"],
        splitting=splitting,
        makers=makers,
    )


def _adopted_with_raw_data(root: Path, data: Data, stages: Sequence[Stage], splitting: list[Stage]) -> HeldOut:
    """Describe a pipeline in which the split comes first, and the team's stages read its files in their own form."""
    own = _made_by_init(root, data, stages, splitting)
    train, validation, test = [(root / file).resolve() for file in own_files(data).values()]
    # The stages that fetch the raw data may keep copies of the rows on the way.
    on_the_way: set[Path] = set()
    for stage in own.makers:
        if stage not in splitting:
            on_the_way.update(stage.deps, stage.outs)
    copies = [path for path in sorted(on_the_way) if path not in own.sources and _holds_rows(path, data.label)]
    sources = [*own.sources, *copies]
    return replace(
        own,
        tests=[test, root / ADOPTED.splits["test"]],
        features=root / ADOPTED.test_features,
        sources=[path for path in sources if path != test],
        train=train,
        validation=validation,
    )


def _adopted_with_own_splits(root: Path, data: Data, stages: Sequence[Stage], splitting: list[Stage]) -> HeldOut:
    """Describe a pipeline whose stages read the team's own training and validation files, and may make all three."""
    train, validation, test = ((root / file).resolve() for file in data.files().values())
    makers = upstream([stage for stage in stages if stage.writes(test)], stages)
    inputs = {path for stage in makers for path in stage.deps} - {train, validation}
    return HeldOut(
        tests=[test, root / ADOPTED.splits["test"]],
        features=root / ADOPTED.test_features,
        sources=[path for path in sorted(inputs) if _holds_rows(path, data.label)],
        train=train,
        validation=validation,
        splitting=splitting,
        makers=[*makers, *splitting],
    )


def _holds_rows(path: Path, label: str | None) -> bool:
    """Whether a path holds labelled rows, and not the code or the list of classes that two stages may well share."""
    # These load polars, which the guard needs for nothing else.
    from holdgate.files.image_folders import is_image_folder
    from holdgate.files.table import open_table

    with suppress(InputError):
        if is_image_folder(path):
            return True
        table = open_table(path, ReadOptions(names=(label or "",)))
        column = table.find(label)
        return column is not None and bool(table.head[column].is_duplicated().any())
    return False
