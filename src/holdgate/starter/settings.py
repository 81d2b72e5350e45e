"""Turning the digits example into a project on the user's own data. Edits are to text, to keep the comments."""

import json
import re
from collections.abc import Mapping

from holdgate.config.data import Data
from holdgate.config.params import Params
from holdgate.starter.files import DIGITS_IGNORED, DIGITS_SCRIPT

STARTER_GATES = """\
# Modest gates to start with. Raise them to what the product needs, before the first release.
gates:
  macro_f1:
    min: 0.70
  recall:
    min: 0.50  # on each class
"""
NO_EVIDENCE = """\
# Without `evidence`, a gate compares the plain value. With it, a model must clear the gate beyond luck:
# evidence: {confidence: 0.95, min_support: 30}
"""
SHARED_LEDGER = """\
# The ledger is shared through the git remote `origin`, if there is one.
ledger:
  budget: 1  # looks at one test set
"""
NEAR_LIMIT = "  max_near_duplicates: 0.10\n"


def data_section(data: Data) -> str:
    """The lines under `data:`."""
    keys = data.model_dump(exclude_defaults=True)
    return "".join(f"  {key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())


def reading_options(stated: Params) -> dict[str, object]:
    return stated.model_dump(include={"encoding", "header", "format"}, exclude_defaults=True)


def for_own_data(files: Mapping[str, str], stated: Params) -> dict[str, str]:
    data, options = stated.data, reading_options(stated)
    section = "data:  # path, label, id, group, time; validation and test for files that come already split\n"
    section += data_section(data)
    params = with_shared_ledger(files["params.yaml"])
    for key, block in {"data": section, "gates": STARTER_GATES, "evidence": NO_EVIDENCE}.items():
        params = _replaced(params, key, block)
    params = params.replace("encoding: utf-8", f"encoding: {options.pop('encoding', 'utf-8')}")
    if data.time:
        params = re.sub(
            "method: stable.*", "method: time  # by shares, or by the dates validation_from and test_from", params
        )
    if options:
        params += "\nholdgate:  # how the data's files are read\n" + "".join(
            f"  {k}: {v}\n" for k, v in options.items()
        )
    # A kernel SVM's time grows with the square of the rows.
    params = re.sub(r"(?m)^    svc: .*\n", "", params)
    given = "".join(f"      - ${{data.{key}}}\n" for key in ("path", "validation", "test") if getattr(data, key))
    stages = _replaced(files["dvc.yaml"], "  digits", "").replace("stages:\n\n", "stages:\n")
    stages = stages.replace(
        "      - encoding\n", "      - encoding\n" + "".join(f"      - holdgate.{k}\n" for k in options)
    )
    edited = {"params.yaml": params, "dvc.yaml": stages.replace("      - ${data.path}\n", given)}
    edited[".gitignore"] = files[".gitignore"].replace(DIGITS_IGNORED, "")
    return {name: edited.get(name, text) for name, text in files.items() if name != DIGITS_SCRIPT}


def with_shared_ledger(params: str) -> str:
    return _replaced(params, "ledger", SHARED_LEDGER)


def _replaced(text: str, key: str, block: str) -> str:
    """With `block` in place of a key, the comments above it and the lines under it."""
    indent = " " * (len(key) - len(key.lstrip()))
    match = re.search(rf"(?m)^({indent}#.*\n)*{key}:.*\n({indent} .*\n)*", text)
    assert match, key
    return text[: match.start()] + block + text[match.end() :]
