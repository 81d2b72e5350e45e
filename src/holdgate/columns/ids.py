"""Which column identifies a row, and whether rows without one can be matched by position."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import polars as pl

from holdgate.columns.source import Source, usual_column
from holdgate.config.inputs import NO_ID
from holdgate.config.names import column_key
from holdgate.config.params import Params
from holdgate.errors import InputError
from holdgate.files.cells import as_ids, as_numbers
from holdgate.files.header import ID_NAMES, is_index
from holdgate.files.table import Table
from holdgate.phrases import listed, quoted

_KEY_ENDINGS = ("id", "key", "file", "filename", "file_name", "path", "image")
# Each candidate for a key costs a pass over its file.
_MOST_KEYS = 3


def find_id(table: Table, given: str | None, preferred: str | None = None) -> str | None:
    if (given or preferred) == NO_ID and NO_ID not in table.head.columns:
        return None
    if given:
        return table.require(given, "--id")
    return (
        table.find(preferred)
        or usual_column(table, table.head.columns, ID_NAMES[:1], "--id")
        or usual_column(table, table.head.columns, ID_NAMES, "--id")
    )


def find_ids(tables: Sequence[Table], params: Params) -> list[str | None]:
    ids = [find_id(table, params.id, params.data.id) for table in tables]
    if len(tables) == 1 or any(ids) or _is_by_position(params):
        return ids
    # A submission and its solution share a key of any name: PassengerId, filename.
    shared = [
        column
        for column in tables[0].head.columns
        if column_key(column).endswith(_KEY_ENDINGS)
        and all(table.find(column) for table in tables)
        and _is_unique(tables[0].head[column])
    ]
    if len(shared) > 1:
        raise InputError(f"The columns {listed(shared)} could each be the id. Name one with --id.")
    return [table.find(shared[0] if shared else None) for table in tables]


def match_rows(sources: Sequence[Source], params: Params) -> tuple[list[Source], list[str]]:
    """The sources with the ids that they are joined by, if any, and warnings about matching by position."""
    first = sources[0]
    if len(sources) == 1:
        return [first], []
    if all(source.id for source in sources):
        if first.id == find_id(first.table, params.id, params.data.id) or not _repeat_alike(sources):
            return list(sources), []
        return [replace(source, id=None) for source in sources], [
            f"{quoted(first.id)} repeats, so it is no id. It is in one order in every file, and the rows are "
            "matched by position. If a repeat is a copy of a row, name the column with --id to find it."
        ]
    if not _is_by_position(params):
        sources = _with_renamed_keys(sources)
    if all(source.id for source in sources):
        return list(sources), []
    for source in sources:
        if not source.id and sum(bool(other.id) for other in sources) > 1:
            raise InputError(f"{source.table.name} has no ids, but the other files do. Give it their id column.")
        if len(source.table.parts) > 1:
            raise InputError(f"{source.table.name}: shards have no order, so give every file ids (--id).")
    warnings = [w for other in sources[1:] for w in _position_warnings(first, other, stated=_is_by_position(params))]
    return list(sources), warnings


def _is_by_position(params: Params) -> bool:
    return (params.id or params.data.id) == NO_ID


def _is_unique(values: pl.Series) -> bool:
    # Most values, not all: a padded file must be caught by its repeated ids, not matched by position.
    return 2 * as_ids(values).n_unique() > len(values)


def _could_be_key(values: pl.Series) -> bool:
    return not values.dtype.is_nested() and _is_unique(values) and not (as_numbers(as_ids(values)) % 1).sum()


def _hashes(table: Table, column: str) -> pl.Series:
    return pl.concat(as_ids(batch[column]).hash() for batch in table.batches([column]))


def _repeat_alike(sources: Sequence[Source]) -> bool:
    """Whether a guessed key comes twice, and in the same order in every file, so that position is certain."""
    keys = [(source.table, source.id or "") for source in sources]
    size = min(table.head.height for table, _ in keys)
    heads = [as_ids(table.head[column].head(size)) for table, column in keys]
    if any(len(table.parts) > 1 for table, _ in keys) or not all(heads[0].equals(head) for head in heads):
        return False
    ours = _hashes(*keys[0])
    return ours.n_unique() < len(ours) and all(ours.equals(_hashes(*key)) for key in keys[1:])


def _with_renamed_keys(sources: Sequence[Source]) -> list[Source]:
    """`filename` in one file and `image` in another are one key if they hold the same values in another order."""
    first, *others = sources
    pairs = [_renamed_key(first, other) for other in others]
    moved = next((pair for pair in pairs if pair and not pair[2]), None)
    if moved is None:
        return list(sources)
    theirs = [
        pair[1] if pair and pair[0] == moved[0] else other.table.find(moved[0])
        for pair, other in zip(pairs, others, strict=True)
    ]
    return [replace(source, id=key) for source, key in zip(sources, [moved[0], *theirs], strict=True)]


def _renamed_key(first: Source, other: Source) -> tuple[str, str, bool] | None:
    """The key's two names, and whether it is in one order."""
    ours, theirs = _keys(first, other), _keys(other, first)
    if not ours or not theirs:
        return None
    hashes = [{key: _hashes(one.table, key) for key in keys} for one, keys in ((first, ours), (other, theirs))]
    for (name, values), (alias, others) in product(hashes[0].items(), hashes[1].items()):
        if values.equals(others):
            return name, alias, True
        if 2 * values.is_in(others.implode()).sum() <= len(values):
            continue
        if as_numbers(first.table.head[name]).count():
            # Row numbers, which each file may have counted for itself.
            raise InputError(
                f"{quoted(name)} in {first.table.name} and {quoted(alias)} in {other.table.name} hold the same "
                "numbers in another order. If they are one id, give them one name, and that to --id. If the rows "
                "are in one order all the same, give --id none."
            )
        return name, alias, False
    return None


