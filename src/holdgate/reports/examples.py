"""The wrong rows that the page shows, when it is asked to."""

import base64
import io
from collections.abc import Sequence

import polars as pl

from holdgate.config.label_sets import labels_in
from holdgate.errors import InputError
from holdgate.files.cells import as_text
from holdgate.files.images import IMAGE, decode
from holdgate.frozen import frozen
from holdgate.gates.outcome import GateResult, Outcome
from holdgate.phrases import figure, listed, shortened
from holdgate.reports import outline
from holdgate.reports.names import ON_A_PAGE, ShortNames
from holdgate.rows.mistakes import BASELINE, worst
from holdgate.rows.names import CONFIDENCE, PREDICTED, SLICE_PREFIX, TRUTH

_GATES = 8
_ROWS = 6
_COLUMNS = 8
_LABELS = 20
_CHARACTERS = 500
_THUMBNAIL = 96
_PREDICTED = PREDICTED["predictions"]


@frozen
class Example:
    key: str
    # What went wrong, as words and the names that follow them: `taken for` and `cat`.
    fault: list[tuple[str, str]]
    confidence: str
    # Whether the baseline had it right.
    broke: bool
    cells: list[tuple[str, str]]
    more_columns: int
    thumbnail: str | None


@frozen
class Gallery:
    title: str
    mistakes: int
    examples: list[Example]


@frozen
class Choice:
    title: str
    mistakes: int
    rows: pl.DataFrame
    faults: list[list[tuple[str, str]]]


def choose(outcome: Outcome, mistakes: pl.DataFrame) -> list[Choice]:
    """Pick the most confident mistakes of each gate that was not met, or of all rows if there is no such gate."""
    names = ShortNames(outcome.classes, ON_A_PAGE)
    shown, _ = outline.shown_gates(outcome, _GATES)
    behind = []
    for gate in shown:
        rows = None
        if gate.verdict in ("FAIL", "INCONCLUSIVE"):
            rows = mistakes.filter(_counts_against(outcome, gate))
        if rows is not None and rows.height:
            behind.append((shortened(names.subject(gate), 400), rows))
    if mistakes.height and not behind:
        behind.append(("all rows", mistakes))

    choices = []
    for title, rows in behind:
        chosen = worst(rows, _ROWS)
        faults = [_fault(outcome, names, *pair) for pair in chosen[TRUTH, _PREDICTED].iter_rows()]
        choices.append(Choice(title, rows.height, chosen, faults))
    return choices


def _fault(outcome: Outcome, names: ShortNames, true: str, predicted: str) -> list[tuple[str, str]]:
    """With several labels, only those that differ, since two long lists would read alike."""
    if outcome.protocol and predicted == outcome.protocol.abstain:
        return [("", names[true]), ("got no answer:", names[predicted])]
    if not outline.is_multilabel(outcome):
        return [("", names[true]), ("taken for", names[predicted])]
    has = labels_in(true)
    given = labels_in(predicted)
    faults = {
        "missed": [label for label in has if label not in given],
        "wrongly given": [label for label in given if label not in has],
    }
    return [
        (words, listed([names[label] for label in labels], _LABELS, 2 * ON_A_PAGE))
        for words, labels in faults.items()
        if labels
    ]


def gallery(choice: Choice, beside: Sequence[pl.Series]) -> Gallery:
    """Lay out the chosen mistakes as examples. `beside` holds the other columns of their rows."""
    images = next((column for column in beside if column.name == IMAGE and column.dtype == pl.Binary), None)
    slices = [column.rename(column.name.removeprefix(SLICE_PREFIX)) for column in choice.rows if " " in column.name]
    shown = [column.round_sig_figs(7) if column.dtype.is_float() else column for column in (*beside, *slices)]
    columns = [as_text(column).fill_null("") for column in shown if column.dtype != pl.Binary]
    # Free text says more than a number does.
    columns.sort(key=lambda column: max(map(len, column)) <= 25)
    examples = []
    for place, row in enumerate(choice.rows.iter_rows(named=True)):
        cells = []
        room = _CHARACTERS
        for column in columns[:_COLUMNS]:
            cells.append((shortened(column.name, 30), shortened(" ".join(column[place].split()), max(20, room - 100))))
            room -= len(cells[-1][1])
        examples.append(
            Example(
                key=shortened(f"{choice.rows.columns[0]} {row[choice.rows.columns[0]]}", 45),
                fault=choice.faults[place],
                confidence=figure(row[CONFIDENCE]) if CONFIDENCE in row else "",
                broke=row.get(BASELINE) == row[TRUTH],
                cells=cells,
                more_columns=len(columns[_COLUMNS:]),
                thumbnail=None if images is None else _thumbnail(images[place]),
            )
        )
    return Gallery(choice.title, choice.mistakes, examples)


def _counts_against(outcome: Outcome, gate: GateResult) -> pl.Expr:
    """Build the filter that picks the mistakes that count against this gate."""

    def holds(column: str) -> pl.Expr:
        if not outline.is_multilabel(outcome):
            return pl.col(column) == gate.class_
        return pl.col(column).map_elements(lambda labels: gate.class_ in labels_in(labels), pl.Boolean)

    metric = outline.declared(outcome, gate.metric)
    wording = metric.wording
    chosen = pl.lit(True)
    if gate.class_ is not None:
        missed = holds(TRUTH) & ~holds(_PREDICTED)
        called = holds(_PREDICTED) & ~holds(TRUTH)
        if wording.blames_calls:
            chosen = called
        elif wording.tally or wording.curve:
            chosen = missed | called
        else:
            chosen = missed
    if wording.hits == "answered":
        # A prediction that is no class is no answer either.
        chosen = ~pl.col(_PREDICTED).is_in(list(outcome.classes))
    elif metric.option == "abstain" and outcome.protocol:
        chosen = pl.col(_PREDICTED) != outcome.protocol.abstain
    if gate.slice and gate.slice.value is not None:
        chosen &= pl.selectors.by_name(SLICE_PREFIX + gate.slice.column).as_expr() == gate.slice.value
    if gate.limit == "max_drop":
        chosen &= pl.col(BASELINE) == pl.col(TRUTH)
    return chosen


def _thumbnail(content: bytes | None) -> str | None:
    try:
        image = decode(content or b"", "an image")
    except InputError:
        return None
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    stored = io.BytesIO()
    image.save(stored, "JPEG", quality=70)
    return "data:image/jpeg;base64," + base64.b64encode(stored.getvalue()).decode()
