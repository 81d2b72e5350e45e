"""`holdgate init`: a working project, with nothing overwritten."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from holdgate.atomic import all_or_nothing, remove_abandoned_drafts
from holdgate.columns.class_names import is_several
from holdgate.config.data import Data
from holdgate.config.documents import parse_document, read_document
from holdgate.config.loading import PARAMS_FILE, load_params
from holdgate.config.params import Params
from holdgate.config.sections import has_gates, own_keys
from holdgate.errors import InputError
from holdgate.files.cells import as_labels
from holdgate.files.folders import list_files
from holdgate.files.image_folders import (
    inner_splits,
    is_image_folder,
    open_data,
    refuse_unused_images,
    without_wrappers,
)
from holdgate.files.options import read_options
from holdgate.files.table import open_table
from holdgate.ledger.branch import NO_REMOTE
from holdgate.phrases import counted, listed, printable
from holdgate.project.stages import open_stages, overlaps
from holdgate.splits.columns import Columns
from holdgate.splits.reading import columns_read_as_numbers
from holdgate.starter import ci
from holdgate.starter.attributes import attributes
from holdgate.starter.files import DIGITS_IGNORED, DIGITS_SCRIPT, project_files, stage_outputs
from holdgate.starter.own_data import as_seen_from, checked_columns, draft_params, refuse_unfit_paths, with_sealed_terms
from holdgate.starter.repository import (
    differs,
    draft_new,
    draft_repositories,
    draft_rules,
    dvc_root,
    dvc_state_explained,
    top_of,
)
from holdgate.starter.settings import for_own_data, with_shared_ledger
from holdgate.starter.setup import ci_files, release_hint
from holdgate.starter.sizes import expected_class_sizes
from holdgate.starter.tracking import ignore_rules, track, untracked_data

_OWN_FOLDER = "give a new project a folder of its own, as in `holdgate init classifier`"


def start(folder: Path, own: Params | None, service: str | None) -> list[str]:
    """Write the project, and return what to tell the user. `own` has the flags that describe the user's data."""
    files = project_files()
    raw: list[str] = []
    if own:
        own = with_sealed_terms(own)
        raw = own.data.raw()
        placed = own.model_copy(update={"data": _data_section(own, folder)})
        sizes = expected_class_sizes(_with_typed_images(placed, own), folder)
        files = for_own_data(files, placed, sizes, has_images=any(is_image_folder(Path(file)) for file in raw))
    elif service:
        files["params.yaml"] = with_shared_ledger(files["params.yaml"])
    ignored = files.pop(".gitignore")
    if _is_project(folder):
        data = load_params(folder / PARAMS_FILE).data
        _refuse_another_project(folder, data, files["params.yaml"] if own else None)
        files.pop(DIGITS_SCRIPT, None)
        ignored = ignored.replace(DIGITS_IGNORED, "")
    else:
        data = _data_in(files["params.yaml"])
        _refuse_overwriting(folder, files, data if own else Data())

    top = top_of(folder)
    wanted = {folder / name: text for name, text in files.items()}
    notes: list[str] = []
    if service:
        has_images = any(is_image_folder(Path(os.path.normpath(folder.resolve() / file))) for file in data.raw())
        more, notes = ci_files(folder, top, service, ci.Project(data, has_images=has_images))
        wanted |= more
    untracked = untracked_data(raw, top)
    rules = ignore_rules(untracked, top) | attributes(folder, top, data.raw())
    own_rules = folder.resolve() / ".gitignore"
    rules[own_rules] = ignored + rules.get(own_rules, "")
    written = _write(folder, top, wanted, rules)

    params = load_params(folder / PARAMS_FILE)
    notes += _track(untracked, folder, top)
    if own:
        notes += _multilabel_hint(own, data.label)
    if service and params.ledger.remote == NO_REMOTE:
        notes.append("CI needs a shared ledger: set `ledger.remote: origin` in params.yaml.")
    return [_summary(folder, written, len(wanted) - written), *notes, _training_hint(folder), release_hint(params)]


def _with_typed_images(placed: Params, own: Params) -> Params:
    """Keep the images' path as it was typed. The project has no params.yaml yet, so paths still start from here."""
    return placed.model_copy(update={"data": placed.data.model_copy(update={"images": own.data.images})})


def _write(folder: Path, top: Path, wanted: Mapping[Path, str], rules: Mapping[Path, str]) -> int:
    """Give the number of new files. params.yaml is the last, since it makes the folder a project."""
    remove_abandoned_drafts(folder)
    others = dict(wanted)
    params = others.pop(folder / PARAMS_FILE)
    with all_or_nothing() as drafts:
        draft_rules(drafts, rules)
        draft_repositories(drafts, folder, top)
        written = len(draft_new(drafts, others))
        if not os.path.lexists(folder / PARAMS_FILE):
            draft_params(drafts, folder / PARAMS_FILE, params)
            written += 1
    return written


