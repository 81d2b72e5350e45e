"""`holdgate seal`: a custodian's one-time step, which gives the team a test set without its labels."""

import base64
import hashlib
import os
import secrets
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from holdgate.atomic import all_or_nothing, remove_abandoned_drafts, waiting_in
from holdgate.columns.class_names import natural_order
from holdgate.columns.source import Source
from holdgate.config.budget import Budget, looks_sharing_risk
from holdgate.config.caveats import Caveat, Finding, obstacle_lines, sort_findings
from holdgate.config.params import Params
from holdgate.config.protocol import Protocol
from holdgate.config.rules import weight_limit
from holdgate.config.segments import ingredients
from holdgate.errors import InputError, Refusal
from holdgate.files.digests import files_digest
from holdgate.files.encryption import encrypt
from holdgate.files.image_folders import open_data, refuse_unused_images
from holdgate.files.image_pointers import ids_of
from holdgate.files.images import IMAGE
from holdgate.files.options import read_options
from holdgate.files.parquet import write_rows
from holdgate.files.seal import FEATURES, ID, LABELS, SEAL, Disclosure, Seal, is_sealed, pin_of
from holdgate.files.sealed_labels import SEALED, cell_bytes, opaque_ids, pack_labels
from holdgate.files.stored_frame import StoredFrame
from holdgate.files.table import Table
from holdgate.frozen import frozen
from holdgate.gates.feasibility import why_no_model_can_pass
from holdgate.gates.limits import beyond_limits
from holdgate.gates.rules import check_classes, check_rules, with_needs
from holdgate.ledger.signing import Signer
from holdgate.phrases import counted, listed, quoted, shortened
from holdgate.rows.contracts import load_contract
from holdgate.rows.derived import derived_columns
from holdgate.rows.hashing import row_hashes
from holdgate.rows.names import SLICE_PREFIX
from holdgate.splits.assignment import stable
from holdgate.splits.columns import Columns
from holdgate.splits.dataset import Dataset
from holdgate.splits.file_names import groups_in_file_names
from holdgate.splits.hints import target_leakage, undeclared_groups
from holdgate.splits.largest import find_largest
from holdgate.splits.personal_ids import personal_column
from holdgate.splits.reading import enforce, read_datasets
from holdgate.splits.rest import draft_rest, require_form
from holdgate.splits.small_slices import small_slice_problems
from holdgate.summary.confusion import THIN_CLASS

# Not the default of `split`, under which no row of the rest could fall in its first share.
_SHARE_SEED = 0x5EA1


@frozen
class Terms:
    recipients: Sequence[str]
    budget: Budget
    disclose: Disclosure
    # With a share, the other rows go to `rest` with their labels.
    share: float | None = None
    rest: Path | None = None


@frozen
class Sealing:
    seal: Seal
    pin: str
    rest_rows: int
    warnings: list[str]