def _keys(source: Source, other: Source) -> list[str]:
    """Columns that could be a key, and that the other file lacks. Numbers must also be named like one."""
    head = source.table.head
    own = [c for c in ([source.id] if source.id else []) + source.free if not other.table.find(c)]
    named = [c for c in own if column_key(c).endswith(_KEY_ENDINGS)]
    words = [c for c in own if c not in named and head.schema[c] == pl.String and not as_numbers(head[c]).count()]
    return [column for column in named + words if _could_be_key(head[column])][:_MOST_KEYS]


def _position_warnings(first: Source, other: Source, *, stated: bool) -> list[str]:
    """Rows without ids are matched by position, unless the files show that this would be wrong."""
    both, warnings = f"{first.table.name} and {other.table.name}", []
    size = min(first.table.head.height, other.table.head.height)
    unused = set(other.table.head.columns).difference(first.columns, other.columns)
    shared = [c for c in first.table.head.columns if c in unused and _could_be_key(first.table.head[c].head(size))]
    differing = [
        c for c in shared if not as_ids(first.table.head[c].head(size)).equals(as_ids(other.table.head[c].head(size)))
    ]
    # The first rows may agree where the rest do not. One column is enough to show it.
    for column in [c for c in shared if not differing and not is_index(c)][:1]:
        ours, theirs = _hashes(first.table, column), _hashes(other.table, column)
        differing = [column] if len(ours) == len(theirs) and not ours.equals(theirs) else []
    for column in differing:
        if not stated and not is_index(column):
            raise InputError(
                f"{both} differ in {quoted(column)}, so their rows are not in one order. Name the column "
                "that identifies a row with --id, and give it to every file."
            )
        what = "their index columns differ" if is_index(column) else f"they differ in {quoted(column)}"
        warnings.append(f"{both} are matched by position, although {what}.")
    if bool(first.id) != bool(other.id):
        warnings.append(f"Only one of {both} has ids, so their rows are matched by position.")
    return warnings
