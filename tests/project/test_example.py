"""The digits example, through real DVC and git."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, cli, edit, ledger, sh, used, write

from holdgate.starter.files import PROJECT_FILES

pytestmark = pytest.mark.xdist_group("example")
RELEASE = "HOLDGATE_RELEASE=1 dvc repro release/dvc.yaml"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The root project as a fresh clone has it, after `dvc repro`."""
    folder = tmp_path_factory.mktemp("example")
    for name in (*PROJECT_FILES, "Makefile", ".dvc/config", ".dvc/.gitignore", ".dvcignore"):
        write(folder / name, (ROOT / name).read_bytes())
    done = sh(
        "git init -q && git add . && git commit -qm Start && dvc repro && git add . && git commit -qm Train", folder
    )
    assert "0 of 1 look used, 1 left" in done.out
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)


def stages(done):
    """Those that ran beside the guard, which always does."""
    ran = re.findall(r"Running stage '(\S+)'", done.out)
    return [stage for stage in ran if stage.rpartition(":")[2] != "guard"]


def verdict(split):
    return json.loads(Path("reports", split, "report.json").read_text())["verdict"]


@pytest.mark.slow
def test_only_the_release_spends_a_look_and_only_once():
    assert (stages(sh("dvc repro")), used()) == ([], [])
    unconfirmed = sh("dvc repro -P", check=False)
    assert ("exited with 4" in unconfirmed.err, used()) == (True, [])

    sh(f"make run VENV={sys.prefix} --old-file={sys.prefix}/.run")
    assert (verdict("test"), used(), cli("verify", "models/model.joblib").code) == ("PASS", [1], 0)

    assert "Replayed from the ledger" in sh("dvc repro -f release/dvc.yaml").out
    assert used() == [1]

    sh("dvc exp run select -S 'train.candidates.svc.C=0.5'")
    skipping = sh("HOLDGATE_RELEASE=1 dvc repro -s release/dvc.yaml:release", check=False)
    assert "is for another model" in skipping.err
    changed = sh(RELEASE, check=False)
    assert ("no_budget: " in changed.err, "exited with 4" in changed.err, used()) == (True, True, [1])
    assert not Path("reports/test/report.json").exists()

    # Going back takes the first model from DVC's caches, and its verdict from the ledger.
    again = sh("git checkout -q params.yaml && git clean -fdq && dvc checkout && dvc repro release/dvc.yaml")
    assert ("train" not in stages(again), verdict("test"), used()) == (True, "PASS", [1])


def test_a_failed_gate_stops_the_run_and_cannot_be_edited_away():
    edit("params.yaml", "min: 0.90", "min: 0.999")
    failed = sh("dvc repro", check=False)
    assert (stages(failed), failed.code, verdict("validation")) == (["select", "metrics", "gate"], 255, "FAIL")
    assert "macro_f1" in sh("dvc metrics show").out
    assert re.search("verdict +PASS +FAIL", sh("dvc metrics diff").out)

    edit("reports/validation/report.json", '"FAIL"', '"PASS"')
    forged = sh(f"dvc commit -f dvc.yaml && {RELEASE}", check=False)
    assert ("was edited" in forged.err, used()) == (True, [])


@pytest.mark.slow
def test_a_look_in_a_throwaway_experiment_is_kept():
    sh("HOLDGATE_RELEASE=1 dvc exp run --temp release/dvc.yaml")
    assert (used(), ledger()["project"]) == ([1], ".")
    assert ("Replayed from the ledger" in sh("dvc exp run release/dvc.yaml").out, used()) == (True, [1])


def test_plots_show_true_counts():
    plots = json.loads(sh("dvc plots diff HEAD --json").out)["data"]
    (confusion,), (recall,) = (plots[f"reports/validation/{name}.json"] for name in ("confusion", "recall"))
    cells = [cell for cell in confusion["content"]["data"]["values"] if cell["rev"] == "workspace"]
    assert (
        sum(cell["count"] for cell in cells) == json.loads(Path("reports/validation/metrics.json").read_text())["rows"]
    )
    assert confusion["content"]["spec"]["layer"][1]["encoding"]["text"]["aggregate"] == "sum"
    assert len({bar["class"] for bar in recall["content"]["data"]["values"]}) == 10


def test_a_new_stage_that_reads_the_test_set_never_runs_and_stops_the_release():
    edit("dvc.yaml", "stages:\n", "stages:\n  peek:\n    cmd: touch peeked\n    deps: [data/test/labels.parquet]\n")
    for command in ("dvc repro", "HOLDGATE_RELEASE=1 dvc repro -s release/dvc.yaml:release"):
        done = sh(command, check=False)
        assert (done.code, "The stage peek depends on" in done.text) == (255, True)
    assert (Path("peeked").exists(), used()) == (False, [])
