"""The object that `holdgate.check` returns, and the folder of reports that it writes."""

import html
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from holdgate.atomic import all_or_nothing
from holdgate.errors import InputError
from holdgate.gates.outcome import Outcome
from holdgate.phrases import printable_json
from holdgate.reports.for_dvc import confusion_json, metrics_json, recall_json
from holdgate.reports.ignoring import keep_out_of_git
from holdgate.reports.junit import report_junit
from holdgate.reports.markdown import report_markdown
from holdgate.reports.ownership import is_foreign, refuse_foreign, refuse_inputs, refuse_unwritable
from holdgate.reports.stored import report_json
from holdgate.reports.terminal import sheet

if TYPE_CHECKING:
    from polars import DataFrame
else:
    # Reading a stored verdict should not load polars.
    DataFrame = object


class Result(Outcome, arbitrary_types_allowed=True):
    """A verdict with all that it rests on. The attributes are the keys of report.json."""

    # The rows that were predicted wrongly, most confident first. Never kept for the test set.
    misclassified: DataFrame | None = Field(default=None, exclude=True)
    # What the page shows of them, where examples were asked for.
    galleries: list[Any] = Field(default_factory=list, exclude=True)
    # The signed verdict, where a release had the key and its model may ship.
    attestation: str | None = Field(default=None, exclude=True)

    @staticmethod
    def of(outcome: Outcome, **changes: Any) -> "Result":
        return Result.model_construct(**dict(outcome) | changes)

    def to_json(self) -> str:
        return printable_json(report_json(self))

    def to_markdown(self) -> str:
        return report_markdown(self)

    def to_html(self) -> str:
        # Jinja2 is slow to import, and a run without --out has no use for it.
        from holdgate.reports.page import report_html

        return report_html(self, self.galleries)

    def save(self, folder: str | Path) -> None:
        """Write every report into `folder`, in place of any earlier ones.

        A file of such a name that Holdgate did not write, or that this result was read from, raises `InputError`.
        """
        folder = Path(folder)
        contents = {name: render(self) for name, render in REPORTS.items()}
        clear_reports(folder, [file.name for file in self.inputs.values() if file.sha256])
        try:
            keep_out_of_git(folder, self._reports_with_rows())
            with all_or_nothing(durable=False) as drafts:
                for name, content in contents.items():
                    if content is not None:
                        drafts.file(folder / name, content.encode())
        except OSError as error:
            raise _unwritable(folder, error) from error

    def _reports_with_rows(self) -> list[str]:
        names = []
        if self.misclassified is not None:
            names.append("misclassified.csv")
        if self.galleries:
            names.append("report.html")
        return names

    def __bool__(self) -> bool:
        """So that `if holdgate.check(...)` cannot take a FAIL for a PASS."""
        return self.passed

    def __str__(self) -> str:
        return sheet(self).plain

    def __repr__(self) -> str:
        return f"<Result {self.verdict}: {self.reason}>"

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's keep apart.
        page = html.escape(self.to_html())
        return f'<iframe title="Holdgate report" sandbox="allow-scripts" {_FRAME_STYLE} srcdoc="{page}"></iframe>'


_FRAME_STYLE = 'style="width:100%;height:40rem;border:0"'


def _misclassified(result: Result) -> str | None:
    from holdgate.reports.misclassified import misclassified_csv

    if result.misclassified is None:
        return None
    return misclassified_csv(result.misclassified)


# report.json is written last and removed first: it is there only when the others are.
# Each name needs a line in ownership.py.
REPORTS: dict[str, Callable[[Result], str | None]] = {
    "report.html": Result.to_html,
    "report.md": report_markdown,
    "junit.xml": report_junit,
    "metrics.json": lambda result: printable_json(metrics_json(result)),
    "confusion.json": lambda result: printable_json(confusion_json(result)),
    "recall.json": lambda result: printable_json(recall_json(result)),
    "misclassified.csv": _misclassified,
    "verdict.dsse.json": lambda result: result.attestation,
    "report.json": Result.to_json,
}


def clear_reports(folder: Path, inputs: Iterable[object] = ()) -> None:
    """Remove Holdgate's own reports, so that a run that ends in an error leaves no earlier PASS behind.

    It is an error if the new ones could not be written, or would replace a user's file or one of the run's `inputs`.
    """
    paths = [folder / name for name in reversed(REPORTS)]
    refuse_unwritable(folder)
    try:
        refuse_inputs([folder, *paths], inputs)
        foreign = [path for path in paths if is_foreign(path)]
        for path in paths:
            if path not in foreign:
                path.unlink(missing_ok=True)
        refuse_foreign(foreign)
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(f"The reports cannot be written to {folder}: {error.strerror}. Name another folder with --out.")
