"""`holdgate init`: a working project, with nothing overwritten."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from holdgate.columns.class_names import is_several
from holdgate.config.data import Data
from holdgate.config.documents import read_document
from holdgate.config.loading import PARAMS_FILE, load_params
from holdgate.config.params import Params
from holdgate.config.sections import has_gates
from holdgate.errors import InputError
from holdgate.files.cells import as_labels
from holdgate.files.folders import list_files
from holdgate.files.image_folders import is_image_folder, open_data, split_folders
from holdgate.files.options import read_options
from holdgate.files.seal import is_sealed, parse_seal, seal_text_of
from holdgate.files.table import refuse_unused_options
from holdgate.ledger.branch import NO_REMOTE
from holdgate.ledger.git import Git
from holdgate.phrases import counted, listed, printable
from holdgate.splits.dataset import Columns, find_columns, read_datasets
from holdgate.splits.label_sets import marks_of
from holdgate.splits.periods import times_of
from holdgate.starter import ci
from holdgate.starter.attributes import attributes
from holdgate.starter.files import DIGITS_IGNORED, DIGITS_SCRIPT, project_files
from holdgate.starter.settings import for_own_data, with_shared_ledger

_SEALED_TERMS = ("gates", "costs", "evidence", "classes", "threshold", "positive", "weight", "abstain", "segments")


def start(folder: Path, own: Params | None, service: str | None) -> list[str]:
    """Write the project, and return what to tell the user. `own` has the flags that describe the user's data."""
    files, data = project_files(), Data()
    if own:
        own = with_sealed_terms(own)
        data = _data_section(own, folder)
        files = for_own_data(files, own.model_copy(update={"data": data}))
    elif service:
        files["params.yaml"] = with_shared_ledger(files["params.yaml"])
    ignored = files.pop(".gitignore")
    if _is_project(folder):
        if load_params(folder / PARAMS_FILE).data.adopted:
            raise InputError("This pipeline has its gates from `holdgate adopt`. Run that again, with --ci for CI.")
        files.pop(DIGITS_SCRIPT, None)
        ignored = ignored.replace(DIGITS_IGNORED, "")
        if own and (folder / PARAMS_FILE).read_text(encoding="utf-8") != files["params.yaml"]:
            raise InputError(f"{folder / PARAMS_FILE} exists, and is left alone. Edit its `data` section instead.")
    elif taken := [name for name, text in files.items() if _differs(folder / name, text)]:
        raise InputError(
            f"{printable(folder.resolve())} already has its own {listed(taken)}, and nothing is overwritten. "
            "Add the gates to that pipeline with `holdgate adopt`, or give a new project a folder of its own, as in "
            "`holdgate init classifier`."
        )
    top = top_of(folder)
    wanted = {folder / name: text for name, text in files.items()}
    notes: list[str] = []
    if service:
        data = load_params(folder / PARAMS_FILE).data if _is_project(folder) else data
        has_images = bool(data.path and is_image_folder(Path(os.path.normpath(folder.resolve() / data.path))))
        more, notes = ci_files(folder, top, service, ci.Project(data, has_images=has_images))
        wanted |= more
    folder.mkdir(parents=True, exist_ok=True)
    _initialise(folder, top)
    new = write_new(wanted)
    extend(folder / ".gitignore", ignored)
    params = load_params(folder / PARAMS_FILE)
    for path, rules in attributes(folder, top, params.data.files().values()).items():
        extend(path, rules)
    if own:
        notes += [*_track_images(folder, own), *_multilabel_hint(own, params.data.label)]
    if service and params.ledger.remote == NO_REMOTE:
        notes.append("CI needs a shared ledger: set `ledger.remote: origin` in params.yaml.")
    kept = f", and kept {len(wanted) - len(new)} that were there" if len(new) < len(wanted) else ""
    there = f"cd {printable(shlex.quote(str(folder)))} && " if folder.resolve() != Path.cwd().resolve() else ""
    return [
        f"Wrote {counted(len(new), 'file')} in {printable(folder.resolve())}{kept}. The gates are in params.yaml.",
        *notes,
        f"Train, and judge on validation:  {there}dvc repro",
        release_hint(params),
    ]


