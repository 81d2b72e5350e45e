"""The CI workflows, and the requirements that they install."""

import json
import shlex
import sys
from importlib.metadata import distribution, version
from pathlib import Path

from jinja2 import Template

REQUIREMENTS = "release/requirements.txt"
WORKFLOWS = {"github": ".github/workflows/holdgate.yml", "gitlab": ".gitlab-ci.yml"}


def workflow(service: str, folder: str) -> str:
    """`folder` is the project's, from the top of the repository."""
    source = (Path(__file__).with_name("templates") / f"{service}.yml").read_text(encoding="utf-8")
    template: Template = Template(
        source, variable_start_string="<<", variable_end_string=">>", keep_trailing_newline=True
    )
    # JSON's strings are YAML's too, whatever is in a folder's name.
    return template.render(
        folder=json.dumps(folder),
        cd=json.dumps(f"cd {shlex.quote(folder)}"),
        path=lambda *names: json.dumps("\n".join(f"{folder}/{name}".removeprefix("./") for name in names)),
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
    )


def holdgate_source() -> str:
    """Where this Holdgate was installed from, as pip recorded it. It is on no package index."""
    origin = json.loads(distribution("holdgate").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return str(origin.get("url", "file:///path/to/holdgate"))


def requirements() -> str:
    return (
        "# What CI installs. Add the plugin for your DVC remote, such as dvc-s3, and what your own stages import.\n"
        f"holdgate @ {holdgate_source()}\n"
        "# A saved model loads only under the version that made it.\n"
        f"scikit-learn=={version('scikit-learn')}\n"
    )
