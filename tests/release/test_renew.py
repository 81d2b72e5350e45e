"""After a look the test set stops growing, and `renew` makes the next one from rows that nobody has used."""

import shutil
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from honest import label
from support import accepting, bare_release, cli, codes, findings, params, sh, table, used, write

from holdgate.files.digests import files_digest
from holdgate.project.live import LiveBaseline, baseline_folder, note_in
from holdgate.rows import samples
from holdgate.splits.manifest import SPLIT_FILES

pytestmark = pytest.mark.usefixtures("team")
TEST = "data/test/labels.parquet"
KINDS = {
    "stable": {},
    "stratified": {"split": {"method": "stratified"}},
    "time": {"split": {"method": "time"}, "data": {"time": "day"}},
    "groups": {"data": {"group": "owner"}},
    "no ids": {"data": {"id": "none"}},
    "a test file": {"data": {"test": "given.csv"}},
}


def rows_file(name, rows, kind):
    columns = {"id": [f"u{row}" for row in rows], "size": rows, "label": [label(row) for row in rows]}
    if kind == "time":
        columns["day"] = [date(2020, 1, 1) + timedelta(row) for row in rows]
    if kind == "groups":
        # One new row in ten belongs to an owner who was there from the start.
        columns["owner"] = [f"o{row // 2 if row % 10 else row % 400 // 2}" for row in rows]
    return table(name, **columns)


def grow(rows, kind="stable", **sections):
    """Write the data as they are with so many rows."""
    if kind == "a test file":
        rows_file("rows.csv", range(300), kind)
        rows_file("given.csv", range(300, rows), kind)
    else:
        rows_file("rows.csv", range(rows), kind)
    own = KINDS[kind]
    data = {"path": "rows.csv"} | own.get("data", {})
    params(**{"gates": {"accuracy": {"min": 0.8}}, "split": own.get("split", {}), "data": data} | sections)


def split():
    done = cli("split")
    assert done.code == 0, done.text
    return {name: set(pl.read_parquet(file)["size"]) for name, file in SPLIT_FILES.items()}


def release(*flags):
    sh("git add params.yaml rows.csv release && git commit -qm Month --allow-empty")
    pl.read_parquet(TEST).select("id", prediction="label").write_csv("guesses.csv")
    return bare_release("guesses.csv", "--labels", TEST, "--json", *flags)


def test_a_look_made_before_there_was_a_remote_counts_in_every_clone(team):
    sh("git remote remove origin")
    grow(400)
    split()
    assert release().code == 0
    sh(f"git add release && git commit -qm Release && git remote add origin '{team.remote}' && git push -q origin HEAD")
    with chdir(team.clone("second")):
        split()
        assert "unshared_looks" in findings(release())
    assert cli("ledger", "--shared").code == 0
    with chdir(team.folder / "second"):
        assert (release().json["looks"]["replayed"], used()) == (True, [1])


def test_a_look_on_a_shared_ledger_leaves_no_note():
    grow(400)
    split()
    assert release().code == 0
    assert sh("git status --porcelain release").out == ""


@pytest.mark.parametrize("kind", KINDS)
def test_the_next_test_set_is_all_that_nobody_has_used(kind):
    grow(400, kind)
    first = split()
    assert release().code == 0
    grow(600, kind)
    second = split()
    assert second["test"] == first["test"]
    used_rows = {row for one in (first, second) for rows in one.values() for row in rows}
    assert len(used_rows) < 600

    grow(800, kind)
    planned = cli("renew", "--dry-run", "--json").json
    assert cli("renew", "--json").json["rows"] == planned["rows"]
    third = split()
    assert len(third["test"]) == planned["rows"]
    assert third["test"] & used_rows == set()
    if kind != "groups":
        assert third["test"] == set(range(800)) - used_rows
    assert first["test"] <= third["train"] | third["validation"]
    assert first["test"] & third["validation" if kind == "time" else "train"]
    found = release().json
    assert codes(found) - {"uncommitted"} == {"no_validation", "no_model"}
    assert used() == [1, 1]

    grow(900, kind)
    assert split()["test"] == third["test"]


def test_before_a_look_the_test_set_grows_and_needs_no_renewal():
    grow(400)
    first = split()
    grow(600)
    assert split()["test"] > first["test"]
    assert cli("renew").code == 4


def test_a_spent_budget_names_renew_first():
    grow(400)
    split()
    release()
    pl.read_parquet(TEST).select("id", prediction=pl.lit("a")).write_csv("other.csv")
    done = bare_release("other.csv", "--labels", TEST)
    assert done.err.index("holdgate renew") < done.err.index("ledger grant")


def test_a_reserve_that_cannot_pass_is_kept_and_the_missing_labels_are_counted():
    gates = {"gates": {"accuracy": {"min": 0.9}}}
    grow(400, **gates)
    split()
    release()
    grow(420, **gates)
    done = cli("renew")
    assert "at least 9 more rows" in done.err
    assert done.code == 4
    assert not Path("release/test-sets").exists()
    grow(429, **gates)
    assert cli("renew", "--json").json["rows"] == 29


