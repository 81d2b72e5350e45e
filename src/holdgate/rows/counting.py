"""Validated counts from laid-out tables: the way into this package for `check` and `release`."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from holdgate.columns.class_names import class_problems, class_warnings
from holdgate.columns.layout import Layout
from holdgate.errors import InputError
from holdgate.phrases import counted
from holdgate.rows.cluster import connected
from holdgate.rows.contracts import load_contract
from holdgate.rows.enforcement import contract_problems
from holdgate.rows.schema import PREDICTED, SLICE_PREFIX, TRUTH
from holdgate.rows.survey import Progress, Survey, ThisMachine, Workers, surveyed
from holdgate.rows.tally import Values, counts_of
from holdgate.summary.confusion import Counts


@dataclass(frozen=True)
class Reader:
    """Where the contracts are, and where the reading is done."""

    contracts: Path | None = None
    scheduler: str | None = None
    progress: Progress | None = None
    # Run in the background while the rows are read.
    meanwhile: Callable[[], object] | None = None


@dataclass(frozen=True)
class Counted:
    whole: Counts
    slices: dict[str, dict[str, Counts]]
    rows: list[int]
    warnings: list[str]
    mistakes: pl.DataFrame | None


def validate(layout: Layout, reader: Reader) -> set[str]:
    """Make every check that needs no score, and return the classes that occur."""
    survey = _validated(layout, reader, scoring=False, mistakes=False)
    columns = [
        reading.values.get(name, ()) for reading in survey.readings for name in (TRUTH, PREDICTED["predictions"])
    ]
    return {label for labels in columns for label in labels if label is not None}


def count(layout: Layout, reader: Reader, *, mistakes: bool = False) -> Counted:
    survey = _validated(layout, reader, scoring=True, mistakes=mistakes)
    predicted = [name for name in survey.readings[0].values[PREDICTED["predictions"]] if name]
    warnings = [*layout.warnings, *class_warnings(layout, _true(layout, survey), predicted)]
    if tied := survey.tally.tied_rows:
        warnings.append(f"Scores are tied in {counted(tied, 'row')}. Ties go to the earlier class, as argmax does.")
    wrong = survey.tally.mistakes
    if wrong is not None:
        plain = {name: name.removeprefix(SLICE_PREFIX) for name in wrong.columns}
        wrong = wrong.rename({name: new for name, new in plain.items() if new not in wrong.columns})
    whole, slices = counts_of(survey.tally, layout.classes)
    return Counted(whole, slices, [reading.rows for reading in survey.readings], warnings, wrong)


def _validated(layout: Layout, reader: Reader, *, scoring: bool, mistakes: bool) -> Survey:
    # Loading pandera takes one core for as long as polars takes over millions of rows, so they go side by side.
    with ThreadPoolExecutor(1) as background, _workers(reader) as workers:
        loading = [background.submit(load_contract, reader.contracts, name) for name in ("predictions", "labels")]
        if reader.meanwhile:
            background.submit(reader.meanwhile)
        hopeful = layout.guessing_integer_ids()
        survey = surveyed(hopeful, workers, scoring=scoring, mistakes=mistakes)
        if hopeful.integer_ids and not all(reading.sound for reading in survey.readings):
            survey = surveyed(layout, workers, scoring=scoring, mistakes=mistakes)
    of_predictions, of_labels = (contract.result() for contract in loading)
    problems = []
    for source, reading in zip(layout.sources, survey.readings, strict=True):
        contracts = [
            *([of_predictions] if source.role != "labels" else []),
            *([of_labels] if source.truth else []),
        ]
        problems += contract_problems(layout, source, contracts, reading.values, sound=reading.sound)
    guessed: dict[str, Counter[str]] = {
        source.role: _labels(reading.values, PREDICTED[source.role])
        for source, reading in zip(layout.sources, survey.readings, strict=True)
        if source.role != "labels"
    }
    problems += survey.id_problems + class_problems(layout, _true(layout, survey), guessed)
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return survey


@contextmanager
def _workers(reader: Reader) -> Iterator[Workers]:
    if reader.scheduler is None:
        yield ThisMachine(reader.progress)
    else:
        with connected(reader.scheduler, reader.progress) as cluster:
            yield cluster


def _true(layout: Layout, survey: Survey) -> Counter[str]:
    return _labels(survey.readings[layout.sources.index(layout.labelled)].values, TRUTH)


def _labels(values: Values, part: str) -> Counter[str]:
    """The labels of one part. A lower-ranked guess is held to the same classes as the first."""
    found: Counter[str] = Counter()
    for name, counts in values.items():
        if name.split(" ")[0] == part:
            found |= Counter({label: times for label, times in counts.items() if label is not None})
    return found
