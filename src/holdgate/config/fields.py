"""The types that the fields of params.yaml are made of."""

from collections import Counter
from fractions import Fraction
from functools import lru_cache
from numbers import Integral
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from holdgate.config.names import class_name
from holdgate.phrases import listed

T = TypeVar("T")


@lru_cache(maxsize=1_000)
def exact(number: float) -> Fraction:
    """The decimal that was typed, not the float nearest to it."""
    return Fraction(str(number))


def class_names(names: Any) -> Any:
    tidy = [class_name(name) for name in names]
    if repeated := [name for name, times in Counter(tidy).items() if times > 1]:
        raise ValueError(f"names a class twice ({listed(repeated)}). Keep one")
    if "" in tidy:
        raise ValueError("holds an empty class name. Remove it")
    return dict(zip(tidy, names.values(), strict=True)) if isinstance(names, dict) else tuple(tidy)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | Integral) else value


def _unset_if_null(value: Any) -> Any:
    return None if value in ("", "null", "~") else value


Several = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
ByClass = Annotated[dict[str, T], AfterValidator(class_names)]
Nullable = Annotated[T | None, BeforeValidator(_unset_if_null)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )
