"""Settings for the command's own process. Half of a run on millions of rows is importing, so these pay."""

import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType

_NUMPY_TOOLS = ("f2py", "testing", "polynomial", "random")


def tune() -> None:
    # Imports and large reports make many objects and no garbage.
    gc.set_threshold(10_000_000)
    # The linear algebra here is too small to share out, and idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pydantic would search every installed package for plugins, and Holdgate has no use for one.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


class _OnFirstUse(ModuleType):
    """Stands for the module of its name, and imports that when something in it is asked for."""

    def __getattr__(self, name: str) -> object:
        return getattr(import_module(self.__name__), name)


def prepare_for_bounds() -> None:
    """Load what bounds need of SciPy, which is a tenth of what `import scipy.special` would load."""
    _defer_numpy_tools()
    _import_without_package("scipy.special.cython_special")


def _import_without_package(name: str) -> None:
    """Import a compiled module without running its package's `__init__`, which still runs if that is imported later."""
    package = name.rpartition(".")[0]
    if package in sys.modules:
        return
    spec = find_spec(package)
    assert spec is not None
    sys.modules[package] = module_from_spec(spec)
    try:
        import_module(name)
    finally:
        del sys.modules[package]


def _defer_numpy_tools() -> None:
    """Keep some parts of NumPy, such as its Fortran wrapper, from loading until they are used.

    NumPy loads them when they are named, and SciPy names all of NumPy. That is half of the time that SciPy takes.
    """
    import numpy

    for name in _NUMPY_TOOLS:
        vars(numpy).setdefault(name, _OnFirstUse(f"numpy.{name}"))
