"""What a release is called, and the CI run that makes it."""

import os

from holdgate.errors import InputError
from holdgate.frozen import frozen
from holdgate.phrases import recordable

_LONGEST_NAME = 200


@frozen
class Metadata:
    """A release's name, and the address of the CI run that makes it."""

    name: str | None
    run: str | None
    # Whether somebody gave the name, which otherwise comes from a tag.
    is_typed: bool

    def fields(self) -> dict[str, str | None]:
        """Give the fields that a look or a replay stores."""
        return {"name": self.name, "run": self.run}


def find_metadata(name: str | None) -> Metadata:
    """Take the name from --name, else from HOLDGATE_NAME, else from the tag that CI is building."""
    if name is None:
        name = os.environ.get("HOLDGATE_NAME") or None
    is_typed = name is not None
    if name is None:
        name = _ci_tag()
    elif not 0 < len(name.strip()) <= _LONGEST_NAME:
        raise InputError(f"--name must have from 1 to {_LONGEST_NAME} characters, such as v1.2.")
    return Metadata(_recordable_or_none(name), _recordable_or_none(_ci_run_url()), is_typed)


def _ci_tag() -> str | None:
    """Give the tag that GitHub, GitLab or Jenkins is building."""
    if os.environ.get("GITHUB_REF_TYPE") == "tag" and os.environ.get("GITHUB_REF_NAME"):
        return os.environ["GITHUB_REF_NAME"]
    if os.environ.get("CI_COMMIT_TAG"):
        return os.environ["CI_COMMIT_TAG"]
    if os.environ.get("JENKINS_URL"):
        return os.environ.get("TAG_NAME")
    return None


def _ci_run_url() -> str | None:
    """Give the address of this run on GitHub, GitLab or Jenkins."""
    server = os.environ.get("GITHUB_SERVER_URL")
    repository = os.environ.get("GITHUB_REPOSITORY")
    run_id = os.environ.get("GITHUB_RUN_ID")
    if server and repository and run_id:
        return f"{server}/{repository}/actions/runs/{run_id}"
    return os.environ.get("CI_JOB_URL") or os.environ.get("BUILD_URL")


def _recordable_or_none(text: str | None) -> str | None:
    return recordable(text) if text else None
