"""The sections of params.yaml that say what a model must meet: gates, costs and evidence."""

import hashlib
import json
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from holdgate.config.fields import ByClass, Section, Several

Limit = Literal["min", "max", "max_drop", "max_gap"]
_LIMITS: tuple[Limit, ...] = get_args(Limit)
Split = Literal["validation", "test"]


class Limits(Section):
    min: float | None = None
    max: float | None = None
    max_drop: float | None = None
    max_gap: float | None = None

    def limits(self) -> dict[Limit, float]:
        return {limit: threshold for limit in _LIMITS if (threshold := getattr(self, limit)) is not None}


class ClassGate(Limits):
    slices: dict[str, Limits] = Field(default_factory=dict)


class Gate(Limits):
    classes: ByClass[ClassGate] = Field(default_factory=dict)
    slices: dict[str, Limits] = Field(default_factory=dict)

    def kinds_of_limit(self) -> set[Limit]:
        wholes: list[Gate | ClassGate] = [self, *self.classes.values()]
        return {limit for whole in wholes for part in (whole, *whole.slices.values()) for limit in part.limits()}

    def columns(self) -> list[str]:
        """The slices that it reads."""
        return list(dict.fromkeys([*self.slices, *(column for own in self.classes.values() for column in own.slices)]))

    def limits_for(self, label: str | None, column: str | None = None) -> dict[Limit, float]:
        """A class's own limit replaces the general one of the same kind, and leaves the others standing."""
        own = None if label is None else self.classes.get(label)
        if column is None:
            return self.limits() | own.limits() if own else self.limits()
        parts = (self.slices.get(column), own.slices.get(column) if own else None)
        return {limit: threshold for part in parts if part for limit, threshold in part.limits().items()}


class Evidence(Section):
    confidence: Annotated[float, Field(gt=0.5, lt=1)] | None = None
    min_support: Annotated[int, Field(ge=1)] | None = None
    splits: Annotated[Several[Split], Field(min_length=1)] = ("validation", "test")


class Rules(Section):
    """The part of the protocol that `gates_sha256` covers."""

    gates: dict[str, Gate] = Field(default_factory=dict)
    costs: ByClass[ByClass[Annotated[float, Field(ge=0)]]] = Field(default_factory=dict)
    evidence: Evidence = Field(default_factory=Evidence)

    def kinds_of_limit(self) -> set[Limit]:
        return {limit for gate in self.gates.values() for limit in gate.kinds_of_limit()}

    def gated_columns(self) -> list[str]:
        return list(dict.fromkeys(column for gate in self.gates.values() for column in gate.columns()))

    def stated(self) -> dict[str, Any]:
        # Defaults are left out, so that a key added in a later version changes no stored digest.
        return self.model_dump(mode="json", include=set(Rules.model_fields), exclude_defaults=True)

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.stated(), sort_keys=True).encode()).hexdigest()
