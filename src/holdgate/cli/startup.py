"""Settings for the command's own process. Half of a run on millions of rows is importing, so these pay."""

import gc
import os


def tune() -> None:
    # Imports and large reports make many objects and no garbage.
    gc.set_threshold(10_000_000)
    # The linear algebra here is too small to share out, and idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