def seal(source: str, columns: Columns, params: Params, terms: Terms, out: Path) -> Sealing:
    """Write a sealed test set to `out`.

    Nothing may be said of the labels later, so all that can be wrong with them is found here.
    """
    if is_sealed(source):
        raise InputError(f"{source} is sealed already. Give the file that has the labels.")
    _clear_unfinished(out)
    _refuse_overwriting(out, terms.rest)
    params = with_needs(params).model_copy(update={"group": columns.group})
    check_rules(params, baseline_stated=True, split="test")
    refuse_unused_images([source], params.data.images)
    table = open_data(source, read_options(params))
    (whole,) = read_datasets([table], columns, params.classes)
    folder = params.folder if params.file else None
    for name in ("dataset", "labels"):
        enforce(load_contract(folder, name), [whole], params.classes)
    if terms.rest:
        require_form(terms.rest, has_images=whole.has_images)
    test, rest = _divide(whole, terms.share)
    for name in params.slice:
        for part in ingredients(params.segments, name):
            table.require(part.column, "a slice")
    if params.weight:
        table.require(params.weight, "the weight")
    support = test.class_sizes() or Counter()
    _require_support(params, support, natural_order({*(whole.class_sizes() or ()), *params.classes}))
    protocol = _least_protocol(params, whole, test, terms.budget)
    caveats = _accepted_findings(params, table, test, replace(rest, name="the rest"))
    features, labels = _disguise(test)

    widest = max(map(cell_bytes, labels.unique()))
    if columns.multilabel:
        # The longest list of labels is no public fact, as the longest class is.
        widest = 2 ** widest.bit_length()
    plain = pack_labels(features[ID], labels, widest)
    signer = Signer()
    # The rest takes its place before the seal, so a seal never lacks it.
    with all_or_nothing() as drafts:
        if terms.rest:
            draft_rest(drafts, terms.rest, rest)
        # A folder that is not there yet must appear whole, so the features wait beside it.
        place = out / FEATURES if out.is_dir() else out
        parquet = drafts.beside(place, partial(write_rows, features, out / FEATURES))
        sealed = Seal(
            rows=features.height,
            label=test.columns.label or "",
            group=test.columns.group,
            classes=list(params.classes or natural_order(support)),
            multilabel=columns.multilabel,
            budget=terms.budget,
            disclose=terms.disclose,
            protocol=protocol,
            caveats=caveats,
            features_sha256=files_digest([parquet]),
            commitment=hashlib.sha256(plain).hexdigest(),
            recipients=list(terms.recipients),
            event_key=signer.public,
            locked_event_key=base64.b64encode(encrypt(signer.private_pem(), terms.recipients)).decode(),
        )
        # It has no line break, which a checkout could convert, and so change the pin.
        text = sealed.model_dump_json()
        drafts.folder(out, {FEATURES: parquet, LABELS: encrypt(plain, terms.recipients), SEAL: text.encode()})
    return Sealing(sealed, pin_of(text), rest.frame.height, [*table.notes, *whole.notes, *_thin_classes(support)])


def _least_protocol(params: Params, whole: Dataset, test: Dataset, budget: Budget) -> Protocol | None:
    """The custodian's gates, if there are any. They are refused if no model could pass them on these rows."""
    if not params.gates:
        return None
    largest = find_largest([whole], params.weight)
    # One weight for all classes, since a weight for each would tell which rows are of which.
    known = {"known_max_group": largest.group, "known_max_weight": weight_limit(largest.weight)}
    protocol = Protocol.of(params, baseline=False, **known)
    sizes = test.class_sizes() or Counter()
    problems = beyond_limits(protocol, largest.weight, largest.group)
    problems += why_no_model_can_pass(protocol, test.frame.height, len(sizes), looks_sharing_risk(budget), sizes)
    if problems:
        raise InputError(*problems)
    return protocol


def _gated_slices(params: Params, test: Dataset, table: Table) -> dict[str, pl.Series]:
    """Give each sealed row's value of every slice that a gate names."""
    segments = {}
    for name in params.gated_columns():
        parts = ingredients(params.segments, name)
        segments[name] = [part._replace(column=table.require(part.column, "a slice")) for part in parts]
    if not segments:
        return {}
    source = Source("labels", table, segments=segments)
    batches = [derived_columns(source, batch) for batch in test.frame.batches()]
    return {name: pl.concat(batch[SLICE_PREFIX + name] for batch in batches).fill_null("") for name in segments}


def _accepted_findings(params: Params, table: Table, test: Dataset, rest: Dataset) -> list[Caveat]:
    """Refuse features and slices that would give labels or persons away, unless the custodian has accepted that."""
    findings = list(target_leakage(replace(test, name="the sealed rows")))
    if rest.frame.height:
        findings += undeclared_groups([rest, replace(test, name="the sealed rows")])
        findings += groups_in_file_names([rest, replace(test, name="the sealed rows")])
    if test.columns.group:
        # The ids are dropped, but the groups are published with the features.
        findings += personal_column(test.columns.group, test.frame[test.columns.group])
    groups = test.part(test.columns.group)
    findings += [
        Finding("small_slices", text) for text in small_slice_problems(_gated_slices(params, test, table), groups)
    ]
    obstacles, caveats = sort_findings(findings, params.accept)
    if obstacles:
        raise Refusal("\n- ".join(["Nothing was sealed:", *obstacle_lines(obstacles)]))
    return caveats


def _clear_unfinished(out: Path) -> None:
    """Remove what a killed run left in a folder that was there before it. seal.json comes last, and makes a seal."""
    remove_abandoned_drafts(out)
    waiting = waiting_in(out)
    if (waiting / SEAL).exists():
        for name in (FEATURES, LABELS):
            if not (waiting / name).exists():
                (out / name).unlink(missing_ok=True)
    if waiting.is_dir():
        shutil.rmtree(waiting)


