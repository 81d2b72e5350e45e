"""What the user has said about how to read a file."""

from pathlib import Path
from typing import Literal

from holdgate.config.inputs import NO_ID
from holdgate.config.params import Params
from holdgate.config.segments import ingredients
from holdgate.frozen import frozen


@frozen
class ImageOptions:
    """How a data set's images get their labels and groups. `folder`, from `root`, holds those that a table names."""

    root: Path = Path()
    folder: str | None = None
    group_from: str | None = None
    group: str = ""
    label: str | None = None
    multilabel: bool = False
    classes: tuple[str, ...] = ()

    @staticmethod
    def of(params: Params) -> "ImageOptions":
        data = params.data
        group = data.group or ""
        return ImageOptions(
            params.folder, data.images, data.group_from, group, data.label, params.multilabel, params.classes
        )


@frozen
class ReadOptions:
    encoding: str = "utf-8"
    # Column names that the user gave; like the usual names, they tell a header from a title.
    names: tuple[str, ...] = ()
    header: int | Literal["none"] | None = None
    format: str | None = None
    records: str | None = None
    # Every column that is named, since any may be a path into nested records.
    paths: tuple[str, ...] = ()
    images: ImageOptions = ImageOptions()
    # Whether it is a model's table of which no column was named, so that its many numbers may be scores.
    may_be_scores: bool = False


def read_options(params: Params) -> ReadOptions:
    ids = [name for name in (params.id, params.data.id) if name != NO_ID]
    names = (params.truth, params.group, *params.pred, params.data.label, params.data.group, params.data.time, *ids)
    slices = (*params.slice, *params.gated_columns())
    paths = [*names, params.weight, *params.where, *params.split.features]
    paths += [column for name in slices for column, *_ in ingredients(params.segments, name)]
    if params.scores:
        # It may name one list of scores, or a record with a score for each class.
        paths.append(params.scores.removesuffix(".") + ".")
    return ReadOptions(
        params.encoding,
        tuple(filter(None, names)),
        params.header,
        params.format,
        params.records,
        tuple(filter(None, paths)),
        ImageOptions.of(params),
    )
