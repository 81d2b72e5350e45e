"""The finding `shared_group`, where the names of images show that two splits have one source photo or person."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import combinations

import polars as pl

from holdgate.config.caveats import Finding
from holdgate.files.images import IMAGE_PATH
from holdgate.frozen import frozen
from holdgate.phrases import counted, printable
from holdgate.splits.compared import image_path_column
from holdgate.splits.dataset import Dataset

# Roboflow names each copy of photo.jpg as photo_jpg.rf.HASH.jpg.
_ROBOFLOW = r"([^/\\]+)\.rf\."
# Of these only the first that the names have counts, since video1 of one patient is not video1 of another.
_OWNERS = ("patient", "subject", "sub-", "participant", "person", "user", "student", "speaker", "writer", "video")


@frozen
class _Clue:
    """`values` has what each image's name shows, or null, for each split. `pattern` would make that the group."""

    noun: str
    pattern: str
    values: list[pl.Series]


def groups_in_file_names(sets: Sequence[Dataset]) -> Iterator[Finding]:
    """Find a person or a source photo that two splits share.

    The finding quotes no name, since an accepted one goes on the ledger.
    """
    column = IMAGE_PATH if sets[0].has_images else image_path_column(sets)
    named = [rows for rows in sets if column in rows.frame.schema]
    if column is None or len(named) < 2:
        return
    paths = [rows.frame[column].cast(pl.String) for rows in named]
    sources = _Clue("source photo", r"(.+)\.rf\.", [names.str.extract(_ROBOFLOW) for names in paths])
    for clue in (_owners(named[0], paths), sources):
        if clue is None:
            continue
        finding = _shared(clue, named)
        if finding:
            yield finding
            return


def _owners(train: Dataset, paths: Sequence[pl.Series]) -> _Clue | None:
    for word in _OWNERS:
        prefix = f"(?i:{word}[-_ ]?(?:id|no)?[-_ ]?)"
        # In a folder for the class `person`, person_1.jpg is a plain counter.
        counter = rf"(?i)(^|[/\\]){word}s?[/\\]{prefix}\d+\.\w+$"
        kept = [names.str.replace(counter, "") for names in paths]
        written = [names.str.extract(rf"(?:^|[^A-Za-z])({prefix}\d+)") for names in kept]
        everyone = pl.concat(written).drop_nulls().unique()
        if len(everyone) < 2 or _are_the_classes(written[0], train):
            continue
        spellings = everyone.str.replace(r"\d+$", "").unique()
        if len(spellings) == 1:
            prefix = spellings[0]
        noun = word.replace("sub-", "subject")
        return _Clue(noun, rf"({prefix}\d+)", [names.str.replace_all(r"\D", "") for names in written])
    return None


def _are_the_classes(owners: pl.Series, train: Dataset) -> bool:
    """Whether the task is to tell these persons apart. Only the training labels are read."""
    labels = train.part(train.columns.label)
    if labels is None:
        return False
    pairs = pl.DataFrame({"owner": owners, "label": labels}).unique()
    return not owners.has_nulls() and pairs.height == owners.n_unique() == labels.n_unique()


def _shared(clue: _Clue, sets: Sequence[Dataset]) -> Finding | None:
    """Report the latest split that shares any, which is the test set if that does."""
    for later, earlier in combinations(reversed(range(len(sets))), 2):
        theirs = clue.values[later].drop_nulls()
        shared = theirs.filter(theirs.is_in(clue.values[earlier].implode()))
        # A declared group in both splits is refused already, and no reason excuses that.
        if shared.is_empty() or sets[earlier].has_group_in(sets[later]).any():
            continue
        flags = f"--group-from {shlex.quote(clue.pattern)}"
        if not sets[0].has_images:
            flags = f"--images FOLDER {flags}"
        return Finding(
            "shared_group",
            f"By the images' names, {printable(sets[earlier].name)} and {printable(sets[later].name)} share "
            f"{counted(shared.n_unique(), clue.noun)}, in {len(shared):,} of the latter's "
            f"{counted(sets[later].frame.height, 'image')}. Keep each in one split, with {flags} "
            "(data.group_from in a project).",
        )
    return None
