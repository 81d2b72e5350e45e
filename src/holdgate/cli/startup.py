"""Settings for the command's own process. Half of a run on millions of rows is importing, so these pay.

Nothing here runs when Holdgate is used from Python, where the process is the user's.
"""

import gc
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType

_PLUGIN_LOADER = "pydantic.plugin._loader"


def tune() -> None:
    # Imports and large reports make many objects and no garbage.
    gc.set_threshold(10_000_000)
    # The linear algebra here is too small to share out, and idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pydantic would search every installed package for plugins, and Holdgate has no use for one.
    sys.modules.setdefault(_PLUGIN_LOADER, _StandIn(_PLUGIN_LOADER, {"get_plugins": list}))


def prepare_for_bounds() -> None:
    """Let `scipy.special` stand for SciPy's compiled functions, which load ten times as fast as the whole package."""
    if "scipy.special" in sys.modules:
        return
    import scipy

    # If a later SciPy keeps them elsewhere, the whole package is loaded when a bound needs it.
    with suppress(ImportError):
        compiled = _import_without_package("scipy.special._ufuncs")
        functions = {name: getattr(compiled, name) for name in compiled.__all__}
        scipy.special = _StandIn("scipy.special", functions)


class _StandIn(ModuleType):
    """Stands for a module with a few of its functions, and imports the real one when it is asked for any other."""

    def __init__(self, name: str, functions: Mapping[str, object]) -> None:
        super().__init__(name)
        vars(self).update(functions)

    def __getattr__(self, name: str) -> object:
        # Python itself looks for names such as `__path__` at each import.
        if name.startswith("__"):
            raise AttributeError(name)
        # Python imports a module only if nothing stands in its place.
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def _import_without_package(name: str) -> ModuleType:
    """Import a module without running its package's `__init__`, which still runs if that is imported later."""
    package, _, _ = name.rpartition(".")
    spec = find_spec(package)
    assert spec is not None
    # With an empty package in its place, Python takes the real one to be imported already.
    sys.modules[package] = module_from_spec(spec)
    try:
        return import_module(name)
    finally:
        del sys.modules[package]
