import sys
import zipfile
from contextlib import chdir
from pathlib import Path

import pytest
from support import ROOT, cli, edit, sh, table, write

import holdgate
from holdgate.starter.files import PROJECT_FILES


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and ".git" not in path.parts}


def test_the_wheel_has_one_name_and_the_whole_project(tmp_path):
    sh(f"{sys.executable} -m hatchling build -t wheel -d {tmp_path}", ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"holdgate"}
    assert {name.partition("starter/project/")[2] for name in names} == {"", *PROJECT_FILES}
    zipfile.ZipFile(wheel).extractall("site")
    sh("python -m holdgate init new --ci github", PYTHONPATH="site")
    assert Path("new/pipeline/train.py").read_bytes() == (ROOT / "pipeline/train.py").read_bytes()


def test_own_data_get_starter_gates_and_a_shared_ledger():
    table("train.csv", Text="a b", Category="x y")
    table("test.csv", text="c d", category="x y")
    assert cli("init", "--data", "train.csv", "--test", "test.csv", "--label", "category").code == 0
    found = holdgate.load_params()
    assert found.data.path == "train.csv"
    assert found.data.label == "Category"
    assert found.data.test == "test.csv"
    assert found.evidence.confidence is None
    assert found.ledger.remote is None
    assert list(found.gates) == ["macro_f1", "recall"]
    assert "digits" not in Path("dvc.yaml").read_text()
    assert "${data.test}" in Path("dvc.yaml").read_text()


def test_a_misspelt_column_is_heard_of_before_anything_is_written():
    done = cli("init", "--data", table("rows.csv", text="a", category="x"), "--label", "categry")
    assert done.code == 2
    assert "Did you mean 'category'?" in done.err
    assert list(contents()) == [Path("rows.csv")]


def test_nothing_is_overwritten():
    sh("git init -q")
    write("params.yaml", "mine: 1")
    write(".gitignore", "mine")
    before = contents()
    done = cli("init")
    assert done.code == 2
    assert "holdgate init classifier" in done.err
    assert contents() == before

    write("classifier/.gitignore", "mine")
    assert cli("init", "classifier").code == 0
    assert Path("classifier/.gitignore").read_text().startswith("mine\n")
    assert "train" in sh("dvc stage list", "classifier").out

    edit("classifier/pipeline/train.py", "MOST_CATEGORIES = 100", "MOST_CATEGORIES = 7")
    write(".gitlab-ci.yml", "mine: {}")
    before = contents()
    done = cli("init", "classifier", "--ci", "gitlab")
    assert before.items() < contents().items()
    assert all(note in done.out for note in (".gitlab/holdgate.yml", "ledger.remote: origin"))


@pytest.mark.parametrize("flags", [("--label", "x"), ("--ci", "jenkins"), ("--data", "absent.csv")])
def test_misuse_writes_nothing(flags):
    assert cli("init", *flags).code == 2
    assert contents() == {}


@pytest.mark.slow
def test_a_project_trains_in_a_folder_of_an_existing_dvc_repository():
    sh("git init -q && dvc init -q")
    table("my rows.csv", size=range(80), flag=["True", "", "False", "True"] * 20, label=list("aabab" * 16))
    assert cli("init", "a model", "--data", "my rows.csv").code == 0
    edit("a model/params.yaml", "C: 0.5", "C: 5e-1")
    assert "Fitting linear_svc" in sh("dvc repro train", "a model").out
    assert not Path("a model/.dvc").exists()


@pytest.mark.slow
def test_a_checkout_that_converts_line_ends_leaves_every_stage_up_to_date():
    sh("git init -q work")
    with chdir("work"):
        write("model/.gitattributes", "* text=auto")
        write("notes.txt", "mine\n")
        for name, rows in {'my "rows" [1].csv': range(80), "model/held/part.csv": range(80, 120)}.items():
            lines = [f"{row},{row + row % 2 * 50},{'ab'[row % 2]}\n" for row in rows]
            write(name, "".join(["width,height,label\n", *lines]))
        assert cli("init", "model", "--data", 'my "rows" [1].csv', "--test", "model/held").code == 0
        assert Path("model/.gitattributes").read_text().startswith("* text=auto\n")
        before = contents()
        assert cli("init", "model").code == 0
        assert contents() == before
        sh("dvc repro && git add --all && git commit -qm Train", "model")
    sh("git clone -q -c core.autocrlf=true work clone && cp -r work/model/.dvc/cache clone/model/.dvc")
    # Raw data outside the DVC repository are in neither git nor the cache.
    sh("cp work/*.csv clone")
    assert Path("clone/notes.txt").read_bytes() == b"mine\r\n"
    status = sh("dvc checkout -q && dvc status --json dvc.yaml", "clone/model").json
    assert status == {"guard": ["always changed"]}


def test_the_root_project_has_the_attributes_of_a_new_one():
    cli("init")
    assert Path(".gitattributes").read_text() in (ROOT / ".gitattributes").read_text()
