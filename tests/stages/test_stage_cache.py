"""The guard keeps DVC's stages between runs, and notices every change in what defines them."""

import json
import shutil
from pathlib import Path

import pytest
from support import cli, edit, params, sh, write

from holdgate.project.stage_cache import cached_stages
from holdgate.project.stages import read_stages

CACHE = Path(".dvc/tmp/holdgate-stages.json")
TEST = "data/test/labels.parquet"
STAGES = """\
vars:
  - settings/files.json:extra
stages:
  split:
    cmd: holdgate split
    deps: [raw.csv]
    outs: [data/splits, data/test]
  work:
    cmd: python work.py
    deps: ["${fit}", "${extra}", link]
    params: [fit]
"""
LEAK = f"stages:\n  peek:\n    cmd: python work.py\n    deps: [../{TEST}]\n"


@pytest.fixture(autouse=True)
def _a_guarded_project(_in_an_empty_folder):
    params(data={"path": "raw.csv"}, fit="data/splits/train.parquet")
    write("settings/files.json", '{"extra": "notes.txt"}')
    write("dvc.yaml", STAGES)
    write("work.py", "print()")
    Path("link").symlink_to("notes.txt")
    sh("git init -q && dvc init -q")
    assert guard() == 0


def guard():
    return cli("audit", "--graph").code


def asks_dvc():
    return cached_stages(Path.cwd())[0].source is not None


def point_the_link_at_the_test_set():
    Path("link").unlink()
    Path("link").symlink_to(TEST)


def test_unchanged_stages_come_from_the_cache_as_dvc_gives_them():
    cached, read = cached_stages(Path.cwd()), read_stages(Path.cwd())
    assert not asks_dvc()
    assert cached == read
    assert [stage.params for stage in cached] == [stage.params for stage in read]


@pytest.mark.parametrize(
    "change",
    [
        lambda: edit("dvc.yaml", "link]", f"{TEST}]"),
        lambda: edit("params.yaml", "data/splits/train.parquet", TEST),
        lambda: edit("settings/files.json", "notes.txt", TEST),
        lambda: write("work.py", f"open('{TEST}')"),
        lambda: write("side/dvc.yaml", LEAK),
        point_the_link_at_the_test_set,
    ],
)
def test_a_leak_that_comes_after_the_stages_were_cached_is_refused(change):
    change()
    assert guard() == 4


@pytest.mark.parametrize("adding", ["true", "git add --no-warn-embedded-repo side"], ids=["nested", "submodule"])
def test_a_leak_in_a_repository_within_this_one_is_refused(adding):
    sh(f"git init -q side && git -C side commit -qm Start --allow-empty && {adding}")
    assert guard() == 0
    write("side/dvc.yaml", LEAK)
    assert guard() == 4


@pytest.mark.parametrize("ignoring", [".gitignore", ".dvcignore", ".git/info/exclude"])
@pytest.mark.parametrize("adding", ["true", "git add side"], ids=["untracked", "tracked"])
def test_a_stage_that_is_no_longer_ignored_is_refused(ignoring, adding):
    write("side/dvc.yaml", LEAK)
    sh(adding)
    write(ignoring, "side\n")
    assert guard() == 0
    write(ignoring, "")
    assert guard() == 4


def test_a_stage_with_variables_of_its_own_is_never_cached():
    write("own.yaml", "more: notes.txt\n")
    edit("dvc.yaml", "link]", '"${more}"]\n    vars: [own.yaml]')
    assert guard() == 0
    write("own.yaml", f"more: {TEST}\n")
    assert guard() == 4


def test_a_copy_of_the_project_has_stages_of_its_own(tmp_path_factory):
    copy = shutil.copytree(Path.cwd(), tmp_path_factory.mktemp("elsewhere") / "copy", symlinks=True).resolve()
    assert {stage.folder for stage in cached_stages(copy)} == {copy}


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"digest": 1, "variables": 2}'])
def test_a_damaged_cache_is_written_again(content):
    write(CACHE, content)
    assert asks_dvc()
    assert not asks_dvc()


def test_the_guard_notes_that_no_release_is_live():
    assert cli("audit", "--graph", "--live").code == 0
    assert json.loads(Path("data/baseline/release.json").read_text()) == {"release": None}
    assert cli("audit", "--live").code == 2
