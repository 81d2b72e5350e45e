"""`--examples`."""

import io
import json
import re
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image
from support import HOSTILE, cli, params, table

import holdgate
from holdgate.phrases import figure

TEXTS = ["a cat purrs", "a cat that barks", "a cat that growls", "a dog barks", "a dog that purrs", HOSTILE[0]]


def files():
    ids = "r1 r2 r3 r4 r5 r6"
    labels = table("labels.csv", id=ids, label="cat cat cat dog dog cat", text=TEXTS, note=["=1+1"] * 6)
    scores = [0.1, 0.7, 0.9, 0.8, 0.4, 0.6]
    return table(id=ids, p_cat=[round(1 - one, 1) for one in scores], p_dog=scores), "--labels", labels


def sections():
    page = Path("out/report.html").read_text()
    return dict(re.findall(r"<h2>Mistakes behind (.*?) <small>(.*?)</section>", page, re.DOTALL))


def test_each_failed_gate_shows_its_most_confident_mistakes():
    params(gates={"recall": {"classes": {"cat": {"min": 0.9}}}, "precision": {"classes": {"cat": {"min": 0.9}}}})
    cli("check", *files(), "--examples", "--out", "out")
    shown = {title: re.findall(r"id (r\d)", body) for title, body in sections().items()}
    assert shown == {"recall of cat": ["r3", "r2", "r6"], "precision of cat": ["r5"]}
    assert ("a cat that growls" in sections()["recall of cat"], "<script>alert" in str(sections())) == (True, False)
    rows = pl.read_csv("out/misclassified.csv")
    assert (rows["text"].to_list()[:2], set(rows["note"])) == (["a cat that growls", "a cat that barks"], {"'=1+1"})
    assert [file.name for file in sorted(Path("out").iterdir()) if "growls" in file.read_text()] == [
        "misclassified.csv",
        "report.html",
    ]


def test_they_are_off_unless_asked_for():
    cli("check", *files(), "--out", "out")
    assert [file.name for file in Path("out").iterdir() if "growls" in file.read_text()] == []
    assert [cli(command, *files(), "--examples").code for command in ("check", "release")] == [2, 2]


def test_with_a_baseline_they_say_which_rows_broke():
    params(gates={"accuracy": {"max_drop": 0}})
    baseline = table("old.csv", id="r1 r2 r3 r4 r5 r6", pred="cat cat dog dog dog dog")
    cli("check", *files(), "--baseline", baseline, "--examples", "--out", "out")
    assert pl.read_csv("out/misclassified.csv").filter("broke")["id"].sort().to_list() == ["r2", "r5"]
    body = sections()["accuracy drop"]
    assert (re.findall(r"id (r\d)", body), body.count("the baseline had it right")) == (["r2", "r5"], 2)


def test_a_gate_on_a_slice_or_on_one_of_several_labels_shows_its_own_rows():
    rows = {"label": ["a|b", "a|b", "b", "a"], "pred": ["a", "b", "b", "b"], "site": list("xxyy"), "text": TEXTS[:4]}
    gates = {"recall": {"classes": {"a": {"slices": {"site": {"min": 0.9}}}}}}
    result = holdgate.check(rows, gates=gates, multilabel=True, examples=True)
    assert {one.title: [example.key for example in one.examples] for one in result.galleries} == {
        "recall of a in site = y": ["row 4"],
        "recall of a in site = x": ["row 2"],
    }


def test_the_page_stays_under_a_megabyte_with_images_and_long_text():
    random, stored = np.random.default_rng(0), io.BytesIO()
    Image.fromarray(random.integers(256, size=(200, 200, 3), dtype=np.uint8)).save(stored, "PNG")
    true = np.arange(200) % 20
    rows = pl.DataFrame({"label": true, "pred": (true + 1) % 20, "image_file": [stored.getvalue()] * 200})
    rows = rows.with_columns(**{f"text {number}": pl.lit("<猫> " * 2_000) for number in range(10)})
    page = holdgate.check(rows, gates={"recall": {"min": 0.5}}, examples=True).to_html()
    assert (page.count("data:image/jpeg"), len(page.encode()) < 600_000) == (48, True)


def test_metrics_json_has_each_gated_value():
    params(gates={"recall": {"min": 0.5}, "accuracy": {"slices": {"note": {"min": 0.1}}}})
    cli("check", *files(), "--out", "out")
    flat = json.loads(Path("out/metrics.json").read_text())
    assert (flat["recall of cat"], flat["recall of dog"], flat["accuracy in note = =1+1"]) == (0.25, 0.5, 1 / 3)


def test_two_equal_values_are_shown_short():
    assert (figure(1 / 3, 1 / 3), figure(0.8995, 0.8995), figure(1 / 3, 0.33333)) == ("0.333", "0.8995", "0.333333")
