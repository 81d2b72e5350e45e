"""One reader for each kind of file. A new format needs a function and a line in READERS."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdgate.config.names import column_key
from holdgate.errors import InputError
from holdgate.files.columnar import scanned
from holdgate.files.delimited import open_text, read_delimited, read_lines, whole_records
from holdgate.files.header import ID_NAMES, ONLY_COLUMN, PREDICTION_NAMES, TRUTH_NAMES, column_names
from holdgate.files.image_pointers import POINTER, found_from, holds_images, pointers_to_rows
from holdgate.files.images import IMAGE
from holdgate.files.options import ReadOptions
from holdgate.files.records import is_by_column, records_in
from holdgate.files.shard import HEAD_ROWS, Shard, batch_rows, for_polars, in_memory
from holdgate.phrases import quoted, suggestion

Reader = Callable[[Path, ReadOptions], Shard]


def read_parquet(path: Path, options: ReadOptions) -> Shard:
    scan = pl.scan_parquet(for_polars(path), glob=False)
    shard = scanned(path, scan, options)
    if holds_images(scan.collect_schema().get(IMAGE)):
        return _with_pointers(path, shard)
    return shard


def _with_pointers(path: Path, shard: Shard) -> Shard:
    """Let the column of images point at them, so that only a step that needs their bytes holds any."""

    def batches(columns: Sequence[str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        start = 0
        for batch in shard.batches(columns, numbers):
            if IMAGE not in columns:
                yield batch
            elif batch.schema[IMAGE] == POINTER:
                yield batch.with_columns(found_from(batch[IMAGE], path))
            else:
                yield batch.with_columns(pointers_to_rows(path, start, batch[IMAGE]))
            start += batch.height

    def head() -> pl.DataFrame:
        first = []
        for batch in batches(shard.columns or (), ()):
            first.append(batch.head(HEAD_ROWS))
            if sum(map(len, first)) >= HEAD_ROWS:
                break
        return pl.concat(first).head(HEAD_ROWS) if first else shard.head()

    return replace(shard, head=head, batches=batches)


def read_arrow(path: Path, options: ReadOptions) -> Shard:
    with path.open("rb") as file:
        is_stream = file.read(6) != b"ARROW1"
    source = for_polars(path)
    if is_stream:
        return from_frame(pl.read_ipc_stream(source))
    return scanned(path, pl.scan_ipc(source, glob=False), options)


def from_frame(frame: pl.DataFrame) -> Shard:
    return in_memory(_with_column_names(frame))


def _with_column_names(frame: pl.DataFrame) -> pl.DataFrame:
    """Trim and check a frame's column names, as those in a file's header are."""
    return frame.rename(dict(zip(frame.columns, column_names(frame.columns), strict=True)))


def read_npy(path: Path, _options: ReadOptions) -> Shard:
    def mapped() -> NDArray[Any]:
        try:
            return np.lib.format.open_memmap(path, mode="r")
        except ValueError as error:
            raise InputError(
                f"it is not a plain NumPy array ({error}). Pickled objects are never loaded: "
                "save labels with `np.save(path, labels.astype(str))`."
            ) from error

    head = array_frame(np.array(np.atleast_1d(mapped())[:HEAD_ROWS]))

    def batches(_columns: Sequence[str], _numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        step = batch_rows(head.lazy())
        if not mapped().size:
            return
        for start in range(0, len(np.atleast_1d(mapped())), step):
            # A fresh mapping for each batch lets go of the pages of the last one.
            yield array_frame(np.atleast_1d(mapped())[start : start + step])

    return Shard(head.columns, lambda: head, batches)


def array_frame(array: NDArray[Any]) -> pl.DataFrame:
    """Turn an array into a frame with one column: of labels, or of one list of scores a row."""
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufSUO" or 0 in array.shape[1:]:
        raise InputError(
            f"it is an array of {array.dtype} with shape {array.shape}. "
            "Give one label a row, or one row of scores for each example."
        )
    if array.dtype.kind in "SUO":
        values = array.tolist() if array.dtype.kind == "O" else array.astype(str).tolist()
        return pl.DataFrame({ONLY_COLUMN: [_cell(value) for value in values]}, schema={ONLY_COLUMN: pl.String})
    native = np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("=")
    return pl.Series(ONLY_COLUMN, np.ascontiguousarray(array, dtype=native)).to_frame()


def read_json(path: Path, options: ReadOptions) -> Shard:
    """Read an array of labels or records, an object of columns, or an object that holds a list of records."""
    with open_text(path, options.encoding) as text:
        try:
            document = json.load(text)
        except json.JSONDecodeError as error:
            if error.msg == "Extra data":
                return read_json_lines(path, options)
            raise
    if isinstance(document, dict) and (options.records in document or not is_by_column(document)):
        return replace(from_frame(records_frame(records_in(document, options.records))), is_under_key=True)
    if isinstance(document, dict):
        document = [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]
    if not isinstance(document, list):
        raise InputError('it must hold an array of labels or of records (in pandas: orient="records").')
    return from_frame(records_frame(document))


def read_json_lines(path: Path, options: ReadOptions) -> Shard:
    with open_text(path, options.encoding) as text:
        sample = [json.loads(line) for line in islice(filter(str.strip, text), HEAD_ROWS)]
        if not all(isinstance(record, dict) for record in sample):
            return from_frame(records_frame(sample + [json.loads(line) for line in text if line.strip()]))

    def blocks() -> Iterator[bytes]:
        with open_text(path, options.encoding) as text:
            for block in iter(lambda: whole_records(text, quoting=False), b""):
                if not block.isspace():
                    yield block

    def every_key() -> Iterator[str]:
        for block in blocks():
            yield from pl.scan_ndjson(block, infer_schema_length=None).collect_schema()

    def head() -> pl.DataFrame:
        frame = records_frame(sample)
        keys = {column_key(key) for key in frame.columns}
        # No key that comes late can overrule a column of predictions, or add to ids and labels.
        late_keys_matter = keys.isdisjoint(PREDICTION_NAMES) and not keys <= {*ID_NAMES, *TRUTH_NAMES}
        if len(sample) == HEAD_ROWS and late_keys_matter:
            first_record = dict.fromkeys([*frame.columns, *every_key()]) | sample[0]
            frame = records_frame([first_record, *sample[1:]])
        return _with_column_names(frame)

    def batches(columns: Sequence[str], _numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        written = list(dict.fromkeys(key for record in sample for key in record))
        keys = dict(zip(column_names(written), written, strict=True))
        names = {keys.get(name, name): name for name in columns}
        return (pl.read_ndjson(block, schema=dict.fromkeys(names, pl.String)).rename(names) for block in blocks())

    return Shard(None, head, batches)


def read_workbook(path: Path, options: ReadOptions) -> Shard:
    # Imported here, since it loads a parser of XML.
    from holdgate.files import workbook

    return workbook.read_workbook(path, options)


def records_frame(records: Sequence[Any]) -> pl.DataFrame:
    """Turn records into a frame of text, with a column for each key. A bare value goes in the only column."""
    rows = [record if isinstance(record, dict) else {ONLY_COLUMN: record} for record in records]
    keys = dict.fromkeys((key for row in rows for key in row), pl.String)
    return pl.DataFrame({key: [_cell(row.get(key)) for row in rows] for key in keys}, schema=keys)


def _cell(value: Any) -> str | None:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return None
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), read_delimited),
    **dict.fromkeys((".txt", ""), read_lines),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".arrow", ".feather", ".ipc"), read_arrow),
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    ".json": read_json,
    ".npy": read_npy,
    ".xlsx": read_workbook,
}


_DELIMITED = (".csv", ".tsv", ".tab", ".txt", "")
_JSON = (".json", ".jsonl", ".ndjson")
TEXT_ENDINGS = (*_DELIMITED, *_JSON)
# The formats whose header has to be looked for.
HEADED_ENDINGS = (*_DELIMITED, ".xlsx")


def ending_of(path: Path) -> str:
    """Give a file's ending in lower case, leaving out any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_of(path: Path, options: ReadOptions) -> str:
    """A file's key in READERS. --format is given for all files at once, so it spares an ending that rules it out."""
    ending = ending_of(path)
    known = [ending[1:] for ending in READERS if ending]
    if options.format is None:
        if ending in (".joblib", ".pkl", ".pickle", ".pt", ".pth", ".ckpt", ".onnx", ".safetensors", ".keras"):
            raise InputError(f"{ending} files cannot be read. Give a table, such as a model's predictions in CSV.")
        if ending not in READERS:
            raise InputError(f"{ending} files cannot be read. Say what it holds with --format: {', '.join(known)}.")
        return ending
    stated = f".{options.format}"
    if stated not in READERS:
        raise InputError(f"--format {quoted(options.format)} is unknown. {suggestion(options.format, known)}")
    is_same_family = any({ending, stated} <= set(family) for family in (_DELIMITED, _JSON))
    if not ending or ending not in READERS or is_same_family:
        return stated
    if ending in _DELIMITED and stated in _JSON:
        with open_text(path, options.encoding) as text:
            if text.read(100).lstrip().startswith(("{", "[")):
                return stated
    return ending


def read_file(path: Path, options: ReadOptions) -> Shard:
    if not path.is_file() or not path.stat().st_size:
        raise InputError("the file is empty, or is not a regular file. Write it again.")
    return READERS[format_of(path, options)](path, options)
