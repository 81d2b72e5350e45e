"""The CI workflows, and the requirements that they install."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import field
from importlib.metadata import distribution, version
from pathlib import Path

import yaml

from holdgate.config.data import Data
from holdgate.errors import InputError
from holdgate.frozen import frozen
from holdgate.starter.files import rendered_template, template_text

PULL_SCRIPT = "release/pull.py"
REQUIREMENTS = "release/requirements.txt"
WORKFLOWS = {"github": ".github/workflows/holdgate.yml", "gitlab": ".gitlab-ci.yml"}
GITLAB_INCLUDED = ".gitlab/holdgate.yml"
GITLAB_NOTE = f"""\
Add this to your .gitlab-ci.yml:
  include: {{local: {GITLAB_INCLUDED}}}
Warning: a merge request then gets a pipeline of its own, which alone decides whether it can be merged. Copy `workflow`
  from that file into yours, or join its rules with those that you have. A job of yours with `rules` or `only` must
  match merge requests too, or its failure stops no merge."""

SEALED_NOTE = "The release job needs an environment `holdgate` with the keys. The head of the workflow says how."
_GITLAB_STAGE = "test"
# The validation reports that hold no part of a row. report.json has hashes of ids with their labels.
_COUNTS = ("report.md", "junit.xml", "metrics.json")
# What each service reads as an expression, a variable or a pattern in a path, however YAML quotes it.
_NOT_TEXT = {"github": r"\$\{\{|[*?[\\]|^[!# ]| $", "gitlab": r"[$*?[{\\]"}
_UNPRINTABLE = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]"


@frozen
class Project:
    """What a workflow must know of the project that it runs."""

    data: Data = field(default_factory=Data)
    model: str = "models/"
    reports: str = "reports"
    has_images: bool = False
    # The folder of a sealed test set.
    sealed: str | None = None
    gitlab_stage: str = _GITLAB_STAGE


def gitlab_stage(config: Path) -> str:
    """Choose the jobs' stage: `test`, or the first of the team's own, since GitLab refuses one that is not listed."""
    # GitLab starts no pipeline that has jobs in these two alone.
    stages = [stage for stage in _gitlab_stages(config) if stage not in (".pre", ".post")]
    if not stages or _GITLAB_STAGE in stages:
        return _GITLAB_STAGE
    return stages[0]


def _gitlab_stages(config: Path) -> Iterator[str]:
    """Read `stages` from the file's nodes, which GitLab's own tags do not disturb. A broken file lists none."""
    try:
        documents = list(yaml.compose_all(config.read_bytes(), Loader=yaml.SafeLoader))
    except (OSError, yaml.YAMLError):
        return
    for document in documents:
        if isinstance(document, yaml.MappingNode):
            for key, value in document.value:
                if key.value == "stages":
                    yield from _names_in(value)


def _names_in(node: yaml.Node) -> Iterator[str]:
    """Flatten a list as GitLab does. What GitLab would fill in, from a reference or an input, is left out."""
    if isinstance(node, yaml.ScalarNode) and node.value and "$[[" not in node.value:
        yield node.value
    elif isinstance(node, yaml.SequenceNode) and node.tag != "!reference":
        for item in node.value:
            yield from _names_in(item)


def workflow(service: str, folder: str, project: Project) -> str:
    """Write the workflow for GitHub or GitLab. `folder` is the project's, from the top of the repository."""
    _refuse_unfit_name(service, folder)
    sealed = None
    if project.sealed:
        _refuse_unfit_name(service, project.sealed)
        sealed = _quoted(project.sealed)

    def paths_from_top(*names: str) -> str:
        paths = [f"{folder}/{name}".removeprefix("./") for name in names]
        return _quoted("\n".join(paths))

    wants_rows = '[ "${HOLDGATE_ARTIFACTS:-}" = rows ]'
    has_no_remote = 'remotes=$(dvc remote list) && [ -z "$remotes" ]'
    return rendered_template(
        f"{service}.yml",
        folder=_quoted(folder),
        sealed=sealed,
        stage=project.data.stage,
        gitlab_stage=_quoted(project.gitlab_stage),
        model=project.model,
        reports=project.reports,
        counts=[f"{project.reports}/validation/{name}" for name in _COUNTS],
        keep_rows=_quoted(_copy_if(wants_rows, f"{project.reports}/validation", "rows")),
        keep_model=_quoted(_copy_if(has_no_remote, project.model, "model")),
        cd=_quoted(f"cd -- {shlex.quote(folder)}"),
        path=paths_from_top,
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
    )


def _refuse_unfit_name(service: str, folder: str) -> None:
    """Refuse a folder whose name the service would expand, or that cannot be printed."""
    found = re.search(f"{_NOT_TEXT[service]}|{_UNPRINTABLE}", folder)
    if found:
        raise InputError(
            f"The folder {folder!r} has {found[0]!r} in its name, which {WORKFLOWS[service]} cannot hold as text. "
            "Give that folder a name without it."
        )


def _copy_if(condition: str, path: str, artifact: str) -> str:
    """Write a command that puts a file or folder among a GitLab job's artifacts, if the condition holds."""
    folder = f'"$CI_PROJECT_DIR/holdgate-{artifact}"'
    return f"if {condition}; then mkdir -p {folder} && cp -RL -- {shlex.quote(path.rstrip('/'))} {folder}; fi"


def _quoted(text: str) -> str:
    """Quote text for YAML. A JSON string will do, as long as it does not escape the characters past U+FFFF."""
    return json.dumps(text, ensure_ascii=False)


def pull_script(project: Project) -> str:
    """Write release/pull.py, with the names that Holdgate's stages have in this project."""
    script = template_text("pull.py")
    for stage in ("metrics", "predict", "guard", "baseline"):
        script = script.replace(f'"{stage}"', f'"{project.data.stage(stage)}"')
    return script


def holdgate_source() -> str:
    """Find where this Holdgate was installed from, as pip recorded it. It is on no package index."""
    origin = json.loads(distribution("holdgate").read_text("direct_url.json") or "{}")
    vcs = origin.get("vcs_info")
    if vcs:
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return str(origin.get("url", "file:///path/to/holdgate"))


def requirements(project: Project) -> str:
    """Write release/requirements.txt."""
    package = "holdgate"
    if project.has_images:
        package = "holdgate[images]"
    text = "# What CI installs. Add the plugin for your DVC remote, such as dvc-s3, and what your own stages import.\n"
    text += f"{package} @ {holdgate_source()}\n"
    if not project.data.adopted:
        text += "# A saved model loads only under the version that made it.\n"
        text += f"scikit-learn=={version('scikit-learn')}\n"
    return text
