import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import refusal, report, table, write

import holdgate
from holdgate.files import delimited, shard

ROWS = pl.DataFrame(
    {"id": [1, 2, 3, 4], "y_true": ["猫", "猫", "dog, big", "1"], "y_pred": ["猫", "1", "dog, big", "1"]}
)
CSV = ROWS.write_csv()
CELLS = {("猫", "猫"): 1, ("猫", "1"): 1, ("dog, big", "dog, big"): 1, ("1", "1"): 1}


def cells(found):
    return {(cell["true"], cell["predicted"]): cell["count"] for cell in found["confusion"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CSV),
        ("bom.csv", "\ufeff" + CSV),
        ("windows.csv", CSV.replace("\n", "\r\n")),
        ("mac.csv", CSV.replace("\n", "\r")),
        ("no-last-newline.csv", CSV.rstrip()),
        ("blank-lines.csv", "\n" + CSV.replace("\n", "\n\n") + ",,\n  \n"),
        ("title.csv", "Results, final\nExported today\n\n" + CSV),
        ("spaces.csv", CSV.replace(",猫", " , 猫 ").replace(',"', ', "').replace(",y_", ", y_")),
        ("capitals.CSV", CSV.replace("id,y_true,y_pred", "ID,Y True,Y_PRED")),
        ("semicolons.csv", ROWS.write_csv(separator=";")),
        ("excel-hint.csv", "sep=;\n" + ROWS.write_csv(separator=";")),
        ("tabs.tsv", ROWS.write_csv(separator="\t")),
        ("tabs.txt", ROWS.write_csv(separator="\t")),
        ("quoted.csv", ROWS.write_csv(quote_style="always")),
        ("trailing-commas.csv", CSV.replace("\n", ",\n")),
        ("pandas-index.csv", pd.DataFrame(ROWS.to_dict(as_series=False)).to_csv()),
        ("r-row-names.csv", CSV.replace("id,", "", 1)),
        ("zipped.csv.gz", gzip.compress(CSV.encode(), mtime=0)),
        ("records.json", ROWS.write_json()),
        ("columns.json", json.dumps(ROWS.to_dict(as_series=False))),
        ("lines.jsonl", ROWS.write_ndjson() + "\n"),
        ("lines.json", ROWS.write_ndjson()),
        ("rows.arrow", ROWS.write_ipc(None).getvalue()),
        ("stream.arrow", ROWS.write_ipc_stream(None).getvalue()),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value and len(value) < 30 else "",
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, content):
    assert cells(report(write(name, content))) == CELLS


def test_parquet_and_workbooks():
    ROWS.with_columns(pl.col("y_true").cast(pl.Categorical)).write_parquet("rows[1].parquet")
    ROWS.write_excel("rows.xlsx", position="B3")
    assert cells(report("rows[1].parquet")) == cells(report("rows.xlsx")) == CELLS


@pytest.mark.parametrize("source", ["shards", "shards/part-*"])
def test_shards_add_up(source):
    write("shards/_SUCCESS", "")
    write("shards/part-0.csv", ROWS.head(1).write_csv())
    write("shards/part-1.csv", ROWS.clear().write_csv())
    ROWS.tail(3).write_parquet("shards/part-2.parquet")
    assert cells(report(source)) == CELLS


def test_a_shard_without_a_column_is_named():
    write("shards/a.csv", CSV)
    write("shards/b.csv", ROWS.drop("id").write_csv())
    assert "b.csv: it lacks id" in refusal("shards")


@pytest.mark.parametrize("form", ["txt", "json", "npy"])
def test_bare_labels(form):
    for column in ("y_true", "y_pred"):
        labels = ROWS[column].to_list()
        np.save(column, np.array(labels))
        write(f"{column}.txt", "\n".join(labels) + "\n")
        write(f"{column}.json", json.dumps(labels))
    assert cells(report(f"y_pred.{form}", "--labels", f"y_true.{form}")) == CELLS


