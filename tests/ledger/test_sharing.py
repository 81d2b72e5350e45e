"""The ledger under all that a team does to git, with a bare remote on disk."""

import subprocess
import sys
import threading
from contextlib import chdir
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support import (
    Team,
    candidate,
    cli,
    excuses,
    labels_file,
    ledger,
    plain_params,
    release,
    sh,
    used,
    write,
)

from holdgate.ledger.branch import Branch

pytestmark = pytest.mark.usefixtures("team")

# Runs the command, and kills it after git has written for the Nth time.
KILLER = """
import os, signal, sys
from holdgate.cli.app import run
from holdgate.ledger.git import Git
attempt = Git.attempt
def after_each_write(self, *arguments, **options):
    answer = attempt(self, *arguments, **options)
    if arguments[0] in ("commit-tree", "push", "update-ref"):
        global steps
        steps -= 1
        if not steps:
            os.kill(os.getpid(), signal.SIGKILL)
    return answer
steps, Git.attempt = int(sys.argv[1]), after_each_write
sys.exit(run(sys.argv[2:]))
"""


def keep_to_this_clone():
    plain_params(gates=Team.GATES, ledger={"remote": "none"})
    sh("git commit -qam 'Keep the ledger here'")


@pytest.mark.parametrize("shared", [True, False])
def test_no_look_is_lost_to_everyday_git(shared):
    if not shared:
        keep_to_this_clone()
    sh("git commit -q --allow-empty -m More")
    release(20)
    for command in (
        "stash -u",
        "reset --hard HEAD~1",
        "clean -fdx",
        "switch -c other",
        "gc --prune=now",
        "worktree add ../tree",
    ):
        sh(f"git {command}")
        assert (release(0).code, release(20).code, used()) == (4, 1, [1]), command
    assert (release(0, cwd="../tree").code, used("../tree")) == (4, [1])


def test_a_fresh_shallow_clone_sees_the_looks_and_adds_to_them(team):
    plain_params(gates=Team.GATES, ledger={"budget": 2})
    release(20)
    shallow = team.clone("shallow", "--depth 1 --single-branch")
    assert (release(1, cwd=shallow).code, release(2).code, used()) == (0, 4, [2])


def test_a_machine_with_no_git_identity_records_its_look(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", write(Path("bare.gitconfig").resolve(), "[user]\nuseConfigOnly = true\n"))
    monkeypatch.setenv("GITHUB_ACTOR", "release-bot")
    assert (release().code, ledger()["events"][0]["who"]) == (0, "release-bot")


@pytest.mark.parametrize("command", ["ledger", "ledger --shared", "history"])
def test_showing_the_ledger_pushes_the_looks_from_before_it_was_shared(team, command):
    keep_to_this_clone()
    release(20)
    plain_params(gates=Team.GATES, ledger={"remote": "origin"})
    assert cli(*command.split()).code == 0
    assert used(team.clone("second")) == [1]


def test_a_ledger_that_cannot_be_pushed_is_shown_but_not_called_shared(team):
    keep_to_this_clone()
    release(20)
    plain_params(gates=Team.GATES, ledger={"remote": "origin"})
    team.reject_pushes()
    assert (cli("ledger").code, cli("ledger", "--shared").code) == (0, 4)


def test_looks_made_before_the_ledger_was_shared_are_carried_over(team):
    keep_to_this_clone()
    release(20)
    assert cli("ledger", "--shared").code == 4
    plain_params(gates=Team.GATES, ledger={"remote": "origin"})
    assert release(0).code == 4
    assert used(team.clone("second")) == [1]


@pytest.mark.parametrize("where", ["eight clones", "one clone", "one clone, no remote"])
def test_of_eight_racing_for_the_last_look_one_gets_it(team, where):
    if where.endswith("no remote"):
        keep_to_this_clone()
    commands = []
    for number in range(8):
        with chdir(team.clone(f"racer-{number}") if where == "eight clones" else "."):
            command = ["holdgate", "release", candidate(number), "--labels", labels_file(), *excuses([])]
            commands.append((Path.cwd(), command))
    racers = [
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        for folder, command in commands
    ]
    ends = sorted((bool(racer.communicate()[0]), racer.returncode) for racer in racers)
    assert ends == [(False, 4)] * 7 + [(True, 0)]
    assert [event["kind"] for event in ledger()["events"]] == ["look", "result"]


def test_a_clone_that_loses_the_race_between_fetch_and_push_is_refused(team, monkeypatch):
    rivals, published = [team.clone("rival")], Branch._publish

    def after_the_rival(*arguments):
        if rivals:
            assert release(1, cwd=rivals.pop()).code == 0
        return published(*arguments)

    monkeypatch.setattr(Branch, "_publish", after_the_rival)
    assert (release(0).code, used()) == (4, [1])


@pytest.mark.parametrize("remote", ["origin", "none"])
@pytest.mark.slow
def test_a_process_killed_after_any_write_resumes_for_free(remote):
    states = set()
    for step in range(1, 30):
        plain_params(gates=Team.GATES, ledger={"remote": remote, "project": f"step {step}"})
        rows = range(1000 * step, 1000 * step + 120)
        command = ["release", candidate(20, rows), "--labels", labels_file(rows=rows), "--out", "out", *excuses(())]
        done = subprocess.run([sys.executable, "-c", KILLER, str(step), *command], capture_output=True, text=True)
        if done.returncode >= 0:
            break
        assert (done.stdout, Path("out/report.json").exists()) == ("", False)
        states.add(len(ledger()["events"]))
        assert (release(20, rows=rows).code, used()) == (1, [1])
    assert (done.returncode, states) == (1, {0, 1, 2})


def refused(cause, wrong=0):
    done = release(wrong, "--out", "out")
    return (done.code, done.out, cause in done.err, Path("out/report.json").exists()) == (4, "", True, False)


def test_an_unreachable_remote_is_refused(team):
    sh(f"git remote set-url origin {team.folder / 'gone.git'}")
    assert refused("cannot be reached")


def test_a_remote_that_is_not_there_is_refused():
    plain_params(gates=Team.GATES, ledger={"remote": "orign"})
    assert refused("Did you mean 'origin'?")


def test_a_remote_that_wants_a_password_is_refused_without_asking(monkeypatch):
    class Locked(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Locked) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sh(f"git remote set-url origin http://127.0.0.1:{server.server_port}/team.git")
        assert refused("terminal prompts disabled")
        server.shutdown()


def test_a_rejected_push_scores_nothing_but_a_replay_needs_no_push(team):
    hook = team.reject_pushes()
    assert refused("read only")
    hook.unlink()
    assert (used(), release().code) == ([], 0)
    team.reject_pushes()
    assert release(cwd=team.clone("reader")).code == 0


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    ("change", "cause"), [("-D holdgate-ledger", "deleted"), ("-f holdgate-ledger holdgate-ledger~1", "rewound")]
)
def test_a_branch_that_lost_events_is_refused_until_it_is_restored(team, shared, change, cause):
    if not shared:
        keep_to_this_clone()
    release(20)
    sh(f"git branch {change}", team.remote if shared else ".")
    sh("git fetch -q --prune")
    assert refused(cause)
    assert refused(cause, wrong=20)
    assert cli("ledger", "restore", "--reason", "a slip").code == 0
    assert (used(), release(20).code, "ledger restored" in cli("ledger").out) == ([1], 1, True)
