"""Turning the digits example into a project on the user's own data. Edits are to text, to keep the comments."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from holdgate.starter.files import DIGITS_IGNORED, DIGITS_SCRIPT

_STARTER_GATES = """\
# Modest gates to start with. Raise them to what the product needs, before the first release.
gates:
  macro_f1:
    min: 0.70
  recall:
    min: 0.50  # on each class
"""
_NO_EVIDENCE = """\
# Without `evidence`, a gate compares the plain value. With it, a model must clear the gate beyond luck:
# evidence: {confidence: 0.95, min_support: 30}
"""
_SHARED_LEDGER = """\
# The ledger is shared through the git remote `origin`, if there is one.
ledger:
  budget: 1  # looks at one test set
"""


@dataclass(frozen=True)
class OwnData:
    path: Path
    label: str | None
    validation: Path | None
    test: Path | None
    id: str | None
    group: str | None
    encoding: str


def for_own_data(files: Mapping[str, str], data: Mapping[str, str], encoding: str) -> dict[str, str]:
    """`data` is the section of params.yaml."""
    section = "data:  # path, label, id, group; validation and test for files that come already split\n"
    section += "".join(f"  {key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in data.items())
    params = with_shared_ledger(files["params.yaml"])
    for key, block in {"data": section, "gates": _STARTER_GATES, "evidence": _NO_EVIDENCE}.items():
        params = _replaced(params, key, block)
    params = params.replace("encoding: utf-8", f"encoding: {encoding}")
    # A kernel SVM's time grows with the square of the rows.
    params = re.sub(r"(?m)^    svc: .*\n", "", params)
    given = "".join(f"      - ${{data.{key}}}\n" for key in ("path", "validation", "test") if key in data)
    stages = _replaced(files["dvc.yaml"], "  digits", "").replace("stages:\n\n", "stages:\n")
    edited = {"params.yaml": params, "dvc.yaml": stages.replace("      - ${data.path}\n", given)}
    edited[".gitignore"] = files[".gitignore"].replace(DIGITS_IGNORED, "")
    return {name: edited.get(name, text) for name, text in files.items() if name != DIGITS_SCRIPT}


def with_shared_ledger(params: str) -> str:
    return _replaced(params, "ledger", _SHARED_LEDGER)


def _replaced(text: str, key: str, block: str) -> str:
    """With `block` in place of a key, the comments above it and the lines under it."""
    indent = " " * (len(key) - len(key.lstrip()))
    match = re.search(rf"(?m)^({indent}#.*\n)*{key}:.*\n({indent} .*\n)*", text)
    assert match, key
    return text[: match.start()] + block + text[match.end() :]
