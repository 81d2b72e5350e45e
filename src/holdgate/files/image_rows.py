"""Image files as rows that point at them, and the names under which such rows are files again."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from holdgate.errors import InputError
from holdgate.files.cells import as_labels
from holdgate.files.folders import valid_text
from holdgate.files.image_pointers import pointers_to_files
from holdgate.files.image_tables import LABEL, Labelled
from holdgate.files.images import (
    IMAGE,
    IMAGE_PATH,
    MAX_BYTES,
    NEEDS_PILLOW,
    has_further_frames,
    has_pillow,
    image_id,
    on_all_cores,
    opened,
)
from holdgate.files.options import ImageOptions
from holdgate.frozen import frozen
from holdgate.phrases import counted, listed, printable, quoted

_MOST_FAULTS = 20
_UNFIT_FOR_A_FOLDER = r"^\.|[/\\\x00]"


@frozen
class _Loaded:
    id: str
    size: int
    has_further_frames: bool


def image_rows(folder: Path, shown: Path, labelled: Labelled, options: ImageOptions) -> tuple[pl.DataFrame, list[str]]:
    """Read the images, in the order of their ids, which shows nothing of the classes. `shown` names the folder."""
    files = labelled.files
    places = [folder / file for file in files]
    loaded = _load_all(places)
    ids = pl.Series("id", [image.id for image in loaded])
    pointers = pointers_to_files(places, [image.id for image in loaded], [image.size for image in loaded])
    paths = pl.Series(IMAGE_PATH, [valid_text(shown / file) for file in files])
    rows = pl.DataFrame([ids, pointers, paths, *labelled.cells])
    _refuse_two_classes(rows, labelled.answers)

    is_first = ids.is_first_distinct()
    notes = note("image", "passed over, for having the same bytes as another", paths.filter(~is_first).to_list())
    framed = [path for path, image in zip(paths, loaded, strict=True) if image.has_further_frames]
    notes += note("image", "with several frames, of which only the first is compared and decoded", framed)
    if options.group_from:
        groups = _groups(files, shown, options)
        if options.group in rows.columns:
            raise InputError(
                f"--group-from makes a column {quoted(options.group)}, which the rows have already. Rename that, "
                "or give it as --group instead."
            )
        alone = paths.filter(groups.is_null()).to_list()
        notes += note("image", "that --group-from does not fit, each taken for a group of its own", alone)
        rows = rows.with_columns(groups.fill_null(ids))
    return rows.filter(is_first).sort("id"), notes


def note(noun: str, what: str, names: Sequence[str]) -> list[str]:
    """Count and name these files, if there are any."""
    if not names:
        return []
    return [f"{counted(len(names), noun)} {what}: {listed(names, 3)}."]


def _groups(files: Sequence[Path], folder: Path, options: ImageOptions) -> pl.Series:
    """Take the pattern's first group from each file's name, or else from its path in the folder."""
    pattern = re.compile(options.group_from or "")
    groups: list[str | None] = []
    for file in files:
        found = pattern.search(valid_text(file.name)) or pattern.search(valid_text(file.as_posix()))
        if found and found[1]:
            groups.append(found[1])
        else:
            groups.append(None)
    if not any(groups):
        raise InputError(
            f"--group-from {printable(pattern.pattern)} fits no image in {valid_text(folder)}, such as "
            f"{quoted(valid_text(files[0].name))}. Correct the pattern (data.group_from in a project)."
        )
    return pl.Series(options.group, groups, pl.String)


def _load_all(files: Sequence[Path]) -> list[_Loaded]:
    if not has_pillow():
        raise InputError(NEEDS_PILLOW)
    loaded = on_all_cores(lambda n: _load_or_fault(files[n]), len(files), "Reading")
    faults = [one for one in loaded if isinstance(one, str)]
    if len(faults) > _MOST_FAULTS:
        raise InputError(*faults[:_MOST_FAULTS], f"In all, {len(faults):,} images cannot be used.")
    if faults:
        raise InputError(*faults)
    return [one for one in loaded if isinstance(one, _Loaded)]


def _load_or_fault(file: Path) -> _Loaded | str:
    try:
        return _load(file)
    except InputError as error:
        return str(error)


def _load(file: Path) -> _Loaded:
    name = printable(valid_text(file))
    if not file.is_file():
        raise InputError(f"{name} is no regular file, or a link that leads to none. Fetch the image, or remove it.")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES // 10**6} MB for an image. Scale it down.")
    content = file.read_bytes()
    with opened(content, name) as image:
        return _Loaded(image_id(content), len(content), has_further_frames(image))


def _refuse_two_classes(rows: pl.DataFrame, answers: Sequence[str]) -> None:
    if not answers:
        return
    repeated = rows.drop(IMAGE).filter(pl.col("id").is_duplicated())
    repeated = repeated.with_columns(as_labels(repeated[name]) for name in answers)
    torn = repeated.filter(pl.struct(pl.selectors.by_name(answers)).n_unique().over("id") > 1)
    copies = torn.group_by("id", maintain_order=True).agg(pl.col(IMAGE_PATH).unique(maintain_order=True))[IMAGE_PATH]
    if copies.is_empty():
        return
    examples = listed([" = ".join(paths) for paths in copies.to_list()], 3, width=200)
    advice = "Keep each in one."
    if (copies.list.len() == 1).any():
        advice = "Keep each in one, or give --multilabel."
    raise InputError(f"The same image is in two classes ({len(copies):,} in all): {examples}. {advice}")


def lay_out_as_files(rows: pl.DataFrame) -> tuple[list[str], bytes | None]:
    """Name a file for each row: in a folder for its class where that says all, and otherwise beside a table.

    Gives the names, and that table as CSV.
    """
    names = [f"{key}{Path(path).suffix}" for key, path in rows["id", IMAGE_PATH].iter_rows()]
    cells = rows.drop("id", IMAGE, IMAGE_PATH)
    if cells.columns == [LABEL] and not cells[LABEL].str.contains(_UNFIT_FOR_A_FOLDER).any():
        return [f"{label}/{name}" for label, name in zip(cells[LABEL], names, strict=True)], None
    table = pl.DataFrame([pl.Series(IMAGE_PATH, names), *cells]).write_csv()
    return names, table.encode()
