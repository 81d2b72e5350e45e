"""How many rows it takes for a gate to be decided."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from holdgate.errors import InputError
from holdgate.frozen import frozen

POWER = 0.8
# Under `budget: until_fail`, one miss ends a test set that could have served many more releases.
POWER_UNTIL_FAIL = 0.95
_EXACT_UP_TO = 20_000
_MOST_ROWS = 10**12


@frozen
class Plan:
    """From `rows` rows on, a model whose true rate is `expect` passes `min` at least `power` of the time."""

    rows: int
    correct: int
    min: float
    expect: float
    confidence: float
    power: float = POWER
    classes: int = 1


@lru_cache(maxsize=10_000)
def plan(minimum: float, expect: float, confidence: float = 0.95, classes: int = 1, power: float = POWER) -> Plan:
    """The rows that a gate on a rate needs. For recall, these are rows of each of `classes`, which must all pass.

    >>> plan(0.90, 0.95).rows
    203
    """
    if not (0 < minimum < 1 and 0 < expect <= 1 and 0.5 < confidence < 1):
        raise InputError("--min and --expect must lie between 0 and 1, and --confidence between 0.5 and 1.")
    if expect <= minimum:
        raise InputError(f"No number of rows is enough: --expect {expect} must be above --min {minimum}.")
    if classes < 1:
        raise InputError("--classes is how many classes must all pass: 1 or more.")
    alpha = 1 - confidence
    margin = expect - minimum
    each_class = power ** (1 / classes)
    z = -float(scipy.special.ndtri(alpha))
    z_power = float(scipy.special.ndtri(each_class))
    spread = z * math.sqrt(minimum * (1 - minimum)) + z_power * math.sqrt(expect * (1 - expect))
    # The normal approximation, with a whole row allowed for the saw-tooth.
    rows = math.ceil(((spread + math.sqrt(spread**2 + 4 * margin)) / (2 * margin)) ** 2)
    if rows > _EXACT_UP_TO:
        correct = math.ceil(rows * minimum + z * math.sqrt(rows * minimum * (1 - minimum)) + 0.5)
        return Plan(rows, correct, minimum, expect, confidence, power, classes)
    sizes = np.arange(1, 2 * rows + 50)
    needed = _correct_needed(sizes, minimum, alpha)
    # Power saw-tooths, so the answer is the size after the last one that falls short.
    short = sizes[scipy.special.bdtrc(needed - 1, sizes, expect) < each_class]
    rows = int(short.max(initial=0)) + 1
    return Plan(rows, int(needed[rows - 1]), minimum, expect, confidence, power, classes)


def _correct_needed(sizes: NDArray[np.int64], minimum: float, alpha: float) -> NDArray[np.int64]:
    """For each size, the fewest correct rows that pass: a normal approximation, corrected by the exact binomial."""
    z = -float(scipy.special.ndtri(alpha))
    approximate = np.ceil(sizes * minimum + z * np.sqrt(sizes * minimum * (1 - minimum)))
    needed: NDArray[np.int64] = np.clip(approximate, 1, sizes + 1).astype(int)
    while True:
        too_few = scipy.special.bdtrc(needed - 1, sizes, minimum) > alpha
        if not too_few.any():
            break
        needed += too_few
    while True:
        one_fewer_passes = scipy.special.bdtrc(np.maximum(needed - 2, 0), sizes, minimum) <= alpha
        too_many = (needed > 1) & one_fewer_passes
        if not too_many.any():
            return needed
        needed -= too_many


def rows_to_settle(rows: int, is_settled: Callable[[float], bool]) -> int | None:
    """The fewest rows at which `is_settled(scale)` holds, or None if no test set could be that large."""
    too_few = rows
    enough = 2 * rows
    while not is_settled(enough / rows):
        if enough > _MOST_ROWS:
            return None
        too_few = enough
        enough *= 4
    while enough - too_few > max(1, enough // 1000):
        middle = (too_few + enough) // 2
        if is_settled(middle / rows):
            enough = middle
        else:
            too_few = middle
    return enough
