"""The rules that keep git from changing line ends in the files that DVC hashes."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

_HEADING = "# DVC hashes these byte for byte, so git must leave their line ends alone. Add what your own stages read.\n"
# Not `*`, which would overrule what the repository says of files that are no part of the project.
_PROJECT = ("/params.yaml", "/pipeline/**", "/release/**", "/reports/**", "/schemas/**")
_QUOTED = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def attributes(folder: Path, top: Path, data: Iterable[str], own: Iterable[str] = _PROJECT) -> dict[Path, str]:
    """Each .gitattributes with its rules. A rule cannot reach upwards, so data outside `folder` get another file."""
    folder = folder.resolve()
    patterns = {folder: list(own)}
    for file in ((folder / name).resolve() for name in data):
        if file.is_relative_to(top):
            place = Path(os.path.commonpath([folder, file]))
            patterns.setdefault(place, []).append(_pattern(file, place))
    return {
        place / ".gitattributes": _HEADING + "".join(f"{pattern} -text\n" for pattern in listed)
        for place, listed in patterns.items()
    }


def _pattern(file: Path, place: Path) -> str:
    pattern = "/" + re.sub(r"[*?[\\]", r"\\\g<0>", file.relative_to(place).as_posix()) + "/**" * file.is_dir()
    return f'"{pattern.translate(_QUOTED)}"' if re.search(r"\s", pattern) else pattern
