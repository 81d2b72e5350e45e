"""The sections of params.yaml that say what a model must meet: gates, costs and evidence."""

import hashlib
import json
from typing import Annotated, Any, Literal

from pydantic import Field

from holdgate.config.fields import ByClass, Section, Several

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

    def kinds_of_limit(self) -> set[Limit]:
        return {limit for part in (self, *self.classes.values(), *self.slices.values()) for limit in part.limits()}

    def limits_for(self, label: str) -> dict[Limit, float]:
        """A class's own limit replaces the general one of the same kind, and leaves the others standing."""
        return self.limits() | (self.classes[label].limits() if label in self.classes else {})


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

    def stated(self) -> dict[str, Any]:
        # Defaults are left out, so that a key added in a later version changes no stored digest.
        return self.model_dump(mode="json", include=set(Rules.model_fields), exclude_defaults=True)

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.stated(), sort_keys=True).encode()).hexdigest()
