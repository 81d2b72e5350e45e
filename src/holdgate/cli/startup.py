"""Settings for the command's own process. Half of a run on millions of rows is importing, so these pay."""

import gc
import os
import sys


class _WithoutPandas:
    """pandera imports pandas wherever it is installed, which takes longer than most runs."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("No module named 'pandas'", name=name)


def tune() -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    # Imports and large reports make many objects and no garbage.
    gc.set_threshold(10_000_000)
    # The linear algebra here is too small to share out, and idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
