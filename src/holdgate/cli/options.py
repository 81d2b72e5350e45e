"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(flag: str, value: str, help: str) -> Any:
    return typer.Option(flag, metavar=value, help=help, show_default=False)


def argument(name: str, help: str) -> Any:
    return typer.Argument(metavar=name, help=help, show_default=False)


Predictions = Annotated[str, argument("PREDICTIONS", "A file, or a folder or quoted glob of shards.")]
ParamsFile = Annotated[Path | None, option("--params", "FILE", "The params file, if not params.yaml.")]
Labels = Annotated[str | None, option("--labels", "FILE", "The true labels, if they are in another file.")]
Label = Annotated[str | None, option("--label", "COL", "The column of true labels.")]
Truth = Annotated[str | None, option("--truth", "COL", "The column of true labels.")]
Pred = Annotated[list[str] | None, option("--pred", "COL", "The predictions. Repeat it for ranked guesses.")]
Scores = Annotated[str | None, option("--scores", "PREFIX", "What the names of the score columns start with.")]
Id = Annotated[str | None, option("--id", "COL", "The column that identifies a row.")]
Classes = Annotated[str | None, option("--classes", "A,B,C", "All classes, in the order that integers index.")]
Threshold = Annotated[float | None, option("--threshold", "P", "Predict the second class at or above this.")]
TopK = Annotated[list[int] | None, option("--top-k", "K", "Also measure top-K accuracy. Repeatable.")]
Slice = Annotated[list[str] | None, option("--slice", "COL", "Also measure each value of a column. Repeatable.")]
Group = Annotated[str | None, option("--group", "COL", "Rows that belong together, such as one patient's.")]
Baseline = Annotated[str | None, option("--baseline", "FILE", "Another model's predictions, or `none`.")]
Model = Annotated[str | None, option("--model", "PATH", "The model's file or folder, whose hash is recorded.")]
Encoding = Annotated[str | None, option("--encoding", "NAME", "For text that is not UTF-8: gbk, cp1252, utf-16.")]
Scheduler = Annotated[str | None, option("--scheduler", "ADDRESS", "Count the shards on this Dask cluster.")]
Out = Annotated[Path | None, option("--out", "DIR", "Write the reports into this folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
ExitZero = Annotated[bool, typer.Option("--exit-zero", help="Exit 0 for any verdict, though not for an error.")]
Reason = Annotated[str, option("--reason", "TEXT", "Why. Every later test report shows it.")]
