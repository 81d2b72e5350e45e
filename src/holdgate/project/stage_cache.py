"""DVC's stages, kept between runs of the guard, since loading DVC to read them takes most of an idle `dvc repro`.

They are read anew once any file that defines them has changed, and are not kept at all where git cannot list those
files. `gate` and `release` always ask DVC itself.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from holdgate.atomic import write_atomically
from holdgate.config.documents import parse_document
from holdgate.config.loading import PARAMS_FILE
from holdgate.errors import InputError
from holdgate.ledger.git import Git
from holdgate.project.stages import Stage, definition_of, dvc_root, read_stages
from holdgate.version import __version__

_STAGES_FILE = "dvc.yaml"
# Beside DVC's own scratch files, which git ignores.
_CACHE = Path(".dvc/tmp/holdgate-stages.json")
# These say where DVC looks for stages, and how it reads them.
_IGNORE_FILES = (".dvcignore", ".gitignore")
_CONFIG = (".dvc/config", ".dvc/config.local")
# How `git ls-files --stage` starts the line of a file that git tracks, and the mode that it gives a submodule.
_TRACKED = re.compile(rb"^\d{6} [0-9a-f]+ \d\t")
_SUBMODULE = b"160000 "


def cached_stages(root: Path) -> list[Stage]:
    """The stages as `read_stages` gives them, but without DVC's own objects where they come from the cache."""
    top = dvc_root(root)
    files = _pipeline_files(top) if top else None
    if top is None or files is None or root / _STAGES_FILE not in files:
        return read_stages(root)
    # A cache that is missing or damaged only costs the time to ask DVC.
    with suppress(OSError, ValueError, LookupError, TypeError):
        cache = json.loads((top / _CACHE).read_bytes())
        if cache["digest"] == _digest([*files, *map(Path, cache["variables"])]):
            return [Stage.of(definition) for definition in cache["stages"]]

    variables = _files_of_variables(files)
    if variables is None:
        return read_stages(root)
    # Hashed first, so that an edit while DVC reads is noticed by the next run.
    digest = _digest([*files, *variables])
    stages = read_stages(root)
    listed = {file for file in files if file.name == _STAGES_FILE and file.is_file()}
    if listed == {stage.file for stage in stages}:
        definitions = [definition_of(stage.source) for stage in stages]
        cache = {"digest": digest, "variables": list(map(str, variables)), "stages": definitions}
        with suppress(OSError):
            write_atomically(top / _CACHE, json.dumps(cache).encode())
    return stages


def _pipeline_files(top: Path) -> list[Path] | None:
    """Every dvc.yaml, and the files that say where DVC looks. Like DVC, this leaves out what git ignores.

    None where there is a repository within this one, since DVC looks into that and git does not.
    """
    listing = Git(top).attempt("ls-files", "-z", "--stage", "--others", "--exclude-standard")
    names = set(_CONFIG)
    for line in listing.output.split(b"\0"):
        if line.startswith(_SUBMODULE) or line.endswith(b"/"):
            return None
        name = os.fsdecode(_TRACKED.sub(b"", line))
        if name.rpartition("/")[2] in (_STAGES_FILE, *_IGNORE_FILES):
            names.add(name)
    return sorted(top / name for name in names)


def _files_of_variables(files: Iterable[Path]) -> list[Path] | None:
    """The files that fill in `${...}`. None where that is not plain, as when a stage has `vars` of its own."""
    found = []
    for file in files:
        if file.name != _STAGES_FILE or not file.is_file():
            continue
        try:
            text = file.read_bytes()
            document = parse_document(text, file)
        except (OSError, InputError):
            return None
        mentions_of_vars = len(re.findall(rb"\bvars\b", text))
        mentions_at_top = 1 if "vars" in document else 0
        if mentions_of_vars != mentions_at_top:
            return None
        # An entry is a mapping of values, or else a file, as in `params.yaml:train`.
        names = [entry.partition(":")[0] for entry in document.get("vars", ()) if isinstance(entry, str)]
        found.append(file.parent / PARAMS_FILE)
        found += [Path(os.path.normpath(file.parent / name)) for name in names]
    return found


def _digest(files: Iterable[Path]) -> str:
    """A hash of the files' names and contents. A file that is absent counts as well, since it may yet appear."""
    digest = hashlib.sha256(__version__.encode())
    for file in files:
        content = b"absent"
        with suppress(OSError):
            content = hashlib.sha256(file.read_bytes()).digest()
        digest.update(os.fsencode(file) + b"\0" + content)
    return digest.hexdigest()
