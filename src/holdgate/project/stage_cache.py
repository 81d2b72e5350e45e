"""DVC's stages, kept between runs of the guard, since loading DVC to read them takes most of an idle `dvc repro`.

They are read anew once any file that defines them has changed. `gate` and `release` always ask DVC itself.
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
_CONFIG = (".dvc/config", ".dvc/config.local")


def cached_stages(root: Path) -> list[Stage]:
    """The stages as `read_stages` gives them, but without DVC's own objects where they come from the cache."""
    top = dvc_root(root)
    files = _pipeline_files(top) if top else []
    if top is None or root / _STAGES_FILE not in files:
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
    if all(stage.file in files for stage in stages):
        definitions = [definition_of(stage.source) for stage in stages]
        cache = {"digest": digest, "variables": list(map(str, variables)), "stages": definitions}
        with suppress(OSError):
            write_atomically(top / _CACHE, json.dumps(cache).encode())
    return stages


def _pipeline_files(top: Path) -> list[Path]:
    """Every dvc.yaml, and the files that say where DVC looks. Like DVC, this leaves out what git ignores."""
    patterns = (f":(glob)**/{_STAGES_FILE}", ":(glob)**/.dvcignore")
    listing = Git(top).attempt("ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns)
    names = [os.fsdecode(name) for name in listing.output.split(b"\0") if name]
    return sorted(top / name for name in {*names, *_CONFIG})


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
        at_top = int("vars" in document)
        if len(re.findall(rb"\bvars\b", text)) != at_top:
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
