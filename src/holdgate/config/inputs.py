"""The input options. A field here is a flag, a key of params.yaml and a keyword of `holdgate.check`."""

import csv
import re
from collections.abc import Callable
from typing import Annotated, Final, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from holdgate.config.fields import Nullable, Section, Several, class_names
from holdgate.config.names import class_name
from holdgate.config.pairs import Pairs, Renames, empty_if_null
from holdgate.config.segments import Segments
from holdgate.config.thresholds import StatedThreshold, parse_threshold
from holdgate.frozen import frozen
from holdgate.phrases import listed

MAX_CLASSES = 100_000
NO_BASELINE = "none"
LIVE_BASELINE = "live"
NO_ID = "none"
NO_HEADER: Final = "none"
# What an answer in free text becomes if it names no one class, unless --abstain has another name for that.
NO_ANSWER = "(no answer)"


@frozen
class Flag:
    """How an option is given on the command line. One with no `value` is a switch."""

    value: str
    help: str
    repeats: bool = False
    parse: Callable[[str], object] = str


def _split_names(text: str) -> list[str]:
    return next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])


def _header_row(value: object) -> object:
    if str(value).lower() == NO_HEADER:
        return NO_HEADER
    if not (str(value).isdecimal() and int(str(value)) > 0):
        raise ValueError("must be the number of the header's row, from 1, or `none`")
    return int(str(value))


def _format_name(name: str) -> str:
    return name.lower().lstrip(".")


def _one_class(value: object) -> object:
    if value is None:
        return None
    return class_name(str(value))


def _sorted_labels(labels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(set(map(class_name, labels))))


def _has_group(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except re.error as error:
        raise ValueError(f"is not a regular expression ({error}). Correct it") from error
    if not groups:
        raise ValueError("has no group. Put parentheses around the part that names the class")
    return pattern


ClassName = Annotated[Nullable[str], BeforeValidator(_one_class)]


class Decisive(Section):
    """The options that can change a verdict on the same rows, and so belong to the protocol."""

    classes: Annotated[
        tuple[str, ...],
        Field(max_length=MAX_CLASSES),
        AfterValidator(class_names),
        Flag("A,B,C", "All classes, in the order that integers index.", parse=_split_names),
    ] = ()
    threshold: Annotated[
        StatedThreshold,
        Flag("P", "Predict the positive class at or above this, or pick it: recall=0.9.", parse=parse_threshold),
    ] = None
    group: Annotated[Nullable[str], Flag("COL", "Rows that belong together, such as one patient's.")] = None
    positive: Annotated[ClassName, Flag("CLASS", "The class that a threshold or a lone probability is about.")] = None
    weight: Annotated[Nullable[str], Flag("COL", "How much each row counts; a column beside the labels.")] = None
    abstain: Annotated[ClassName, Flag("LABEL", "The prediction that means no answer.")] = None
    multilabel: Annotated[bool, Flag("", "A row has any number of labels.", parse=bool)] = False
    segments: Segments = Field(default_factory=dict)
    map: Annotated[
        Renames, Flag("FROM=TO", "Rename a label, in the truth and every prediction. Repeatable.", repeats=True)
    ] = Field(default_factory=dict)
    ignore: Annotated[
        Several[str],
        BeforeValidator(empty_if_null),
        AfterValidator(_sorted_labels),
        Flag("LABEL", "A true label that means unknown, and is left out. Repeatable.", repeats=True),
    ] = ()
    where: Annotated[Pairs, Flag("COL=VALUE", "Only the rows with this value. Repeatable.", repeats=True)] = Field(
        default_factory=dict
    )
    records: Annotated[Nullable[str], Flag("KEY", "The list of records in a JSON object.")] = None
    free_text: Annotated[bool, Flag("", "A prediction is the one class that its text names.", parse=bool)] = False
    extract: Annotated[
        Nullable[Annotated[str, AfterValidator(_has_group)]],
        Flag("REGEX", "As --free-text, for the first group of this pattern."),
    ] = None

    @property
    def reads_free_text(self) -> bool:
        return self.free_text or self.extract is not None

    def relabelling_problems(self) -> list[str]:
        """The ways in which `map` and `ignore` contradict the declared classes."""
        problems = []
        renamed = [name for name in self.classes if name in self.map]
        if renamed:
            problems.append(f"--map renames {listed(renamed)}, which `classes` still lists. List the new names there.")
        ignored = [name for name in self.ignore if self.map.get(name, name) in self.classes]
        if ignored:
            problems.append(f"--ignore leaves out {listed(ignored)}, which is in `classes`. Remove it from one.")
        return problems

    def is_set(self, name: str) -> bool:
        return self.is_value(getattr(self, name))

    @staticmethod
    def is_value(value: object) -> bool:
        """Whether it is more than the empty default of an option."""
        return value is not False and value not in (None, (), {})


class Inputs(Decisive):
    labels: Annotated[Nullable[str], Flag("FILE", "The true labels, if they are in another file.")] = None
    truth: Annotated[Nullable[str], Flag("COL", "The column of true labels.")] = None
    pred: Annotated[Several[str], Flag("COL", "The predictions. Repeat it for ranked guesses.", repeats=True)] = ()
    scores: Annotated[Nullable[str], Flag("PREFIX", "What the names of the score columns start with.")] = None
    id: Annotated[Nullable[str], Flag("COL", "The column that identifies a row, or `none`.")] = None
    top_k: Annotated[
        Several[Annotated[int, Field(ge=1, le=1000)]],
        Flag("K", "Also measure top-K accuracy. Repeatable.", repeats=True),
    ] = ()
    metric: Annotated[
        Several[str], Flag("NAME", "Also measure this metric, such as roc_auc. Repeatable.", repeats=True)
    ] = ()
    slice: Annotated[Several[str], Flag("COL", "Also measure each value of a column. Repeatable.", repeats=True)] = ()
    baseline: Annotated[Nullable[str], Flag("FILE", "Another model's predictions, `live` or `none`.")] = None
    model: Annotated[Nullable[str], Flag("PATH", "The model's file or folder, whose hash is recorded.")] = None
    encoding: Annotated[str, Flag("NAME", "For text that is not UTF-8: gbk, cp1252, utf-16.")] = "utf-8"
    header: Annotated[
        Nullable[Annotated[int | Literal["none"], BeforeValidator(_header_row)]],
        Flag("ROW", "The header's row, from 1; or `none`, to name the columns 1, 2, 3."),
    ] = None
    format: Annotated[
        Nullable[Annotated[str, AfterValidator(_format_name)]],
        Flag("NAME", "For a file whose ending misleads: csv, tsv, txt, jsonl..."),
    ] = None


FLAGS: dict[str, Flag] = {
    name: part for name, field in Inputs.model_fields.items() for part in field.metadata if isinstance(part, Flag)
}
