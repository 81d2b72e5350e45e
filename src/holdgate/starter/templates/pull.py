"""Get what a CI job needs from the DVC remote, and stop the job if that fails.

Usage: pull.py validate|release

No pull here has --allow-missing, with which DVC takes refused credentials for missing files, and exits 0.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dvc.repo import Repo
from dvc.repo.graph import collect_pipeline
from dvc_data.index import DataIndexDirError

CANNOT_PULL = (
    "Error: the DVC remote did not give the files above, so nothing was judged. Either they were not pushed (run "
    "`dvc push`), or this job lacks the remote's credentials. A pull request from a fork gets none: review it, and "
    "push it to a branch of this repository."
)


def for_validation() -> None:
    """Run the stages that changed. Raw data and data/test are pulled only if one of those reads them."""
    with Repo() as repo:
        unseen = list(unseen_changes(repo))
        judged = [dep.fs_path for dep in files_read_by(repo.stage.get_target("metrics"))]
    pull(unseen)
    dvc("repro", "--pull", "--allow-missing", "baseline", "predict")
    pull([path for path in judged if not Path(path).exists()])


def unseen_changes(repo: Any) -> Iterator[str]:
    """What must be on disk, since --allow-missing compares a dependency only with an output of the same path."""
    stored = [Path(out.fs_path) for out in repo.index.outs if is_pushed(out)]
    stages = [stage for stage in repo.stage.collect("metrics", with_deps=True) if stage.cmd]
    for dep in (dep for stage in stages for dep in files_read_by(stage)):
        path = Path(dep.fs_path)
        yield from (str(out) for out in stored if path in out.parents)
        if any(out in path.parents for out in stored) and not is_as_locked(repo, dep):
            yield dep.fs_path


def files_read_by(stage: Any) -> list[Any]:
    """Its deps, without any `ds://` data set, database table or URL."""
    return [dep for dep in stage.deps if getattr(dep, "fs_path", None) and dep.protocol == "local"]


def is_pushed(out: Any) -> bool:
    return bool(out.use_cache and out.can_push and out.hash_info)


def is_as_locked(repo: Any, dep: Any) -> bool:
    """For a part of a tracked folder. It reads the folder's list of files, and none of them."""
    try:
        entry = repo.index.data["repo"][Path(dep.fs_path).relative_to(repo.root_dir).parts]
    except (KeyError, DataIndexDirError):
        return False
    return bool(dep.hash_info and entry.hash_info == dep.hash_info)


def for_release() -> None:
    """Pull the model that was validated, with all behind it, and see that it is up to date. No other stage counts."""
    with Repo() as repo:
        # Each comes after the stages that it depends on, so the last is the release itself.
        stages = list(collect_pipeline(repo.stage.get_target("release/dvc.yaml:release"), repo.index.graph))[:-1]
        stored = [out.fs_path for stage in stages for out in stage.outs if is_pushed(out)]
        # The release runs these two as needed, and they train nothing.
        stages = [stage for stage in stages if stage.addressing not in ("guard", "baseline")]
        to_run = [stage.addressing for stage in stages if stage.cmd and must_run(stage)]
        to_check = [stage.addressing for stage in stages if stage.addressing not in to_run]
    pull(stored)
    # If one of these writes anything else than it did, the stages after it are out of date.
    for name in to_run:
        dvc("repro", "--single-item", name)
    status = subprocess.check_output(["dvc", "status", "--json", *to_check])
    if json.loads(status):
        dvc("status", *to_check)
        sys.exit("Error: the model would be trained again. Run `dvc repro` and `dvc push`, and commit what changed.")


def must_run(stage: Any) -> bool:
    """Whether no pull can bring it up to date: it always runs, or has an output with `push: false`."""
    if stage.always_changed:
        return True
    return any(out.use_cache and not out.can_push for out in stage.outs)


def pull(paths: list[str]) -> None:
    if paths:
        dvc("pull", "--", *map(os.path.relpath, paths), failure=CANNOT_PULL)


def dvc(*arguments: str, failure: str | None = None) -> None:
    if code := subprocess.call(["dvc", *arguments]):
        sys.exit(failure or code)


def main(job: str) -> None:
    if subprocess.check_output(["dvc", "remote", "list"]).strip():
        {"validate": for_validation, "release": for_release}[job]()
    elif job == "validate":
        dvc("repro", "baseline", "predict")


if __name__ == "__main__":
    main(*sys.argv[1:])