def _track(untracked: list[Path], folder: Path, top: Path) -> list[str]:
    if not untracked:
        return []
    with dvc_state_explained(), open_stages(folder.resolve()) as stages:
        outs = [out for stage in stages for out in stage.outs]
    return track(untracked, dvc_root(folder, top), outs)


def _is_project(folder: Path) -> bool:
    has_files = (folder / "release/dvc.yaml").exists() and (folder / PARAMS_FILE).exists()
    return has_files and has_gates(read_document(folder / PARAMS_FILE))


def _data_in(params: str) -> Data:
    keys = own_keys(PARAMS_FILE, parse_document(params, PARAMS_FILE))
    return Data.model_validate(keys["data"])


def _refuse_another_project(folder: Path, data: Data, params: str | None) -> None:
    if data.adopted:
        raise InputError("This pipeline has its gates from `holdgate adopt`. Run that again, with --ci for CI.")
    if params and (folder / PARAMS_FILE).read_text(encoding="utf-8") != params:
        raise InputError(f"{folder / PARAMS_FILE} exists, and is left alone. Edit its `data` section instead.")


def _refuse_overwriting(folder: Path, files: Mapping[str, str], data: Data) -> None:
    """Refuse to overwrite anything: now, or at the first `dvc repro`, which deletes what lies where a stage writes."""
    place = folder.resolve()
    taken = [name for name, text in files.items() if differs(folder / name, text)]
    if taken:
        raise InputError(
            f"{printable(place)} already has its own {listed(taken)}, and nothing is overwritten. "
            f"Add the gates to that pipeline with `holdgate adopt`, or {_OWN_FOLDER}."
        )
    outputs = stage_outputs(files)
    taken = [name for name in outputs if os.path.lexists(folder / name)]
    for file in data.raw():
        if any(overlaps((place / file).resolve(), place / name) for name in outputs):
            taken.append(file)
    if taken:
        raise InputError(
            f"{printable(place)} already has its own {listed(dict.fromkeys(taken))}, where the stages would write. "
            f"Move that, or {_OWN_FOLDER}."
        )


def _data_section(own: Params, folder: Path) -> Data:
    files = {key: Path(getattr(own.data, key)) for key in ("path", "validation", "test") if getattr(own.data, key)}
    for file in files.values():
        if not file.exists():
            list_files(str(file))
            raise InputError(f"DVC cannot follow the pattern {file}. Name the folder that holds the shards.")
    refuse_unused_images([str(file) for file in files.values()], own.data.images)
    parts = inner_splits(files["path"], read_options(own))
    twice = [key for key in parts if key in files and key != "path"]
    if twice:
        raise InputError(f"{printable(files['path'])} has its own {twice[0]} folder. Drop --{twice[0]}.")
    files |= parts
    files = dict(zip(files, without_wrappers(list(files.values()), read_options(own)), strict=True))
    paths = {key: as_seen_from(folder, file) for key, file in files.items()}
    if own.data.images:
        paths["images"] = as_seen_from(folder, Path(own.data.images))
    refuse_unfit_paths(paths.values())
    typed = own.data.model_copy(update={key: str(file) for key, file in files.items()})
    typed = _with_number_columns(own.model_copy(update={"data": typed}))
    return checked_columns(own.model_copy(update={"data": typed})).model_copy(update=paths)


def _with_number_columns(own: Params) -> Data:
    """Name the columns that are certainly numbers, which is safe since a new project has no split to keep."""
    files = [file for file in own.data.files().values() if Path(file).is_file()]
    if not files or own.data.images:
        return own.data
    tables = [open_data(file, read_options(own)) for file in files]
    found = columns_read_as_numbers(tables, Columns.stated_in(own), own.classes)
    names = tuple(dict.fromkeys([*own.data.number_columns, *found]))
    return own.data.model_copy(update={"number_columns": names})


def _multilabel_hint(own: Params, label: str | None) -> list[str]:
    if own.multilabel or not own.data.path or is_image_folder(Path(own.data.path)):
        return []
    table = open_table(own.data.path, read_options(own))
    column = table.find(label)
    if column is None:
        return []
    names = set(as_labels(table.head[column]).drop_nulls())
    several = sorted(name for name in names if is_several(name, names))
    if not several:
        return []
    return [
        f"Warning: {printable(listed(several, 3))} will each count as one class. If a row has several labels, set "
        "`multilabel: true` under `holdgate:` in params.yaml, as --multilabel does."
    ]


def _summary(folder: Path, written: int, kept: int) -> str:
    done = f"Wrote {counted(written, 'file')} in {printable(folder.resolve())}"
    if kept:
        done += f", and kept {kept} that were there"
    return f"{done}. The gates are in params.yaml."


def _training_hint(folder: Path) -> str:
    command = "dvc repro"
    if folder.resolve() != Path.cwd().resolve():
        command = f"cd {printable(shlex.quote(str(folder)))} && {command}"
    return f"Train, and judge on validation:  {command}"