def test_renewing_ends_a_run_and_shows_its_figures():
    grow(400, ledger={"budget": "until_fail"})
    split()
    assert release("--name", "v1").json["metrics"] == {}
    grow(600, ledger={"budget": "until_fail"})
    cli("renew", "--dry-run")
    assert cli("ledger", "show", "v1", "--json").json["metrics"] == {}
    cli("renew")
    assert cli("ledger", "show", "v1", "--json").json["metrics"]["accuracy"]["value"] == 1
    split()
    found = release().json
    assert found["withheld"] is True
    assert found["looks"]["guaranteed"] is True
    assert found["looks"]["notes"] == []


@pytest.mark.parametrize("kind", ["stable", "stratified", "time"])
def test_an_old_commit_makes_its_own_split_in_a_fresh_clone(team, monkeypatch, kind):
    splits = {}
    # A stratified split draws anew as the data grow, which before a look would put trained rows into the test set.
    at_first = 400 if kind == "stratified" else 360
    for rows, step in ((at_first, None), (400, release), (600, None), (800, "renew"), (900, release)):
        grow(rows, kind)
        if step == "renew":
            cli("renew")
        made = split()
        sh("git add params.yaml rows.csv release && git commit -qm Month --allow-empty")
        splits[sh("git rev-parse HEAD").out.strip()] = made
        if callable(step):
            assert step().code == 0
    sh("git push -q")
    for place, (commit, made) in enumerate(splits.items()):
        monkeypatch.chdir(team.clone(f"fresh-{place}"))
        sh(f"git checkout -q {commit}")
        assert split() == made
        assert sh("git status --short release").out == ""


def test_a_test_set_of_more_rows_than_a_sample_holds_is_fixed_whole(monkeypatch):
    monkeypatch.setattr(samples, "SAMPLE_SIZE", 20)
    grow(400)
    first = split()
    release()
    shutil.rmtree("data")
    grow(800)
    assert split()["test"] == first["test"]


def test_a_new_seed_after_a_look_keeps_the_test_set():
    grow(400)
    first = split()
    release()
    grow(400, split={"seed": 1})
    assert split()["test"] == first["test"]
    pl.read_parquet(TEST).select("id", prediction=pl.lit("a")).write_csv("other.csv")
    assert findings(bare_release("other.csv", "--labels", TEST)) == {"no_budget"}


def test_new_bytes_cannot_replay_a_look_that_never_met_the_live_release():
    gates = {"accuracy": {"min": 0.5, "max_drop": 0.1}}
    grow(800, gates=gates, baseline="live", ledger={"budget": "until_fail"})
    split()
    right = pl.read_parquet(TEST).select("id", prediction="label")
    weak = right.with_columns(prediction=pl.when(pl.int_range(pl.len()) < 60).then(pl.lit("a")).otherwise("prediction"))

    def attempt(name, guesses):
        write("model.bin", name)
        guesses.write_csv("guesses.csv")
        flags = ("--labels", TEST, "--model", "model.bin", "--name", name, *accepting("tied_by_replay"))
        return bare_release("guesses.csv", *flags)

    def promote(name, guesses):
        """Also leaves what the `baseline` stage would."""
        assert cli("promote", name).code == 0
        folder = baseline_folder(Path(), "test")
        file = Path(write(folder / "live.csv", guesses.write_csv()))
        write(note_in(folder), LiveBaseline(name=name, file=file.name, sha256=files_digest([file])).model_dump_json())

    assert attempt("v1", weak).code == 0
    promote("v1", weak)
    assert attempt("v1-export", weak).code == 0
    assert attempt("v2", right).code == 0
    promote("v2", right)
    assert findings(attempt("v3", weak)) == {"stale_baseline"}


@pytest.mark.parametrize(("doubt", "found"), [(None, set()), ("prepare.py has changed", {"untraced_baseline"})])
def test_a_live_baseline_that_ran_on_rows_prepared_otherwise_is_found(doubt, found):
    grow(800, gates={"accuracy": {"min": 0.5, "max_drop": 0.1}}, baseline="live", ledger={"budget": 2})
    split()
    assert release("--model", write("model.bin", "v1"), "--name", "v1").code == 0
    assert cli("promote", "v1").code == 0

    # The live release now predicts other than it did at its look, and the candidate differs from both.
    right = pl.read_parquet(TEST).select("id", prediction="label")
    right.with_columns(prediction=pl.lit("a")).write_csv("guesses.csv")
    folder = baseline_folder(Path(), "test")
    file = Path(write(folder / "live.csv", right.with_columns(prediction=pl.lit("b")).write_csv()))
    live = LiveBaseline(name="v1", file=file.name, sha256=files_digest([file]), doubt=doubt)
    write(note_in(folder), live.model_dump_json())

    flags = ("--labels", TEST, "--model", write("model.bin", "v2"), "--dry-run", "--json")
    done = bare_release("guesses.csv", *flags, *accepting("untraced_baseline"))
    assert codes(done.json) & {"untraced_baseline"} == found