def release_hint(params: Params) -> str:
    if seal_text_of(params):
        return "Then tag a commit for CI to release. With the key here, it is:  dvc repro release/dvc.yaml"
    return "Then spend a look, and release:  dvc repro release/dvc.yaml"


def with_sealed_terms(stated: Params) -> Params:
    """With all that a sealed test set asks of a release, if `data.test` is one."""
    if any(map(is_sealed, (stated.data.path, stated.data.validation))):
        raise InputError("A sealed folder can only be the test set. Give it as --test.")
    if (text := seal_text_of(stated)) is None:
        return stated
    seal, data = parse_seal(text), stated.data
    terms = {name: getattr(seal.protocol, name) for name in _SEALED_TERMS} if seal.protocol else {}
    terms |= {"multilabel": seal.multilabel, "classes": stated.classes or terms.get("classes", ())}
    ledger = stated.ledger.model_copy(update={"budget": seal.budget})
    return stated.model_copy(
        update=terms | {"ledger": ledger, "data": data.model_copy(update={"group": data.group or seal.group})}
    )


def checked_columns(stated: Params) -> Data:
    """Its `data`, checked against the files that are there, so that a misspelt column is heard of now."""
    data, options = stated.data, read_options(stated)
    if not (present := [file for file in data.files().values() if Path(file).exists() and not is_sealed(file)]):
        if data.label is None:
            raise InputError("The data are not made yet, so their columns cannot be seen. Name one with --label.")
        return data
    tables = [open_data(file, options) for file in present]
    refuse_unused_options(tables)
    columns = find_columns(tables[0], Columns.stated_in(stated), stated.classes)
    named = {
        key: getattr(columns, key) for key in ("label", "id", "group", "time") if key == "label" or getattr(data, key)
    }
    named = {key: name for key, name in named.items() if name}
    for table in tables:
        for key, name in named.items():
            if not (key == "label" and stated.multilabel and marks_of(table, name, stated.classes)):
                table.require(name, f"--{key}")
    if columns.time:
        times_of(read_datasets(tables, Columns.stated_in(stated), stated.classes), data.date_order)
    return data.model_copy(update=named)


def write_new(wanted: Mapping[Path, str]) -> list[Path]:
    new = [path for path in wanted if not os.path.lexists(path)]
    for path in new:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(wanted[path].encode())
    return new


def _data_section(own: Params, folder: Path) -> Data:
    files = {key: Path(file) for key in ("path", "validation", "test") if (file := getattr(own.data, key))}
    for file in files.values():
        if not file.exists():
            list_files(str(file))
            raise InputError(f"DVC cannot follow the pattern {file}. Name the folder that holds the shards.")
    parts = split_folders(files["path"]) if is_image_folder(files["path"]) else {}
    if twice := [key for key in parts if key in files and key != "path"]:
        raise InputError(f"{printable(files['path'])} has its own {twice[0]} folder. Drop --{twice[0]}.")
    files |= parts
    data = checked_columns(
        own.model_copy(update={"data": own.data.model_copy(update={k: str(f) for k, f in files.items()})})
    )
    return data.model_copy(update={key: as_seen_from(folder, file) for key, file in files.items()})


def _multilabel_hint(own: Params, label: str | None) -> list[str]:
    if own.multilabel or not own.data.path or is_image_folder(Path(own.data.path)):
        return []
    table = open_data(own.data.path, read_options(own))
    names = set(as_labels(table.head[table.require(label or "", "--label")]).drop_nulls())
    if several := sorted(name for name in names if is_several(name, names)):
        return [
            f"Warning: {printable(listed(several, 3))} will each count as one class. If a row has several labels, set "
            "`multilabel: true` under `holdgate:` in params.yaml, as --multilabel does."
        ]
    return []