def _refuse_overwriting(out: Path, rest: Path | None) -> None:
    if (out / SEAL).is_file():
        pin = pin_of((out / SEAL).read_bytes().decode(errors="replace"))
        raise InputError(
            f"--out {out} holds a seal already, which is never overwritten. Its pin is HOLDGATE_SEAL={pin}. "
            "For another seal, name a new folder."
        )
    if os.path.lexists(out) and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"--out {out} is not empty, and what is there is never overwritten. Name a new folder.")
    if rest and rest.resolve().is_relative_to(out.resolve()):
        raise InputError(f"--rest {rest} would lie among the sealed files. Name a file outside {out}.")
    if rest and out.resolve().is_relative_to(rest.resolve()):
        raise InputError(f"--out {out} would lie in --rest {rest}. Name a folder outside it.")


def _divide(whole: Dataset, share: float | None) -> tuple[Dataset, Dataset]:
    """Give the rows to seal, and the rest.

    They are drawn by group, or else by content, so that sealing the file again, grown or not, seals no row of the rest.
    """
    if whole.content is None:
        raise InputError(f"{whole.name} has no feature, so a model would have nothing to predict from. Add them.")
    if share is None:
        return whole, whole.only(np.zeros(whole.frame.height, np.bool_))
    keys = whole.part(whole.columns.group)
    if keys is None:
        keys = pl.Series(whole.content).cast(pl.String)
    is_test = stable(keys, {"test": share}, _SHARE_SEED) == "test"
    if is_test.all() or not is_test.any():
        raise InputError(f"{whole.name} has too few rows or groups to divide by --share {share:g}. Add data.")
    return whole.only(is_test), whole.only(~is_test)


def _require_support(params: Params, support: Counter[str], classes: Sequence[str]) -> None:
    check_classes(params, classes)
    needed = params.evidence.min_support or 1
    thin = [f"{shortened(name, 40)} ({support[name]})" for name in classes if support[name] < needed]
    if thin:
        rule = f"under evidence.min_support of {needed}" if needed > 1 else "none"
        raise InputError(
            f"The rows to seal have too few of {counted(len(thin), 'class')}, {rule}: {listed(thin)}. No gate on "
            "them could pass. Add rows, or seal a larger --share."
        )


def _thin_classes(support: Mapping[str, int]) -> list[str]:
    thin = [f"{shortened(name, 40)} ({rows})" for name, rows in support.items() if rows < THIN_CLASS]
    return [f"Under {THIN_CLASS} rows, too few to decide on: {listed(thin)}."] if thin else []


def _disguise(test: Dataset) -> tuple[StoredFrame, pl.Series]:
    """Give the features under new ids and in a new order, and the labels in that order.

    Both follow from the features alone. Among equal rows, chance decides which gets which.
    """
    shown = test.without_answers().drop([test.columns.id])
    taken = {ID, SEALED}.intersection(shown.columns)
    if taken:
        raise InputError(f"{test.name} has a column {quoted(min(taken))}, a name that sealing needs. Rename it.")
    # The order of categories would be that of the file.
    categories = [name for name, dtype in shown.schema.items() if isinstance(dtype, pl.Categorical | pl.Enum)]
    shown = shown.cast(dict.fromkeys(categories, pl.String()))
    # An image's pointer has its path, which shows its class.
    comparable = shown.converting({IMAGE: ids_of}) if test.has_images else shown
    cells = pl.concat(batch.hash_rows() for batch in comparable.batches())
    chance = np.frombuffer(secrets.token_bytes(8 * shown.height), np.uint64)
    keys = pl.DataFrame({"content": test.content, "cells": cells, "chance": chance}).with_row_index()
    keys = keys.sort("content", "cells", "chance").with_columns(copy=pl.int_range(pl.len()).over("content"))
    hashes = row_hashes(keys.select(pl.format("sealed {} {}", "content", "copy")).to_series())
    by_hash = hashes.argsort()
    order = keys["index"].to_numpy()[by_hash]
    features = shown.in_order(order).with_columns([opaque_ids(hashes[by_hash])]).select([ID, *shown.columns])
    return features, test.frame[test.columns.label or ""].gather(order)
