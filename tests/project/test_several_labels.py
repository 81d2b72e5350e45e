"""Several labels a row, weights and a threshold's rule, through `split`, `seal` and the starter."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sealing import Custodian
from support import cli, edit, params, sh, table, write

import holdgate

TAGS = ["billing", "delivery", "refund"]


def tickets(name="tickets.csv", rows=600, *, as_columns=False):
    marks = np.random.default_rng(rows).random((rows, 3)) < [0.5, 0.3, 0.2]
    features = {f"x{place}": marks[:, place] * 10 + np.arange(rows) * (place + 2) % 7 / 3 for place in range(3)}
    if as_columns:
        labels = {tag: marks[:, place].astype(int) for place, tag in enumerate(TAGS)}
    else:
        labels = {"tags": ["|".join(np.array(TAGS)[row]) for row in marks]}
    return table(name, id=[f"t{row}" for row in range(rows)], **features, y=np.arange(rows) * 37 % 601, **labels)


@pytest.mark.parametrize("method", ["stable", "stratified"])
def test_lists_and_columns_of_labels_give_the_same_split(method):
    found = []
    for as_columns in (False, True):
        data = {"path": tickets(as_columns=as_columns), "label": "tags"}
        params(data=data, classes=TAGS, split={"method": method}, holdgate={"multilabel": True})
        assert cli("split").code == 0
        found.append((pl.read_parquet("data/test/labels.parquet"), holdgate.read_manifest()))
    (lists, manifest), (columns, _) = found
    assert (lists.equals(columns), manifest.classes, manifest.features) == (True, TAGS, ["x0", "x1", "x2", "y"])
    assert manifest.audit.classes["test"] == dict(zip(TAGS, manifest.targets(lists).sum(axis=0), strict=True))
    guesses = write("guesses.csv", lists.select("id", prediction="tags").write_csv())
    assert cli("check", guesses, "--labels", "data/test/labels.parquet").code == 4


def test_a_label_that_is_not_declared_or_not_0_or_1_is_an_error():
    params(data={"path": tickets(), "label": "tags"}, classes=TAGS[:2], holdgate={"multilabel": True})
    assert "not declared: refund" in cli("split").err
    params(
        data={"path": table("odd.csv", x="1 2", a="0 2", b="1 0")}, classes=["a", "b"], holdgate={"multilabel": True}
    )
    assert "'a' is not 0 or 1 in row 2" in cli("split").err


def test_a_sealed_test_set_may_have_several_labels(team):
    custodian = Custodian(team.folder / "custodian")
    assert custodian.seal("--label", "tags", "--multilabel", file=tickets(custodian.folder / "test.csv")).code == 0
    rows = pl.read_parquet("sealed/features.parquet")
    guesses = [
        "|".join(tag for tag, x in zip(TAGS[:2], row, strict=True) if x >= 10) for row in rows["x0", "x1"].rows()
    ]
    found = custodian.run("release", table(id=rows["id"], prediction=guesses), "--labels", "sealed", "--json").json
    assert {tag: found["classes"][tag]["recall"]["value"] for tag in TAGS} == {"billing": 1, "delivery": 1, "refund": 0}


def released():
    sh("git add --all && git commit -qm Start && HOLDGATE_RELEASE=1 dvc repro release/dvc.yaml")
    return json.loads(Path("reports/test/report.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("flags", [("--label", "tags"), ("--classes", ",".join(TAGS))])
def test_init_leads_from_several_labels_to_a_release(flags):
    assert cli("init", "--data", tickets(as_columns=flags[0] == "--classes"), "--multilabel", *flags).code == 0
    found = released()
    assert (found["verdict"], list(found["classes"]), found["protocol"]["multilabel"]) == ("PASS", TAGS, True)


@pytest.mark.slow
def test_the_starter_freezes_a_threshold_and_hides_the_weights_from_the_model():
    random = np.random.default_rng(0)
    is_fraud = random.random(4000) < 0.3
    size = (random.normal(size=4000) + 4 * is_fraud).round(6)
    table("rows.csv", size=size, w=np.where(is_fraud, 1, 10), label=np.where(is_fraud, "fraud", "fine"))
    assert cli("init", "--data", "rows.csv", "--weight", "w").code == 0
    edit("params.yaml", "holdgate:\n", "holdgate:\n  positive: fraud\n  threshold: {recall: 0.9}\n")
    found = released()
    assert (holdgate.read_manifest().features, pl.read_parquet("data/test/features.parquet").columns) == (
        ["size"],
        ["id", "size"],
    )
    validated = json.loads(Path("reports/validation/report.json").read_text())["protocol"]["threshold"]
    assert (
        cli("verify", "models/model.joblib", "--json").json["threshold"] == found["protocol"]["threshold"] == validated
    )
