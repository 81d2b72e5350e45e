"""`holdgate adopt`: the gates, added to a DVC pipeline that exists."""

import difflib
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import yaml

from holdgate.atomic import all_or_nothing
from holdgate.config.data import Data
from holdgate.config.documents import parse_document, read_document
from holdgate.config.loading import PARAMS_FILE, load_params
from holdgate.config.params import Params
from holdgate.config.sections import SECTION
from holdgate.errors import InputError
from holdgate.files.image_folders import open_data
from holdgate.files.options import read_options
from holdgate.phrases import listed, printable
from holdgate.project.graph import graph_problems
from holdgate.project.lock_history import read_before
from holdgate.project.repointing import Repointing
from holdgate.project.stages import Stage, open_stages, overlaps
from holdgate.splits.own_files import require_cuttable
from holdgate.splits.places import ADOPTED, own_files
from holdgate.starter import ci
from holdgate.starter.adoption import Adoption, Extended, with_keys
from holdgate.starter.attributes import attributes
from holdgate.starter.files import PREVIEW_SCRIPT, project_files
from holdgate.starter.own_data import checked_columns, draft_params, refuse_unfit_paths, with_sealed_terms
from holdgate.starter.repository import draft_new, draft_rules, dvc_state_explained, top_of
from holdgate.starter.setup import ci_files, release_hint
from holdgate.starter.sizes import expected_class_sizes
from holdgate.workflow.predict import require_placeholders

_STAGES_FILE = Path("dvc.yaml")
_RELEASE_FILE = Path("release/dvc.yaml")
_REPORT_FILES = ("report.*", "junit.xml", "misclassified.csv")


def adopt(stated: Params, model: Path, predict: str, service: str | None) -> list[str]:
    """Add what is missing, in the current folder, and return what to tell the user."""
    here = Path.cwd().resolve()
    is_in_dvc = any((folder / ".dvc").is_dir() for folder in (here, *here.parents))
    if not _STAGES_FILE.exists() or not is_in_dvc:
        raise InputError("There is no DVC pipeline here. Run this beside your dvc.yaml, or start with `holdgate init`.")
    stated = with_sealed_terms(stated)
    # Holdgate reads both files before DVC does, which has no limit on their aliases.
    parse_document(_STAGES_FILE.read_bytes(), _STAGES_FILE)
    document = {}
    if PARAMS_FILE.exists():
        document = read_document(PARAMS_FILE)
    _refuse_unknown_variables(predict)

    # Work out every change before any is made.
    with dvc_state_explained(), open_stages(here) as stages:
        adoption = _planned(stated, model, predict, stages)
        is_traced = any(stage.writes(model.resolve()) for stage in stages)
        repointed = _repointed(adoption.data, stages)
    edits = _edits(adoption, document, repointed)
    texts = repointed | {path: edit.text for path, edit in edits.items()}
    new_files = {_RELEASE_FILE: adoption.release(), Path(PREVIEW_SCRIPT): project_files()[PREVIEW_SCRIPT]}
    top = top_of(Path())
    notes: list[str] = []
    if service:
        for_ci, notes = ci_files(Path(), top, service, ci.Project(adoption.data, adoption.model, adoption.reports))
        new_files |= for_ci

    changes = [f"Added to {path}:\n{_as_addition(edit.added)}" for path, edit in edits.items()]
    for path, text in repointed.items():
        changes.append(f"Changed in {printable(path)}:\n{_as_change(_text_of(path), text)}")
    changes += _write(_git_rules(adoption, top), texts, new_files)
    if not changes:
        changes.append("Nothing to add: this pipeline has its gates, in params.yaml.")
    if not is_traced:
        notes.append(f"Warning: no stage has {printable(model)} among its outs, so a release will have a caveat.")
    notes += _obstacles_to_release(here, adoption.data)
    return [*changes, *notes, "Train, and judge on validation:  dvc repro", release_hint(stated)]


def _git_rules(adoption: Adoption, top: Path) -> dict[Path, str]:
    """Write the rules for .gitignore and for each .gitattributes."""
    ignored = f"# What Holdgate's stages write.\n/{ADOPTED.folder}/\n"
    for name in _REPORT_FILES:
        ignored += f"/{adoption.reports}/*/{name}\n"
    hashed = ("/release/**", f"/{adoption.reports}/**")
    return {Path(".gitignore"): ignored} | attributes(Path(), top, adoption.data.files().values(), hashed)


