"""Print the oldest version of each dependency that pyproject.toml allows, as constraints for pip."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
extras = [listed for name, listed in project["optional-dependencies"].items() if name != "dev"]
for requirement in (one for listed in (project["dependencies"], *extras) for one in listed):
    found = re.fullmatch(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)(?:,<.*)?", requirement)
    if not found:
        raise SystemExit(f"pyproject.toml: write {requirement!r} as NAME>=VERSION.")
    print(f"{found[1]}=={found[2]}")
