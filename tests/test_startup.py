"""Each command loads only the libraries that its work needs."""

import polars as pl
import pytest
from jinja2 import DictLoader, Environment
from support import cli, params, sh, table, write

from holdgate.reports.compiled import CompiledTemplates

GATES = {"accuracy": {"min": 0.5}}
STAGES = """\
stages:
  split:
    cmd: holdgate split
    deps: [rows.csv]
    outs: [data/splits, data/test]
"""


def loaded_by(command):
    """The modules that a command imports, in a process of its own."""
    lines = sh(f"python -X importtime -m holdgate {command}").err.splitlines()
    modules = {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time:")}
    assert "holdgate.cli.app" in modules
    return modules


@pytest.fixture
def released():
    """A project with DVC, a validation report, a test report and a look on its ledger."""
    table("rows.csv", id=range(400), size=range(400), label=["cat", "dog"] * 200)
    params(data={"path": "rows.csv", "label": "label", "id": "id"}, gates=GATES)
    write("model.bin", "weights")
    write("dvc.yaml", STAGES)
    sh("git init -q && dvc init -q && dvc repro -q && git add . && git commit -qm Start")
    for split, file in (("validation", "data/splits/validation.parquet"), ("test", "data/test/labels.parquet")):
        rows = pl.read_parquet(file)
        table(f"{split}.csv", id=rows["id"], prediction=rows["label"])
    model = ("--model", "model.bin")
    done = cli("check", "validation.csv", "--labels", "data/splits/validation.parquet", *model, "--out", "validation")
    assert done.code == 0, done.text
    validated = ("--validation", "validation/report.json", "--accept", "untraced=Made by hand")
    done = cli("release", "test.csv", "--labels", "data/test/labels.parquet", *model, *validated, "--out", "test")
    assert done.code == 0, done.text


def test_commands_that_read_no_rows_load_neither_polars_nor_scipy(released):
    for command in ("gate validation", "gate test", "verify model.bin", "ledger", "ledger show", "history"):
        assert not loaded_by(command) & {"polars", "scipy"}, command
    for command in ("audit --graph", "baseline validation"):
        assert not loaded_by(command) & {"polars", "scipy", "numpy"}, command
    assert not loaded_by("audit --graph --live") & {"dvc", "importlib.metadata", "rich.console"}


def test_a_check_outside_any_project_loads_no_ledger_and_only_the_part_of_scipy_that_it_uses():
    params(gates=GATES)
    rows = table(label=["cat", "dog"] * 50, prediction=["cat", "dog"] * 50)
    modules = loaded_by(f"check {rows} --out reports")
    assert {"polars", "scipy"} <= modules
    assert not modules & {"holdgate.ledger.events", "holdgate.splits.manifest", "scipy.special._basic", "dvc"}


def test_a_stand_in_gives_way_to_the_real_module_for_what_it_lacks():
    code = """
from holdgate.cli.startup import prepare_for_bounds, tune
tune()
prepare_for_bounds()
import sys, scipy
from holdgate.metrics.quantiles import inverse_beta
bound = inverse_beta(90, 11, 0.05)
assert "scipy.special" not in sys.modules
from pydantic.plugin._loader import PYDANTIC_ENTRY_POINT_GROUP
print(scipy.special.comb(4, 2), bound == scipy.stats.beta.ppf(0.05, 90, 11))
"""
    assert sh(f"python {write('use.py', code)}").out == "6.0 True\n"


def rendered(text, folder):
    environment = Environment(loader=DictLoader({"page": text}), bytecode_cache=CompiledTemplates(folder))
    return environment.get_template("page").render(name="cat")


def test_a_template_is_compiled_once_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    assert rendered("a {{ name }}", tmp_path) == "a cat"
    with monkeypatch.context() as patch:
        patch.delattr(Environment, "compile")
        assert rendered("a {{ name }}", tmp_path) == "a cat"
    assert rendered("the {{ name }}", tmp_path) == "the cat"


def test_a_compiled_template_that_is_damaged_or_cannot_be_kept_stops_no_report(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    assert rendered("a {{ name }}", tmp_path / "missing") == "a cat"
    rendered("a {{ name }}", tmp_path)
    (kept,) = tmp_path.iterdir()
    whole = kept.read_bytes()
    for length in (0, 15, 30, len(whole) - 1):
        kept.write_bytes(whole[:length])
        assert rendered("a {{ name }}", tmp_path) == "a cat"
