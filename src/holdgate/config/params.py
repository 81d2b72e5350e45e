"""The sections of params.yaml that belong to Holdgate."""

import hashlib
import json
from collections import Counter
from fractions import Fraction
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from holdgate.config.names import class_name
from holdgate.phrases import listed

MAX_CLASSES = 100_000

T = TypeVar("T")


@lru_cache(maxsize=1_000)
def exact(number: float) -> Fraction:
    """The decimal that was typed, not the float nearest to it."""
    return Fraction(str(number))


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | Integral) else value


def _class_names(names: Any) -> Any:
    tidy = [class_name(name) for name in names]
    if repeated := [name for name, times in Counter(tidy).items() if times > 1]:
        raise ValueError(f"names a class twice ({listed(repeated)}). Keep one")
    if "" in tidy:
        raise ValueError("holds an empty class name. Remove it")
    return dict(zip(tidy, names.values(), strict=True)) if isinstance(names, dict) else tuple(tidy)


def _unset_if_null(value: Any) -> Any:
    return None if value in ("", "null", "~") else value


Several = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
ByClass = Annotated[dict[str, T], AfterValidator(_class_names)]
Nullable = Annotated[T | None, BeforeValidator(_unset_if_null)]
Share = Annotated[float, Field(gt=0, lt=1)]
Limit = Literal["min", "max", "max_drop"]
Split = Literal["validation", "test"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


class Limits(Section):
    min: float | None = None
    max: float | None = None
    max_drop: float | None = None

    def limits(self) -> dict[Limit, float]:
        stated: dict[Limit, float | None] = {"min": self.min, "max": self.max, "max_drop": self.max_drop}
        return {limit: threshold for limit, threshold in stated.items() if threshold is not None}


class Gate(Limits):
    classes: ByClass[Limits] = {}
    slices: dict[str, Limits] = {}


class Evidence(Section):
    confidence: Annotated[float, Field(gt=0.5, lt=1)] | None = None
    min_support: Annotated[int, Field(ge=1)] | None = None
    splits: Annotated[Several[Split], Field(min_length=1)] = ("validation", "test")


class Rules(Section):
    """All that decides a verdict besides the rows. A look fixes them for its candidate."""

    gates: dict[str, Gate] = {}
    costs: ByClass[ByClass[Annotated[float, Field(ge=0)]]] = {}
    evidence: Evidence = Field(default_factory=Evidence)

    def stated(self) -> dict[str, Any]:
        # Defaults are left out, so that a key added in a later version changes no stored digest.
        return self.model_dump(mode="json", include=set(Rules.model_fields), exclude_defaults=True)

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.stated(), sort_keys=True).encode()).hexdigest()


class Inputs(Section):
    """How to read the predictions. Each field is a flag, and may be a top-level key of params.yaml."""

    labels: Nullable[str] = None
    truth: Nullable[str] = None
    pred: Several[str] = ()
    scores: Nullable[str] = None
    id: Nullable[str] = None
    classes: Annotated[tuple[str, ...], Field(max_length=MAX_CLASSES), AfterValidator(_class_names)] = ()
    threshold: Nullable[Annotated[float, Field(ge=0, le=1)]] = None
    top_k: Several[Annotated[int, Field(ge=1, le=1000)]] = ()
    slice: Several[str] = ()
    group: Nullable[str] = None
    baseline: Nullable[str] = None
    model: Nullable[str] = None
    encoding: str = "utf-8"


class Data(Section):
    path: Nullable[str] = None
    label: Nullable[str] = None
    id: Nullable[str] = None
    group: Nullable[str] = None
    validation: Nullable[str] = None
    test: Nullable[str] = None

    def files(self) -> dict[str, str]:
        """The files that are named, under `data`, `validation` and `test`."""
        named = {"data": self.path, "validation": self.validation, "test": self.test}
        return {part: file for part, file in named.items() if file}


class Splitting(Section):
    method: Literal["stable", "stratified"] = "stable"
    validation: Share = 0.25
    test: Share = 0.25
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    max_duplicates: Annotated[float, Field(ge=0, le=1)] = 0.01

    @model_validator(mode="after")
    def _leave_rows_for_training(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test leave no rows for training. Keep their sum under 1")
        return self


class LedgerSettings(Section):
    budget: Annotated[int, Field(ge=1)] = 1
    remote: Nullable[str] = None
    project: Nullable[str] = None


class Params(Rules, Inputs):
    """Holdgate's part of a params.yaml."""

    data: Data = Field(default_factory=Data)
    split: Splitting = Field(default_factory=Splitting)
    ledger: LedgerSettings = Field(default_factory=LedgerSettings)
    file: Path | None = None

    @property
    def folder(self) -> Path:
        """Where the paths in the file start from."""
        return self.file.parent if self.file else Path()

    @property
    def place(self) -> str:
        return str(self.file or "params")
