"""The files that a stage names without declaring them: in its command, in its scripts, and through params."""

import ast
import json
import os
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path, PurePath

from holdgate.config.documents import read_document
from holdgate.config.loading import PARAMS_FILE
from holdgate.config.sections import SECTION
from holdgate.errors import InputError
from holdgate.frozen import frozen
from holdgate.phrases import printable
from holdgate.project.commands import steps_of
from holdgate.project.python_code import UNKNOWN, Module, Named, Walk
from holdgate.project.stages import shown

_PYTHON = (".py", ".ipynb")
_SHELL = (".sh", ".bash")
_OTHER_SCRIPTS = (".r", ".jl", ".js", ".sql")
_COMMENT = re.compile(r"(^|\s)(#|//|-- ).*")
_QUOTED = re.compile(r"""["']([^"'\n]+)["']""")
_MAGIC = re.compile(r"(?m)^\s*[%!].*")
_LONGEST_PATH = 255

Keys = tuple[str, ...]
# The bytes of a script, or None if there is no such file.
ReadFile = Callable[[Path], bytes | None]


def read_from_disk(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except (OSError, ValueError):
        return None


@frozen
class Mention:
    """A file that a stage names.

    `path` may be a glob. `place` reads after "names it", as in "in line 3 of train.py".
    """

    path: Path
    place: str

    def reaches(self, file: Path) -> bool:
        """Whether it names this file, something inside it, or a pattern that matches it."""
        if self.path.is_relative_to(file):
            return True
        return "*" in str(self.path) and PurePath(file).match(str(self.path))


@frozen
class Job:
    """What is known of one run of a stage. `params` are the keys that it declares, by file."""

    command: str
    folder: Path
    deps: Sequence[Path]
    params: Mapping[Path, Sequence[str]] = field(default_factory=dict)

    def words(self) -> list[str]:
        """List the words of its command, other than those of `holdgate audit`, which may read the test set."""
        steps = [step for step in steps_of(self.command) if step.holdgate_command != "audit"]
        return [word for step in steps for word in step.words]

    def scripts(self) -> list[Path]:
        """List the scripts that its command names, also as `python -m package.module` does."""
        words = self.words()
        names = [word for word in words if is_script(Path(word))]
        for flag, module in pairwise(words):
            if flag == "-m":
                stem = module.replace(".", "/")
                names += [f"{stem}.py", f"{stem}/__main__.py", f"src/{stem}.py", f"src/{stem}/__main__.py"]
        return [_joined(self.folder, name) for name in names]


def mentions_of(root: Path, job: Job, spared: Collection[Path], read: ReadFile = read_from_disk) -> list[Mention]:
    """List the files that a stage names in its command, in its scripts and through params.

    `spared` are the scripts that make the split, and are not read. One of them may serve several stages, and then tells
    nothing of this one.
    """
    found = [Mention(_joined(job.folder, word), "in its command") for word in job.words() if word.strip("*")]
    named = _Scripts(job.folder, read).named_in(job, spared)
    # Where a path starts with a variable, that is mostly the project's folder, or an argument.
    starts = [job.folder, root, *(mention.path for mention in found)]
    for one in named:
        place = f"in line {one.line} of {printable(shown(root, one.file))}"
        found += [Mention(path, place) for path in _paths_of(one, job.folder, starts)]
    lookups = {one.keys for one in named if one.keys}
    return [*found, *_through_params(root, job, lookups)]


def _paths_of(named: Named, folder: Path, starts: Sequence[Path]) -> list[Path]:
    """List the files that a path in a script may mean. One that starts with a variable is tried from each start."""
    _, unknown, tail = named.path.rpartition(UNKNOWN)
    is_bare_pattern = "*" in tail and "/" not in tail
    if not tail or len(tail) > _LONGEST_PATH or is_bare_pattern:
        return []
    if unknown and not tail.startswith("/"):
        return []
    if unknown:
        return [_joined(start, tail.removeprefix("/")) for start in (*starts, named.file.parent)]
    if named.file.suffix == ".ipynb" or tail.startswith(".."):
        return [_joined(folder, tail), _joined(named.file.parent, tail)]
    return [_joined(folder, tail)]


def _through_params(root: Path, job: Job, lookups: set[Keys]) -> Iterator[Mention]:
    """Yield the values of the params that the stage declares by name, or that its scripts look up.

    `lookups` are the chains of keys in its scripts, such as ("data", "test") for `params["data"]["test"]`.
    """
    for file, names in {root / PARAMS_FILE: (), **job.params}.items():
        declared = [tuple(name.split(".")) for name in names]
        texts = list(_texts_in(_document(file)))
        all_keys = {keys for keys, _ in texts}
        for keys, value in texts:
            if keys in declared:
                is_read = True
            elif keys[0] == SECTION and keys[1:] in all_keys:
                # A script that looks up data.path means the team's own key, if there is one beside Holdgate's.
                is_read = _ends_in(lookups, keys)
            else:
                is_read = _is_looked_up(keys, declared, lookups)
            if is_read:
                place = f"through {printable('.'.join(keys))} in {printable(shown(root, file))}"
                yield Mention(_joined(job.folder, value), place)


def _is_looked_up(keys: Keys, declared: Sequence[Keys], lookups: set[Keys]) -> bool:
    """Whether a script looks up a param: by all of its keys, or by its last in a section that the stage declares."""
    wanted = keys
    if keys[0] == SECTION:
        # `load_params()` gives the keys of Holdgate's section without its name.
        wanted = keys[1:]
    if _ends_in(lookups, wanted):
        return True
    if wanted in (("data", "path"), ("data", "test")) and _ends_in(lookups, ("data", "files")):
        return True
    last = keys[-1]
    # A lone "path" or "test" is too usual a key to stand for data.path or data.test.
    if last in ("path", "test", "images") or (last,) not in lookups:
        return False
    return any(keys[: len(section)] == section for section in declared)


def _ends_in(lookups: set[Keys], keys: Keys) -> bool:
    return any(lookup[-len(keys) :] == keys for lookup in lookups)


def _document(file: Path) -> object:
    """Read a params file. One that is not YAML or JSON counts as empty."""
    with suppress(InputError):
        return read_document(file)
    return {}


def _texts_in(value: object, keys: Keys = ()) -> Iterator[tuple[Keys, str]]:
    """Yield each text in a document, with the keys that lead to it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts_in(inner, (*keys, key))
    elif isinstance(value, list):
        for inner in value:
            yield from _texts_in(inner, keys)
    elif isinstance(value, str) and value.strip("*"):
        yield keys, value


def is_script(file: Path) -> bool:
    return file.suffix.lower() in (*_PYTHON, *_SHELL, *_OTHER_SCRIPTS)


def _joined(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))


@lru_cache(maxsize=1_000)
def _parsed(file: Path, text: str) -> Module | None:
    """Parse a script or a notebook. None for a file that is missing, or that is not Python."""
    if not text or file.suffix not in _PYTHON:
        return None
    with suppress(SyntaxError, ValueError, KeyError, TypeError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if file.suffix == ".ipynb":
            cells = ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
            text = _MAGIC.sub("", "\n".join(cells))
        return Module.of(file, ast.parse(text))
    return None


class _Scripts:
    """The scripts of one stage, each read once."""

    def __init__(self, folder: Path, read: ReadFile) -> None:
        self._folder = folder
        self._read = read
        self._modules: dict[Path, Module | None] = {}

    def named_in(self, job: Job, spared: Collection[Path]) -> list[Named]:
        """List the paths and keys in the scripts that a stage runs, and in those that it only depends on."""
        walk = Walk(cache(self._import))
        in_texts: list[Named] = []

        def scan(script: Path, *, as_script: bool) -> None:
            module = self._module(script)
            if module is None:
                in_texts.extend(self._named_in_text(script))
            else:
                walk.run(module, as_script=as_script)

        declared = [dep for dep in job.deps if is_script(dep)]
        scripts = [script for script in job.scripts() if self._read(script) is not None]
        if not scripts:
            # Under a command such as `make`, any script among the deps may be the one that runs.
            scripts = list(declared)
        for script in scripts:
            if script in spared:
                continue
            scan(script, as_script=True)
            # A script that this one names may be run by it, and joins the list.
            paths = {one.path for one in (*in_texts, *walk.named())}
            called = {_joined(self._folder, path) for path in paths if is_script(Path(path))}
            scripts += sorted(called.difference(scripts))
        for script in declared:
            if script not in scripts and script not in spared:
                scan(script, as_script=False)
        return [*in_texts, *walk.named()]

    def _text(self, file: Path) -> str:
        return (self._read(file) or b"").decode("utf-8-sig", errors="replace")

    def _named_in_text(self, script: Path) -> Iterator[Named]:
        """Yield what looks like a path in a script that is not Python: a shell's words, or else quoted text."""
        for number, line in enumerate(self._text(script).splitlines(), start=1):
            if script.suffix in _SHELL:
                words = Job(line, self._folder, ()).words()
            else:
                words = _QUOTED.findall(_COMMENT.sub("", line))
            for word in words:
                if "/" in word or "." in word:
                    yield Named(script, number, re.sub(r"\$\{?\w+\}?", UNKNOWN, word))

    def _module(self, file: Path) -> Module | None:
        if file not in self._modules:
            self._modules[file] = _parsed(file, self._text(file))
        return self._modules[file]

    def _import(self, importing: Module, name: str) -> Module | None:
        """Find the project's own module that an import means."""
        if name.partition(".")[0] == "holdgate":
            return None
        relative = name.lstrip(".")
        level = len(name) - len(relative)
        folders = [importing.file.parent, self._folder, self._folder / "src"]
        if level:
            folders = [_joined(importing.file, "../" * level)]
        stem = relative.replace(".", "/")
        if not stem:
            return None
        for folder in folders:
            module = self._module(folder / f"{stem}.py") or self._module(folder / stem / "__init__.py")
            if module is not None:
                return module
        return None