def _write(rules: Mapping[Path, str], edited: Mapping[Path, str], new_files: Mapping[Path, str]) -> list[str]:
    """Write all changes, and say which files are new and which got rules.

    In this order a second run can go on from any point, since Holdgate's stages show that release/ is its own.
    """
    with all_or_nothing() as drafts:
        extended = draft_rules(drafts, rules)
        if PARAMS_FILE in edited:
            draft_params(drafts, PARAMS_FILE, edited[PARAMS_FILE])
        for path, text in edited.items():
            if path not in (PARAMS_FILE, _STAGES_FILE):
                drafts.edit(path, text.encode())
        if _STAGES_FILE in edited:
            drafts.edit(_STAGES_FILE, edited[_STAGES_FILE].encode())
        written = draft_new(drafts, new_files)
    lines = [f"Wrote {printable(os.path.relpath(path))}." for path in written]
    lines += [f"Added rules to {printable(os.path.relpath(path))}." for path in extended]
    return lines


def _obstacles_to_release(root: Path, data: Data) -> list[str]:
    """Tell of the stages that have read the test set, or still would."""
    lines = []
    warning = read_before(root, data)
    if warning:
        lines.append(f"Warning: {printable(warning)} Until then, a release is refused unless you accept read_by_stage.")
    problems = graph_problems(root, load_params().data)
    if problems:
        lines += [f"Problem: {printable(problem)}" for problem in problems]
        lines.append("`dvc repro` stops at holdgate_guard until that is mended.")
    return lines


def _refuse_unknown_variables(command: str) -> None:
    """Refuse a `${...}` in the command that params.yaml lacks, since DVC could then not read the pipeline."""
    if "${" not in command:
        return
    from dvc.exceptions import DvcException
    from dvc.parsing.context import Context
    from dvc.utils.serialize import load_yaml

    try:
        variables = {}
        if PARAMS_FILE.exists():
            variables = load_yaml(PARAMS_FILE)
        Context(variables).resolve_str(command)
    except DvcException as error:
        raise InputError(
            f"DVC would read the ${{...}} in --predict as a key of {PARAMS_FILE}: {error}. Write a variable of the "
            "shell without braces, as $NAME. Nothing was changed."
        ) from error


def _planned(stated: Params, model: Path, predict: str, stages: Sequence[Stage]) -> Adoption:
    """Check what was given against the pipeline, and settle all that Holdgate's stages must know."""
    require_placeholders(predict, "--predict")
    files = {}
    for key in ("path", "validation", "test"):
        file = getattr(stated.data, key)
        if file:
            files[key] = Path(file)
    _refuse_overlapping(list(files.values()))
    _require_present_or_made([*files.values(), model], stages)

    paths = {key: _from_here(file) for key, file in files.items()}
    adopted = stated.data.model_copy(update={"adopted": True})
    data = checked_columns(stated.model_copy(update={"data": adopted}))
    data = data.model_copy(update=paths)
    if data.is_cut and files["path"].is_file():
        require_cuttable(open_data(files["path"], read_options(stated)))

    # Holdgate's own stage is there already if `adopt` has run before.
    own_stages = [stage for stage in stages if stage.only_runs("check") and data.stage("metrics") in stage.name]
    if own_stages:
        can_use_reports = own_stages[0].writes(Path("reports/validation").resolve())
    else:
        _refuse_overwriting()
        can_use_reports = not _team_uses_reports(stages)
    reports = "reports" if can_use_reports else "holdgate-reports"

    model_path = _from_here(model)
    scripts = tuple(file for file in _files_named(predict) if file not in (model_path, *paths.values()))
    refuse_unfit_paths([*paths.values(), model_path, *scripts])
    sizes = expected_class_sizes(stated.model_copy(update={"data": data}), Path())
    return Adoption(data, stated, model_path, predict, scripts, reports, sizes)


def _refuse_overlapping(files: Sequence[Path]) -> None:
    for one, other in combinations(files, 2):
        if overlaps(one.resolve(), other.resolve()):
            raise InputError(f"{listed(files)} must be different files or folders, none inside another.")


def _require_present_or_made(paths: Sequence[Path], stages: Sequence[Stage]) -> None:
    for path in paths:
        is_made = any(stage.writes(path.resolve()) for stage in stages)
        if not path.exists() and not is_made:
            raise InputError(f"{printable(path)} is not here, and no stage makes it. Check the path, or `dvc pull` it.")


def _refuse_overwriting() -> None:
    taken = [str(path) for path in (_RELEASE_FILE, ADOPTED.folder) if os.path.lexists(path)]
    if taken:
        raise InputError(f"This folder already has its own {listed(taken)}, and nothing is overwritten. Move it.")


def _team_uses_reports(stages: Sequence[Stage]) -> bool:
    """Whether the team has files where Holdgate's reports would go, or tracks or reads the whole of reports/."""
    for split in ("validation", "test"):
        place = Path("reports", split).resolve()
        if place.exists() or any(stage.writes(place) for stage in stages):
            return True
    reports = Path("reports").resolve()
    deps = [dep for stage in stages for dep in stage.deps]
    return Path("reports.dvc").exists() or any(reports.is_relative_to(dep) for dep in deps)


