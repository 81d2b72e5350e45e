"""The sections of params.yaml that say where the data are and how they are split."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from holdgate.config.fields import Nullable, Section, Share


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
