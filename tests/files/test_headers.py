import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import refusal, report, write

import holdgate


def scored(*arguments):
    """The number of rows, and of right ones."""
    cells = report(*arguments)["confusion"]
    return sum(c["count"] for c in cells), sum(c["count"] for c in cells if c["true"] == c["predicted"])


def pair(ending, predicted, true):
    """Two files, with a line for each word."""
    ours, theirs = (
        write(f"{name}.{ending}", "\n".join(words.split())) for name, words in (("p", predicted), ("l", true))
    )
    return ours, "--labels", theirs


@pytest.mark.parametrize("ending", ["txt", "csv"])
@pytest.mark.parametrize(
    ("predicted", "true", "counts"),
    [
        ("False True False False", "False False True False", (4, 2)),
        ("True False False", "True False False", (3, 3)),
        ("other other target other", "other other other target", (4, 2)),
        ("pred True False", "true True True", (2, 1)),
        ("a b b", "b a b", (3, 1)),
    ],
)
def test_a_class_is_not_taken_for_a_header(ending, predicted, true, counts):
    assert scored(*pair(ending, predicted, true)) == counts


@pytest.mark.parametrize("ending", ["txt", "csv"])
def test_a_first_line_that_comes_once_is_asked_about(ending):
    files = pair(ending, "Tree fir yew fir", "Tree fir yew yew")
    said = refusal(*files)
    assert "--header" in said
    assert "Tree" not in said
    assert scored(*files, "--header", 1) == scored(*files, "--truth", "Tree", "--pred", "Tree") == (3, 2)
    assert scored(*files, "--header", "none") == (4, 3)


def test_a_first_line_that_comes_again_late_is_a_label():
    assert scored(*pair("csv", "rare " + "a b " * 150 + "rare", "rare " + "a b " * 150 + "a")) == (302, 301)


def test_naming_a_column_says_that_there_is_a_header():
    assert scored(*pair("csv", "spam spam ham", "spam ham ham"), "--truth", "spam", "--pred", "spam") == (2, 1)
    files = pair("csv", "0 0 1", "0 1 1")
    assert scored(*files, "--truth", "0", "--pred", "0") == (2, 1)
    assert any("--header 1" in warning for warning in report(*files)["warnings"])


def test_the_series_of_pandas_and_the_vectors_of_r():
    pd.Series([1, 0, 0]).to_csv("p.csv")
    pd.Series([1, 0, 1]).to_csv("l.csv")
    assert scored("p.csv", "--labels", "l.csv") == (3, 2)
    assert holdgate.read_table(write("r.csv", '"","x"\n"1","u"\n"2","v"\n')).to_dict(as_series=False) == {
        "x": ["u", "v"]
    }


def test_the_comments_of_numpy_are_passed_over_and_counted():
    np.savetxt("p.txt", [1, 0, 0], header="guess\nof model 2")
    np.savetxt("l.txt", [1, 0, 1], header="true", fmt="%d")
    assert scored("p.txt", "--labels", "l.txt") == (3, 2)
    assert "p.txt: 2 lines at the top passed over, as a comment." in report("p.txt", "--labels", "l.txt")["warnings"]
    np.savetxt("both.csv", [[1, 1], [0, 1]], header="y_true,y_pred", delimiter=",")
    assert scored("both.csv") == (2, 1)
    assert scored(*pair("txt", "#a #b #a", "#a #b #b")) == (3, 2)


@pytest.mark.parametrize(("ending", "delimiter"), [("txt", " "), ("csv", ","), ("tsv", "\t")])
def test_the_matrices_of_numpy(ending, delimiter):
    np.savetxt(f"p.{ending}", [[2.5, 0.1, -1.2], [0.3, 1.5, 0.2], [0.9, 0.1, 0.2]], delimiter=delimiter)
    np.savetxt(f"l.{ending}", np.eye(3), delimiter=delimiter)
    assert scored(f"p.{ending}", "--labels", f"l.{ending}") == (3, 2)


