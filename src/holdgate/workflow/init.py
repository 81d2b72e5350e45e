"""`holdgate init`: a working project, with nothing overwritten."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from holdgate.columns.layout import find_truth
from holdgate.config.documents import read_document
from holdgate.config.loading import PARAMS_FILE, load_params
from holdgate.config.sections import has_gates
from holdgate.errors import InputError
from holdgate.files.shard import ReadOptions
from holdgate.files.table import open_table
from holdgate.ledger.branch import NO_REMOTE
from holdgate.ledger.git import Git
from holdgate.phrases import counted, listed
from holdgate.starter import ci
from holdgate.starter.attributes import attributes
from holdgate.starter.files import DIGITS_IGNORED, DIGITS_SCRIPT, project_files
from holdgate.starter.settings import OwnData, for_own_data, with_shared_ledger


def start(folder: Path, own: OwnData | None, service: str | None) -> list[str]:
    """Write the project, and return what to tell the user."""
    files = project_files()
    if own:
        files = for_own_data(files, _data_section(own, folder), own.encoding)
    elif service:
        files["params.yaml"] = with_shared_ledger(files["params.yaml"])
    ignored = files.pop(".gitignore")
    if _is_project(folder):
        files.pop(DIGITS_SCRIPT, None)
        ignored = ignored.replace(DIGITS_IGNORED, "")
        if own and (folder / PARAMS_FILE).read_text(encoding="utf-8") != files["params.yaml"]:
            raise InputError(f"{folder / PARAMS_FILE} exists, and is left alone. Edit its `data` section instead.")
    elif taken := [name for name, text in files.items() if _differs(folder / name, text)]:
        raise InputError(
            f"{folder.resolve()} already has its own {listed(taken)}, and nothing is overwritten. "
            "Give the project a folder of its own, as in `holdgate init classifier`."
        )
    top = _top(folder)
    wanted = {folder / name: text for name, text in files.items()}
    notes: list[str] = []
    if service:
        ci_files, notes = _ci_files(folder, top, service)
        wanted |= ci_files
    folder.mkdir(parents=True, exist_ok=True)
    _initialise(folder, top)
    new = {path: text for path, text in wanted.items() if not os.path.lexists(path)}
    for path, text in new.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    _extend(folder / ".gitignore", ignored)
    params = load_params(folder / PARAMS_FILE)
    for path, rules in attributes(folder, top, params.data.files().values()).items():
        _extend(path, rules)
    if service and params.ledger.remote == NO_REMOTE:
        notes.append("CI needs a shared ledger: set `ledger.remote: origin` in params.yaml.")
    kept = f", and kept {len(wanted) - len(new)} that were there" if len(new) < len(wanted) else ""
    there = f"cd {shlex.quote(str(folder))} && " if folder.resolve() != Path.cwd().resolve() else ""
    return [
        f"Wrote {counted(len(new), 'file')} in {folder.resolve()}{kept}. The gates are in params.yaml.",
        *notes,
        f"Train, and judge on validation:  {there}dvc repro",
        "Then spend a look, and release:  dvc repro release/dvc.yaml",
    ]


def _data_section(own: OwnData, folder: Path) -> dict[str, str]:
    """Checked against the files, so that a misspelt column is heard of now."""
    files = {key: file for key in ("path", "validation", "test") if (file := getattr(own, key))}
    options = ReadOptions(own.encoding, tuple(filter(None, (own.label, own.id, own.group))))
    first, *others = (open_table(file, options) for file in files.values())
    stated = {"label": own.label or find_truth(first, first.head.columns, "--label"), "id": own.id, "group": own.group}
    columns = {key: first.require(name, f"--{key}") for key, name in stated.items() if name}
    for table in others:
        for key, name in columns.items():
            table.require(name, f"--{key}")
    paths = {key: _as_seen_from(folder, file) for key, file in files.items()}
    return {"path": paths.pop("path"), **columns, **paths}


def _as_seen_from(folder: Path, file: Path) -> str:
    """Relative where the file is near, so that the project works in another clone."""
    if not file.exists():
        raise InputError(f"DVC cannot follow the pattern {file}. Name the folder that holds the shards.")
    file, folder = Path(os.path.normpath(file.absolute())), folder.resolve()
    near = file.is_relative_to(folder) or file.is_relative_to(Path.cwd())
    return Path(os.path.relpath(file, folder) if near else file).as_posix()


def _is_project(folder: Path) -> bool:
    has_files = (folder / "release/dvc.yaml").exists() and (folder / PARAMS_FILE).exists()
    return has_files and has_gates(read_document(folder / PARAMS_FILE))


def _differs(path: Path, text: str) -> bool:
    return os.path.lexists(path) and not (path.is_file() and path.read_bytes() == text.encode())


def _top(folder: Path) -> Path:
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
        command = [sys.executable, "-P", "-m", "dvc", "init", *(["--subdir"] if folder != top else [])]
        environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            raise InputError(f"`dvc init` failed: {done.stderr.strip()} Mend that, and run this again.")
        # DVC's notice of its analytics was not shown, so they are off until the user turns them on.
        (folder / ".dvc/config").write_text("[core]\n    analytics = false\n")


def _ci_files(folder: Path, top: Path, service: str) -> tuple[dict[Path, str], list[str]]:
    text = ci.workflow(service, folder.resolve().relative_to(top).as_posix())
    path, notes = top / ci.WORKFLOWS[service], []
    if service == "gitlab" and _differs(path, text):
        path = top / ci.GITLAB_INCLUDED
        notes.append(ci.GITLAB_NOTE)
    if _differs(path, text):
        notes.append(f"{path} is there already, and was kept. Remove it and run this again for a new one.")
    if "file://" in ci.holdgate_source():
        notes.append(f"{ci.REQUIREMENTS} installs Holdgate from this machine. Put a URL there that CI can reach.")
    return {path: text, folder / ci.REQUIREMENTS: ci.requirements(), folder / ci.PULL_SCRIPT: ci.pull_script()}, notes


def _extend(path: Path, rules: str) -> None:
    present = path.read_bytes().splitlines() if path.exists() else []
    if missing := [line for line in os.fsencode(rules).splitlines() if not present or (line and line not in present)]:
        with path.open("ab") as file:
            file.write(b"\n" * bool(present) + b"".join(line + b"\n" for line in missing))
