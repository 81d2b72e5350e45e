"""The README's way from one's own data to a release, and then the CI templates on that project."""

import json
import re
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import ROOT, cli, edit, ledger, sh, table, used

pytestmark = pytest.mark.xdist_group("own data")
NOT_RUN_HERE = ("make ", "pip install", "git clone")


def readme_commands():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return [line for block in blocks for line in block.splitlines() if not line.startswith(NOT_RUN_HERE)]


def tickets():
    """Each kind of column, with gaps, and each needed: text finds refunds, the channel and the amount the rest."""
    random = np.random.default_rng(0)
    kind = random.integers(4, size=600)
    words = [" ".join(random.choice(["my", "order", "is", "late", "parcel", "please", "help"], 7)) for _ in kind]

    def with_gaps(cells):
        return [cell if random.random() > 0.03 else "" for cell in cells]

    table(
        "tickets.csv",
        text=with_gaps(text + " refund" * int(k == 0) for text, k in zip(words, kind, strict=True)),
        channel=with_gaps(np.where(kind == 1, "phone", "mail")),
        amount=with_gaps(np.round(random.normal(20 + 50 * (kind == 2), 3), 2)),
        category=np.array(["refund", "call back", "large order", "其他"])[kind],
    )
    table("predictions.csv", y_true="cat dog", y_pred="cat dog")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    with chdir(folder):
        tickets()
        commands = readme_commands()
        assert len(commands) >= 5
        sh("\n".join(commands), HOLDGATE_RELEASE="1")
    return folder


def test_the_readme_leads_from_mixed_data_to_a_release(project):
    report = json.loads((project / "reports/test/report.json").read_text())
    assert (report["verdict"], used(project)) == ("PASS", [1])
    assert min(scores["recall"]["value"] for scores in report["classes"].values()) > 0.85


def github_steps(job):
    steps = yaml.safe_load(Path(".github/workflows/holdgate.yml").read_text())["jobs"][job]["steps"]
    return [
        ("".join(f"export {key}={value}\n" for key, value in step.get("env", {}).items()) + step["run"])
        for step in steps
        if "run" in step
    ]


def gitlab_steps(job):
    jobs = yaml.safe_load(Path(".gitlab-ci.yml").read_text())
    return [*jobs[".holdgate"]["before_script"], *jobs[f"holdgate-{job}"]["script"]]


@pytest.mark.parametrize(("service", "steps"), [("github", github_steps), ("gitlab", gitlab_steps)])
def test_ci_judges_the_validated_model_on_the_shared_ledger(project, tmp_path, service, steps):
    shutil.copytree(project, "work", ignore=shutil.ignore_patterns(".git"))
    sh("git init -q --bare remote.git && git -C work init -q && git -C work remote add origin ../remote.git")
    assert cli("init", "work", "--ci", service).code == 0
    sh(f"dvc remote add -d store {tmp_path / 'store'} && dvc push", "work")
    sh("git add . && git commit -qm Add && git push -q origin main", "work")

    def job(name, clone):
        sh(f"git clone -q --depth 1 {(tmp_path / 'remote.git').as_uri()} {clone}")
        with chdir(clone):
            script = "\n".join(step for step in steps(name) if not step.startswith("pip install"))
            return sh(script, check=False, GITHUB_STEP_SUMMARY="summary.md")

    done = job("validate", "pull-request")
    assert (done.code, used("work")) == (0, []), done.text
    assert "PASS" in Path("pull-request/summary.md").read_text()

    done = job("release", "tag")
    assert (done.code, used("work"), "Running stage 'train'" in done.out) == (0, [1], False), done.text
    assert cli("verify", "models/model.joblib", cwd="work").code == 0
    assert ledger("work")["remote"] == "origin"

    edit("work/params.yaml", "C: 0.5", "C: 0.4")
    sh("git commit -qam Tune && git push -q origin main", "work")
    done = job("release", "stale")
    assert (done.code, "would be trained again" in done.err) == (1, True)


@pytest.mark.skipif(shutil.which("actionlint") is None, reason="needs actionlint on the PATH")
def test_the_github_workflows_pass_actionlint():
    sh("git init -q")
    cli("init", "a model", "--ci", "github")
    assert sh(f"actionlint .github/workflows/holdgate.yml {ROOT}/.github/workflows/tests.yml", check=False).text == ""
    workflow = yaml.safe_load(Path(".github/workflows/holdgate.yml").read_text())
    assert workflow["defaults"]["run"]["working-directory"] == "a model"
    assert (workflow["permissions"], "permissions" in workflow["jobs"]["validate"]) == ({"contents": "read"}, False)