def _track_images(folder: Path, own: Params) -> list[str]:
    """So that the images go to DVC's remote, and not into git. DVC can only add what is inside its repository."""
    root = next(place for place in (folder.resolve(), *folder.resolve().parents) if (place / ".dvc").is_dir())
    notes = []
    for images in (Path(os.path.normpath(Path(file).absolute())) for file in own.data.files().values()):
        is_tracked = any(Path(f"{place}.dvc").is_file() for place in (images, *images.parents))
        if is_tracked or not is_image_folder(images):
            continue
        name = printable(os.path.relpath(images))
        if (
            images.resolve().is_relative_to(root)
            and not _dvc(root, "add", "--", os.path.relpath(images, root)).returncode
        ):
            notes.append(f"DVC tracks the images in {name}. Commit {name}.dvc, and share them with `dvc push`.")
        else:
            notes.append(f"DVC follows {name}, but `dvc add` could not store it, as when it is in git or elsewhere.")
    return notes


def _dvc(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command, environment = [sys.executable, "-P", "-m", "dvc", *arguments], os.environ | {"DVC_NO_ANALYTICS": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")


def as_seen_from(folder: Path, file: Path) -> str:
    """Relative where the file is near, so that the project works in another clone."""
    file, folder = Path(os.path.normpath(file.absolute())), folder.resolve()
    near = file.is_relative_to(folder) or file.is_relative_to(Path.cwd())
    return Path(os.path.relpath(file, folder) if near else file).as_posix()


def _is_project(folder: Path) -> bool:
    has_files = (folder / "release/dvc.yaml").exists() and (folder / PARAMS_FILE).exists()
    return has_files and has_gates(read_document(folder / PARAMS_FILE))


def _differs(path: Path, text: str) -> bool:
    return os.path.lexists(path) and not (path.is_file() and path.read_bytes() == text.encode())


def top_of(folder: Path) -> Path:
    """The top of the repository that the folder is in, or will be in once it is made."""
    folder = folder.resolve()
    answer = Git(next(filter(Path.is_dir, (folder, *folder.parents)))).attempt("rev-parse", "--show-toplevel")
    return folder if answer.code else Path(os.fsdecode(answer.output.removesuffix(b"\n"))).resolve()


def _initialise(folder: Path, top: Path) -> None:
    """Set up git and DVC where they are missing."""
    git, folder = Git(folder), folder.resolve()
    if git.attempt("rev-parse", "--git-dir").code and (answer := git.attempt("init", "--quiet")).code:
        raise InputError(f"`git init` failed: {answer.cause}. Holdgate needs git for its ledger.")
    if not any((place / ".dvc").is_dir() for place in (folder, *folder.parents) if place.is_relative_to(top)):
        done = _dvc(folder, "init", *(["--subdir"] if folder != top else []))
        if done.returncode:
            raise InputError(f"`dvc init` failed: {done.stderr.strip()} Mend that, and run this again.")
        # DVC's notice of its analytics was not shown, so they are off until the user turns them on.
        (folder / ".dvc/config").write_text("[core]\n    analytics = false\n")


def ci_files(folder: Path, top: Path, service: str, project: ci.Project) -> tuple[dict[Path, str], list[str]]:
    test = project.data.test
    project = replace(
        project, sealed=test if test and is_sealed(Path(os.path.normpath(folder.resolve() / test))) else None
    )
    text = ci.workflow(service, folder.resolve().relative_to(top).as_posix(), project)
    path, notes = top / ci.WORKFLOWS[service], []
    if service == "gitlab" and _differs(path, text):
        path = top / ci.GITLAB_INCLUDED
        notes.append(ci.GITLAB_NOTE)
    if _differs(path, text):
        notes.append(f"{path} is there already, and was kept. Remove it and run this again for a new one.")
    if project.sealed:
        notes.append(ci.SEALED_NOTE)
    if "file://" in ci.holdgate_source():
        notes.append(f"{ci.REQUIREMENTS} installs Holdgate from this machine. Put a URL there that CI can reach.")
    return {
        path: text,
        folder / ci.REQUIREMENTS: ci.requirements(project),
        folder / ci.PULL_SCRIPT: ci.pull_script(project),
    }, notes


def extend(path: Path, rules: str) -> bool:
    present = path.read_bytes().splitlines() if path.exists() else []
    if missing := [line for line in os.fsencode(rules).splitlines() if not present or (line and line not in present)]:
        with path.open("ab") as file:
            file.write(b"\n" * bool(present) + b"".join(line + b"\n" for line in missing))
    return bool(missing)
