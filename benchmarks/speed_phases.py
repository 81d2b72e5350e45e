"""Where the time of one `holdgate check` goes, in milliseconds.

Usage: speed_phases.py FILE [FLAG...], in a folder that speed.py made. docs/speed.md has the results.
"""

import io
import sys
import time
from contextlib import redirect_stdout
from importlib import import_module

from holdgate.cli.startup import prepare_for_bounds, tune

IMPORTS = {
    "polars and NumPy": ("polars", "numpy"),
    "pydantic, typer, Rich, PyYAML and Jinja": ("pydantic.main", "typer", "rich.console", "yaml", "jinja2"),
    "Holdgate": ("holdgate.cli.app", "holdgate.cli.verdicts", "holdgate.workflow.check", "holdgate.reports.page"),
}


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


def check(arguments):
    from holdgate.cli.app import run

    with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        if run(["check", *arguments, "--out", "reports", "--exit-zero"]):
            sys.exit("The check failed.")


def main(*arguments):
    tune()
    for name, modules in IMPORTS.items():
        print(f"{sum(timed(import_module, module) for module in modules):6.0f}  importing {name}")
    print(f"{timed(prepare_for_bounds):6.0f}  importing SciPy")
    first, second = timed(check, arguments), timed(check, arguments)
    print(f"{first - second:6.0f}  building models, and other first uses")
    print(f"{second:6.0f}  the rows, the gates and the reports")


if __name__ == "__main__":
    main(*sys.argv[1:])
