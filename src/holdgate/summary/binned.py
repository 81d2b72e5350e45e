"""Rows as a search for weak slices sees them: each column cut into a few bins."""

import numpy as np
from numpy.typing import NDArray

from holdgate.frozen import frozen


@frozen(eq=False)
class Binned:
    """One column, with the code of each row's bin.

    Codes run over the ranges between `edges`, if there are any, then over `values`. One more is for the rest.
    """

    column: str
    codes: NDArray[np.uint8]
    values: tuple[str, ...] = ()
    # Each edge belongs to the range above it.
    edges: tuple[float, ...] = ()
    by_length: bool = False

    @property
    def ranges(self) -> int:
        """How many ranges the edges make."""
        if not self.edges:
            return 0
        return len(self.edges) + 1

    @property
    def size(self) -> int:
        """How many codes there are."""
        return self.ranges + len(self.values) + 1