@pytest.mark.parametrize("header", ["2,1", "2.0,1.0"])
def test_a_header_of_numbers_names_the_classes(header):
    assert scored(write("p.csv", f"{header}\n.8,.2\n.3,.7\n"), "--labels", write("l.txt", "2\n1\n")) == (2, 2)


@pytest.mark.parametrize("labels", ["l.txt", "l.csv", "l.parquet"])
def test_a_table_without_a_header_needs_the_flag(labels):
    write("l.txt", "4\n2\n2\n")
    pl.read_csv(write("l.csv", "label\n4\n2\n2\n")).write_parquet("l.parquet")
    files = (write("p.csv", "u.png,4,2\nv.png,2,4\nw.png,4,2\n"), "--labels", labels, "--pred", 2)
    assert "--header none" in refusal(*files)
    assert scored(*files, "--header", "none") == (3, 2)


@pytest.mark.parametrize("content", ["fine day,up\nbad tea,down\ngood tea,up\n", "5,3.6,fir\n4.9,3.1,yew\n"])
def test_a_data_set_without_a_header_loses_no_row(content):
    with pytest.raises(holdgate.InputError, match="--header none"):
        holdgate.read_table(write("d.csv", content))


@pytest.mark.parametrize("titles", [2, 250])
def test_the_header_can_be_given_by_its_line(titles):
    name = write("p.csv", "Run 7, final\n" * titles + "\nwas;said\na;a\na;b\n")
    flags = ("--truth", "was", "--pred", "said", "--header")
    assert scored(name, *flags, titles + 2) == (2, 1)
    assert "nothing on line" in refusal(name, *flags, 999)


def test_titles_are_counted_in_every_shard():
    write("p/1.csv", "label,pred\na,a\n")
    write("p/2.csv", "Results\nof today\n\nlabel,pred\na,b\n")
    assert "p/2.csv: 2 lines above the header passed over, as a title." in report("p")["warnings"]


@pytest.mark.parametrize(
    "lines",
    ["int,string,string", "<int>,<chr>,<chr>", "---,---,---", "(kg),[-],[-]", "c,d,d\n,class,meta"],
)
def test_types_and_units_are_no_classes(lines):
    name = write("p.csv", f"mass,label,pred\n{lines}\n4,a,a\n5,b,a\n7,b,b\n")
    assert scored(name) == (3, 2)
    assert any("as types or units" in warning for warning in report(name)["warnings"])


@pytest.mark.parametrize(
    "content", ["label,pred\ntext,text\na,a\nb,a\n", "mass,label,pred\nkg,kind,kind\n4,a,a\n5,b,a\n"]
)
def test_a_row_that_may_be_units_is_asked_about(content):
    assert "--header 1" in refusal(write("p.csv", content))
    assert scored("p.csv", "--header", 1) == (3, 2)


def test_an_option_that_applies_to_no_file_is_refused():
    pl.read_csv(write("p.csv", "label,pred\na,a\n")).write_parquet("p.parquet")
    assert "--header 1 does not apply" in refusal("p.parquet", "--header", 1)
    assert "--header none does not apply" in refusal("p.csv", "--header", "none")
    assert "from 1, or `none`" in refusal("p.csv", "--header", 0)
    assert "--format csv does not fit" in refusal("p.parquet", "--format", "csv")
    assert "Did you mean 'csv'?" in refusal("p.csv", "--format", "cvs")


def test_the_format_spares_an_ending_that_rules_it_out():
    ours, labels = write("p.out", "id,pred\n1,a\n2,a\n"), write("l.json", '{"id": [2, 1], "label": ["b", "a"]}')
    assert "--format" in refusal(ours, "--labels", labels)
    assert scored(ours, "--labels", labels, "--format", "csv") == (2, 1)
    ours = write("p.txt", '{"pred": "a"}\n{"pred": "a"}\n')
    assert scored(ours, "--labels", write("l.txt", "a\nb\n"), "--format", "jsonl") == (2, 1)
