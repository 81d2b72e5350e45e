import doctest
import re
from pathlib import Path

import pytest
import typer.main
from support import ROOT, cli, report, table, write

import holdgate
from holdgate.cli.app import app_for
from holdgate.gates.outcome import Outcome
from holdgate.metrics import planning
from holdgate.metrics.registry import METRICS
from holdgate.workflow import check as checking
from holdgate.workflow import compare as comparing

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_examples_run():
    runs = [
        doctest.testfile(str(ROOT / "docs/reference.md"), module_relative=False),
        *map(doctest.testmod, (checking, comparing, planning)),
    ]
    assert [(run.failed, run.attempted > 0) for run in runs] == [(0, True)] * 4
    assert all(name in (ROOT / "docs/reference.md").read_text() for name in set(holdgate.__all__) - {"__version__"})


def test_the_example_of_every_kind_of_gate_is_judged():
    write("params.yaml", re.search(r"```yaml\n(.*?)```", (ROOT / "docs/gates.md").read_text(), re.DOTALL)[1])
    rows = ["cat", "dog", "bird"] * 100
    assert report(table(label=rows, pred=rows, region=["north"] * 300))["verdict"] == "PASS"


def test_the_reference_has_every_flag_and_report_key():
    commands = list(typer.main.get_command(app_for()).commands.values())
    commands += commands[-1].commands.values()
    flags = {flag for command in commands for option in command.params for flag in option.opts if flag.startswith("--")}
    reference = (ROOT / "docs/reference.md").read_text()
    assert set(re.findall(r"--[a-z][a-z-]+", reference + (ROOT / "docs/files.md").read_text())) == flags
    reports = (ROOT / "docs/reports.md").read_text()
    assert [key for key in Outcome.model_fields if f"`{key}" not in reports] == []


def test_the_reference_has_every_metric():
    reference = (ROOT / "docs/reference.md").read_text()
    assert [metric.name for metric in METRICS if f"`{metric.name}`" not in reference] == []


def test_the_help_lists_every_command_under_a_task():
    listed = re.findall(r"(?m)^  ([a-z]+)  +[A-Z]", cli("--help").out)
    assert sorted(listed) == sorted(typer.main.get_command(app_for()).commands)


def test_the_index_lists_every_page():
    listed = re.findall(r"\]\(([a-z-]+\.md)\)", (ROOT / "docs/README.md").read_text())
    assert sorted([*listed, "README.md"]) == sorted(page.name for page in (ROOT / "docs").glob("*.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", page.read_text()):
        target = Path(page.parent, file) if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
