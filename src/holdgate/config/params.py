"""The sections of params.yaml that belong to Holdgate."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from holdgate.config.fields import ByClass, Nullable, Section, Several, Share
from holdgate.config.inputs import Inputs

Limit = Literal["min", "max", "max_drop"]
Split = Literal["validation", "test"]


class Limits(Section):
    min: float | None = None
    max: float | None = None
    max_drop: float | None = None

    def limits(self) -> dict[Limit, float]:
        stated: dict[Limit, float | None] = {"min": self.min, "max": self.max, "max_drop": self.max_drop}
        return {limit: threshold for limit, threshold in stated.items() if threshold is not None}


class Gate(Limits):
    classes: ByClass[Limits] = Field(default_factory=dict)
    slices: dict[str, Limits] = Field(default_factory=dict)


class Evidence(Section):
    confidence: Annotated[float, Field(gt=0.5, lt=1)] | None = None
    min_support: Annotated[int, Field(ge=1)] | None = None
    splits: Annotated[Several[Split], Field(min_length=1)] = ("validation", "test")


class Rules(Section):
    """All that decides a verdict besides the rows. A look fixes them for its candidate."""

    gates: dict[str, Gate] = Field(default_factory=dict)
    costs: ByClass[ByClass[Annotated[float, Field(ge=0)]]] = Field(default_factory=dict)
    evidence: Evidence = Field(default_factory=Evidence)

    def stated(self) -> dict[str, Any]:
        # Defaults are left out, so that a key added in a later version changes no stored digest.
        return self.model_dump(mode="json", include=set(Rules.model_fields), exclude_defaults=True)

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.stated(), sort_keys=True).encode()).hexdigest()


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
    # About keys of that file which look meant for Holdgate, and are not read.
    warnings: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        """Where the paths in the file start from."""
        return self.file.parent if self.file else Path()

    @property
    def place(self) -> str:
        return str(self.file or "params")
