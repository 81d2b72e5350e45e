"""Exit 1 means FAIL and nothing else, and what is said on the way out is no command to a CI service."""

import os
import subprocess
import sys

import pytest
from support import WORKED, cli, matrix_table, params, sh, table, write

from holdgate.cli import verdicts
from holdgate.errors import InputError

# Runs the command, and breaks it at the import of a module.
BREAKER = """
import ctypes, os, signal, sys
module, fault = sys.argv.pop(1), sys.argv.pop(1)
class Breaker:
    def find_spec(self, name, *_):
        if name == module:
            exec(fault)
sys.meta_path.insert(0, Breaker())
from holdgate.cli import main
main()
"""


@pytest.fixture
def failing():
    params(gates={"accuracy": {"min": 0.99}})
    return matrix_table(WORKED)


@pytest.mark.parametrize("module", ["typer", "numpy"])
@pytest.mark.parametrize(
    ("fault", "code", "said"),
    [
        ("raise MemoryError", 71, "out of memory"),
        ("raise OSError(12, 'Cannot allocate memory')", 71, "out of memory"),
        ("ctypes.CDLL(None).exit(1)", 71, "lack of memory"),
        ("raise ImportError('a broken install')", 70, "a broken install"),
        ("sys.exit(1)", 70, "a bug"),
        ("raise EOFError('cut short')", 70, "cut short"),
        ("signal.default_int_handler(signal.SIGINT, None)", 130, ""),
    ],
)
def test_a_process_that_breaks_does_not_exit_as_a_fail(failing, module, fault, code, said):
    done = subprocess.run(
        [sys.executable, "-c", BREAKER, module, fault, "check", failing], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, said in done.stderr) == (code, "", True), done.stderr
    assert ("a bug" in done.stderr) == (code == 70)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.parametrize("megabytes", [30, 60, 100])
def test_a_limit_on_memory_is_named(failing, megabytes):
    done = sh(f"ulimit -v {megabytes * 1024}; holdgate check {failing}", check=False)
    assert (done.code, "memory" in done.err, "a bug" in done.err) == (71, True, False), done.err


def test_an_abort_is_an_interruption(failing, monkeypatch):
    def abort(*_):
        raise verdicts.typer.Abort

    monkeypatch.setattr("holdgate.config.loading.find_params", abort)
    assert cli("check", failing).code == 130


@pytest.mark.parametrize(
    ("stream", "arguments", "code"),
    [("stdout", "--help", 141), ("stdout", "--version", 141), ("stderr", "gate x.json", 2), ("stderr", "--typo", 2)],
)
def test_a_closed_pipe_is_no_fail(stream, arguments, code):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        assert subprocess.run(["holdgate", *arguments.split()], **{stream: pipe}).returncode == code


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("check predictions.csv >/dev/full", 2, "No space left"),
        ("--version >/dev/full", 2, "No space left"),
        ("check predictions.csv &>/dev/full", 2, ""),
        ("check predictions.csv --json >&-", 1, ""),
    ],
)
def test_output_that_cannot_be_written_is_an_error_and_output_that_is_closed_is_not(failing, command, code, said):
    done = sh(f"holdgate {command}", check=False)
    assert (done.code, said in done.err, len(done.err.splitlines())) == (code, True, bool(said)), done.err


HOSTILE = "x\n::error::a\n  ::error::b\r::error::c ##[error]d ##vso[task.complete]"


def is_only_text(said):
    has_command = "##[" in said or "##vso[" in said or any(line.strip().startswith("::") for line in said.splitlines())
    return "::error::" in said and not has_command


def test_no_error_about_a_name_or_a_value_is_a_workflow_command():
    rows = table(y_true="a b", y_pred="a b")
    write("::error::empty.csv", "")
    for arguments in (
        ["check", "::error::empty.csv"],
        ["check", HOSTILE],
        ["check", rows, "--params", HOSTILE],
        ["check", rows, HOSTILE],
        ["check", f"--{HOSTILE}"],
        ["gate", HOSTILE],
        [HOSTILE],
    ):
        done = cli(*arguments)
        assert (done.code, is_only_text(done.err)) == (2, True), done.err


@pytest.mark.parametrize("error", [RuntimeError(HOSTILE), OSError(HOSTILE), InputError("one", HOSTILE)])
def test_no_traceback_or_list_of_problems_is_a_workflow_command(monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr("holdgate.config.loading.find_params", fail)
    assert is_only_text(cli("check", "rows.csv").err)
