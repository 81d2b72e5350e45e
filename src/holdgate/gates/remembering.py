"""Every report asks for the same few orderings, which take seconds where there are 100,000 classes."""

from collections.abc import Callable, Sized
from functools import wraps
from typing import TypeVar

S = TypeVar("S", bound=Sized)
T = TypeVar("T")
_WORTH_IT = 1_000


def remembering(order: Callable[[S], T]) -> Callable[[S], T]:
    """Keeps the answer for the last large collection, known by identity. Callers must change neither."""
    last: list[tuple[S, T]] = []

    @wraps(order)
    def remembered(items: S) -> T:
        for known, answer in last[:1]:
            if known is items:
                return answer
        answer = order(items)
        last[:] = [(items, answer)] if len(items) >= _WORTH_IT else last
        return answer

    return remembered
