"""What `init --ci` writes, without running it."""

import re
import shutil
from pathlib import Path

import pytest
import yaml
from support import ROOT, cli, sh, write


@pytest.fixture(autouse=True)
def _in_a_dvc_repository(_in_an_empty_folder):
    sh("git init -q && mkdir .dvc")


@pytest.mark.skipif(shutil.which("actionlint") is None, reason="needs actionlint on the PATH")
def test_the_github_workflows_pass_actionlint():
    cli("init", "a model", "--ci", "github")
    assert sh(f"actionlint .github/workflows/holdgate.yml {ROOT}/.github/workflows/tests.yml", check=False).text == ""


def test_a_github_pull_request_can_write_nothing_and_a_folders_name_stays_text():
    assert cli("init", "a $model: 🐈", "--ci", "github").code == 0
    workflow = yaml.safe_load(Path(".github/workflows/holdgate.yml").read_bytes())
    assert workflow["defaults"]["run"]["working-directory"] == "a $model: 🐈"
    assert (workflow["permissions"], "permissions" in workflow["jobs"]["validate"]) == ({"contents": "read"}, False)


def test_a_gitlab_job_finds_a_folder_of_any_other_name():
    assert cli("init", "./-a 'model'; b", "--ci", "gitlab").code == 0
    enter = yaml.safe_load(Path(".gitlab-ci.yml").read_bytes())[".holdgate"]["before_script"][0]
    assert Path(sh(f"{enter} && pwd").out.strip()).name == "-a 'model'; b"


@pytest.mark.parametrize(
    ("service", "folder", "part"),
    [
        ("github", "a ${{ github.sha }}/model", "${{"),
        ("github", "!model", "!"),
        ("github", "a\nb", "\n"),
        ("github", "model[2]", "["),
        ("gitlab", "$CI_JOB_ID", "$"),
        ("gitlab", "a{b,c}", "{"),
    ],
)
def test_a_name_that_the_service_would_expand_is_refused_before_anything_is_written(service, folder, part):
    done = cli("init", folder, "--ci", service)
    assert (done.code, f"has {part!r} in its name" in done.err) == (2, True)
    assert sorted(path.name for path in Path().iterdir()) == [".dvc", ".git"]


def test_gitlab_gets_the_documented_workflow_rules_and_a_team_with_jobs_is_warned():
    write(".gitlab-ci.yml", "mine: {script: [make]}")
    assert "alone decides whether it can be merged" in cli("init", "--ci", "gitlab").out
    documented = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1])
    assert yaml.safe_load(Path(".gitlab/holdgate.yml").read_text())["workflow"] == documented["workflow"]