def _from_here(file: Path) -> str:
    """Give a path as it goes in dvc.yaml: relative if it is anywhere in the repository, so that any clone works."""
    file = Path(os.path.normpath(file.absolute()))
    if file.is_relative_to(top_of(Path())):
        return Path(os.path.relpath(file)).as_posix()
    return file.as_posix()


def _repointed(data: Data, stages: Sequence[Stage]) -> dict[Path, str]:
    """Point the team's stages at the training rows in place of the raw data, and give each changed file's text."""
    if not data.is_cut:
        return {}
    train = Path(own_files(data)["train"]).resolve()
    repointing = Repointing(Path.cwd().resolve(), Path(data.path or "").resolve(), train, stages)
    if not repointing.readers and not any(stage.reads(train) for stage in stages):
        raise InputError(
            f"No stage reads {printable(data.path)}, so none can be given a part of it. Check the path, or add it to "
            "the deps of the stage that divides it. Nothing was changed."
        )
    texts = {Path(os.path.relpath(file)): text for file, text in repointing.texts().items()}
    for file, text in texts.items():
        parse_document(text, file)
    return texts


def _files_named(command: str) -> list[str]:
    """Find the project's files that a command names, by path or as a module. A change in one must rerun it."""
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    found = []
    for word in words:
        _, _, value = word.rpartition("=")
        as_module = value.replace(".", "/") + ".py"
        for name in (value, as_module):
            file = Path(name)
            exists = os.path.isfile(name)  # noqa: PTH113 (a word may be too long for a name)
            if exists and not file.is_absolute() and not file.is_symlink():
                found.append(file.as_posix())
    return list(dict.fromkeys(found))


def _edits(adoption: Adoption, document: Mapping[str, Any], repointed: Mapping[Path, str]) -> dict[Path, Extended]:
    """Add what the team's params.yaml and dvc.yaml lack, and give those of the two that lacked anything."""
    section = document.get(SECTION) or {}
    if "gates" in document and "gates" not in section:
        raise InputError(
            f"{PARAMS_FILE} has `gates` at its top, which a `{SECTION}` section would overrule. If they are "
            f"Holdgate's, move them and its other keys under `{SECTION}:`, and run this again."
        )
    if "data" in section and load_params().data != adoption.data:
        raise InputError(
            f"{PARAMS_FILE} has another {SECTION}.data, and is left alone. Edit that and the stages instead."
        )
    stages = _with_stages(repointed.get(_STAGES_FILE) or _text_of(_STAGES_FILE), adoption)
    params_text = repointed.get(PARAMS_FILE) or _text_of(PARAMS_FILE)
    params = with_keys(PARAMS_FILE, params_text, SECTION, adoption.params())
    edits = {PARAMS_FILE: params, _STAGES_FILE: stages}
    return {path: edit for path, edit in edits.items() if edit.added}


def _with_stages(text: str, adoption: Adoption) -> Extended:
    """Add Holdgate's stages to dvc.yaml. The guard goes first, where DVC starts, so that it can stop any other."""
    stages = adoption.stages()
    guard_name = adoption.data.stage("guard")
    guard = {guard_name: stages.pop(guard_name)}
    at_top = with_keys(_STAGES_FILE, text, "stages", guard, first=True)
    at_end = with_keys(_STAGES_FILE, at_top.text, "stages", stages)
    if not at_end.added and not all(_has_command(at_end.text, name, block) for name, block in stages.items()):
        raise InputError(f"{_STAGES_FILE} has Holdgate's stages with another --model or --predict. Edit them instead.")
    if not at_top.added:
        return at_end
    return Extended(at_end.text, at_top.added.rstrip("\n") + "\n" + at_end.added)


def _has_command(text: str, name: str, block: str) -> bool:
    """Whether the stage of this name runs the command of `block`. The flags of `check` are the team's to change."""
    if name == "holdgate_metrics":
        return True
    present = yaml.load(text, yaml.BaseLoader)["stages"][name]
    wanted = yaml.load(block, yaml.BaseLoader)[name]
    return _unquoted(str(present.get("cmd"))) == _unquoted(wanted["cmd"])


def _unquoted(command: str) -> str:
    return re.sub(r"['\"\\]", "", command)


def _text_of(path: Path) -> str:
    """Read a file with its line ends as they are. One that is missing is empty."""
    if not path.exists():
        return ""
    return path.read_bytes().decode()


def _as_change(old: str, new: str) -> str:
    """Show the lines that differ, each after a - or a +."""
    diff = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=0))
    # The first two lines of a diff name its files.
    changes = [line for line in diff[2:] if not line.startswith("@@")]
    return "\n".join(f"{line[0]} {printable(line[1:])}" for line in changes)


def _as_addition(lines: str) -> str:
    return "\n".join(f"+ {printable(line)}".rstrip() for line in lines.strip("\n").split("\n"))