@pytest.mark.parametrize(("encoding", "label"), [("gbk", "猫狗"), ("cp1252", "café"), ("utf-16", "猫")])
def test_other_encodings_must_be_named(encoding, label):
    name = write("rows.csv", f"y_true,y_pred\n{label},{label}\n".encode(encoding))
    assert "--encoding" in refusal(name)
    assert list(report(name, "--encoding", encoding)["classes"]) == [label]


@pytest.mark.parametrize("cells", [3_000, 30_000, 300_000], ids=["in runs", "one run", "one batch"])
def test_a_wide_parquet_file_gives_the_same_result_however_it_is_read(monkeypatch, cells):
    monkeypatch.setattr(shard, "BATCH_CELLS", cells)
    true = np.arange(450)
    scores = pl.DataFrame(np.eye(450)[np.where(true % 3, true, 449)], schema=[f"p_{name}" for name in true])
    scores.with_columns(label=true).write_parquet("wide.parquet")
    assert report("wide.parquet")["metrics"]["accuracy"]["value"] == 2 / 3


def test_decimal_commas():
    name = write("rows.csv", "label;probability\n1;0,7\n0;0,25\n0;0,5\n")
    assert cells(report(name, "--threshold", 0.5)) == {("1", "1"): 1, ("0", "0"): 1, ("0", "1"): 1}


def test_a_line_break_in_a_cell_survives_the_end_of_a_block(monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE_CHARACTERS", 3)
    name = table(text=['one\n"two"\nthree'] * 50, y_true=["a"] * 50, y_pred=["a", "b"] * 25)
    assert cells(report(name)) == {("a", "a"): 25, ("a", "b"): 25}


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("empty.csv", "", "the file is empty"),
        ("header.csv", "y_true,y_pred\n", "has no rows"),
        ("long.csv", "y_true,y_pred\na,a\nb,b\nb,a,b\n", "more cells than the header's 2 columns in row 3"),
        ("short.csv", "y_true,y_pred\na,a\nb,b\nb\n", "'y_pred' is empty in 1 row (first: row 3)"),
        ("twice.csv", "y_true,y_pred,y_pred\na,a,b\n", "'y_pred' twice"),
        ("joined.csv", "y_true,y_pred\na,a\ny_true,y_pred\nb,b\n", "header again"),
        ("sorted.csv", "a,a\na,b\ny_true,y_pred\na,a\n", "line 1 looks like data"),
        ("open-quote.csv", 'y_true,y_pred\na,a\n"b,b\nc,c\n', "quote out of place"),
        ("cut.parquet", "PAR1 and no more", "cannot be read"),
        ("cut.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-9], "cannot be read"),
        ("cut.json", '[{"y_true": "a"', "not valid JSON"),
        ("cut.xlsx", "PK", "not a workbook"),
        ("model.pkl", "x", ".pkl files cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.count(".") and " " not in value else "",
)
def test_a_broken_file_is_explained(name, content, said):
    assert said in refusal(write(name, content))


def test_a_missing_file_is_explained():
    assert "no such file" in refusal("absent.csv")


def test_a_pickle_is_never_loaded():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    np.save("labels.npy", np.array([Trap()]), allow_pickle=True)
    assert "Pickled objects are never loaded" in refusal("labels.npy", "--labels", table(label="a"))
    assert not Path("sprung").exists()


def test_frames_and_arrays_give_the_same_result_as_a_file():
    pandas = pd.DataFrame(ROWS.to_dict(as_series=False))
    results = [
        *(holdgate.check(frame) for frame in (ROWS, ROWS.lazy(), pandas, pandas.astype({"y_true": "category"}))),
        holdgate.check(pandas["y_pred"], labels=ROWS["y_true"]),
        holdgate.check(ROWS.to_dicts()),
        holdgate.check(ROWS.to_dict(as_series=False)),
        holdgate.check(Path(write("rows.csv", CSV))),
    ]
    assert [cells(result.model_dump()) for result in results] == [CELLS] * 8


@pytest.mark.parametrize("labels", [["a", None], ["a", float("nan")], pd.Series(["a", None]), np.array([1, np.nan])])
def test_a_missing_label_in_memory_is_no_class(labels):
    with pytest.raises(holdgate.InputError, match="is empty in 1 row"):
        holdgate.check(["a", "a"], labels=labels)
