"""Pointing a team's stages at the training rows, in place of the raw data. Edits are to text, to keep all else."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import yaml

from holdgate.config.documents import parse_document
from holdgate.config.loading import PARAMS_FILE
from holdgate.config.sections import SECTION
from holdgate.frozen import frozen
from holdgate.project.mentions import Job, Keys, mentions_of
from holdgate.project.stages import Stage, upstream

_PARAMS_ENDINGS = (".yaml", ".yml", ".json")
# The parts of a stage that say what it reads.
_INPUTS = ("cmd", "deps", "vars", "foreach", "matrix")
_VARIABLE = re.compile(r"\$\{\s*([^{}\s]+)\s*\}")
_IN_A_WORD = r"""[^\s=<>"'(),;|&\\]"""


class _Edit(NamedTuple):
    """Where a text starts and ends in its file, and what takes its place."""

    start: int
    end: int
    new: str


@frozen
class Repointing:
    """The edits that make a team's stages read `train`, which `split` will cut from `raw`, in place of `raw`.

    All paths are resolved.
    """

    root: Path
    raw: Path
    train: Path
    stages: Sequence[Stage]

    @cached_property
    def readers(self) -> list[Stage]:
        """The stages that depend on the raw data or name them, other than those that make or split them."""
        others = [stage for stage in self.stages if stage not in self._makers and not stage.runs("split")]
        return [stage for stage in others if stage.reads(self.raw) or self._places_naming_raw(stage)]

    def texts(self) -> dict[Path, str]:
        """Give the new text of each file that changes."""
        edits: dict[Path, set[_Edit]] = {}
        for stage in self.readers:
            variables = {}
            for file, keys, node in self._values(stage):
                moved = self._moved(node.value, stage.folder)
                if moved and not self._is_used_by_a_maker(keys):
                    edits.setdefault(file, set()).add(_replacement(node, moved))
                else:
                    variables[".".join(keys)] = node.value
            edits.setdefault(stage.file, set()).update(self._stage_edits(stage, variables))
        return {file: _edited(_text_of(file), changes) for file, changes in edits.items() if changes}

    @cached_property
    def _makers(self) -> list[Stage]:
        """The stages that make the raw data, and all that lead to those."""
        return upstream([stage for stage in self.stages if stage.writes(self.raw)], self.stages)

    @cached_property
    def _moves(self) -> dict[Path, Path]:
        """Each path that is replaced, with its replacement. The raw file's folder is one too, if it holds no more."""
        moves = {self.raw: self.train}
        folder = self.raw.parent
        others = [file for file in folder.glob("[!.]*") if file != self.raw and file.suffix != ".dvc"]
        for stage in self.stages:
            others += [out for out in stage.outs if folder in out.parents and out != self.raw]
        if not others and any(folder in stage.deps for stage in self.readers):
            moves[folder] = self.train.parent
        return moves

    def _moved(self, name: str, folder: Path) -> str | None:
        """Give what to write in place of a path, if it leads to the raw data."""
        if not name or not name.isprintable():
            return None
        path = Path(os.path.realpath(folder / name))
        for old, new in self._moves.items():
            if path.is_relative_to(old):
                moved = Path(os.path.relpath(new / path.relative_to(old), folder)).as_posix()
                if name.endswith("/"):
                    moved += "/"
                return moved
        return None

    def _places_naming_raw(self, stage: Stage) -> list[str]:
        """List where a stage names the raw data, in its command, its scripts or its params."""
        spared: set[Path] = set()
        if stage not in self._makers:
            for maker in self._makers:
                spared.update(Job(maker.command, maker.folder, ()).scripts())
        mentions = mentions_of(self.root, Job(stage.command, stage.folder, stage.deps, stage.params), spared)
        return [mention.place for mention in mentions if mention.reaches(self.raw)]

    def _values(self, stage: Stage) -> Iterator[tuple[Path, Keys, yaml.ScalarNode]]:
        """Yield the params and variables that a stage can see, each with its file."""
        files = [self.root / PARAMS_FILE, stage.file.with_name(PARAMS_FILE.name), *stage.params]
        variables = list(_scalars(_child(_tree_of(stage.file), "vars")))
        for _, node in variables:
            # An entry of `vars` may name a file, as `file.yaml` or `file.yaml:key`.
            name, _, _ = node.value.partition(":")
            files.append(stage.file.parent / name)
        for file in dict.fromkeys(files):
            if file.suffix not in _PARAMS_ENDINGS or not file.is_file():
                continue
            for keys, node in _scalars(_tree_of(file)):
                if keys[:1] != (SECTION,):
                    yield file.resolve(), keys, node
        for keys, node in variables:
            yield stage.file, keys, node

    def _is_used_by_a_maker(self, keys: Keys) -> bool:
        """Whether a stage that fetches the raw data uses this param, which must then keep pointing at them."""
        key = ".".join(keys)
        for maker in self._makers:
            used = []
            for names in maker.params.values():
                used += names
            for _, node in _scalars(_node_of(maker)):
                used += _VARIABLE.findall(node.value)
            if any(key == name or key.startswith(f"{name}.") for name in used):
                return True
            if any(place.startswith(f"through {key} in ") for place in self._places_naming_raw(maker)):
                return True
        return False

    def _stage_edits(self, stage: Stage, variables: Mapping[str, str]) -> Iterator[_Edit]:
        """Yield the edits to a stage's own definition. `variables` are those that keep their values."""
        text = _text_of(stage.file)
        definition = _node_of(stage)
        body = _child(definition, "do") or definition
        parts = [_child(definition, key) for key in _INPUTS]
        parts += [_child(body, key) for key in _INPUTS]
        # The name may have spaces or brackets, which otherwise end a word.
        whole_name = re.escape(Path(os.path.relpath(self.raw, stage.folder)).as_posix())
        words = re.compile(rf"(?:\./)?{whole_name}(?!{_IN_A_WORD})|(?:{_VARIABLE.pattern}|{_IN_A_WORD})+")
        for part in parts:
            for _, node in _scalars(part):
                for word in words.finditer(text, node.start_mark.index, node.end_mark.index):
                    name = _VARIABLE.sub(lambda found: variables.get(found[1], found[0]), word[0])
                    moved = self._moved(name, stage.folder)
                    if moved:
                        yield _Edit(word.start(), word.end(), moved)
        if not stage.reads(self.raw) and not stage.reads(self.train):
            yield from _new_dep(body, Path(os.path.relpath(self.train, stage.folder)).as_posix(), text)


def _new_dep(stage: yaml.Node | None, path: str, text: str) -> Iterator[_Edit]:
    """Yield the edit that adds a dependency to a stage.

    Without it, DVC would neither split before the stage runs, nor show which rows the model came from.
    """
    assert isinstance(stage, yaml.MappingNode)
    deps = _child(stage, "deps")
    name = json.dumps(path, ensure_ascii=False)
    ending = "\r\n" if "\r\n" in text else "\n"
    if isinstance(deps, yaml.SequenceNode):
        if deps.flow_style:
            start = text.index("[", deps.start_mark.index) + 1
            yield _Edit(start, start, f"{name}, ")
        else:
            start = deps.value[0].start_mark.index
            line_start = text.rfind("\n", 0, start) + 1
            indent, _, _ = text[line_start:start].partition("-")
            yield _Edit(start, start, f"{name}{ending}{indent}- ")
    elif deps is None:
        first = stage.value[0][0].start_mark
        separator = ending + " " * first.column
        if stage.flow_style:
            separator = ", "
        yield _Edit(first.index, first.index, f"deps: [{name}]{separator}")


def _replacement(node: yaml.ScalarNode, value: str) -> _Edit:
    """Make the edit that replaces a whole value. Its anchor stays, and its quotes if they can hold the new one."""
    end = node.end_mark.index
    buffer = node.end_mark.buffer or ""
    start = buffer.rfind(node.value, node.start_mark.index, end)
    if start < 0:
        return _Edit(node.start_mark.index, end, json.dumps(value, ensure_ascii=False))
    return _Edit(start, start + len(node.value), value)


def _edited(text: str, edits: set[_Edit]) -> str:
    """Apply the edits, from the end backwards. Of two that overlap one is left out, and the guard names its stage."""
    limit = len(text)
    for start, end, new in sorted(edits, reverse=True):
        if end <= limit:
            text = text[:start] + new + text[end:]
            limit = start
    return text


def _text_of(file: Path) -> str:
    return file.read_bytes().decode()


def _tree_of(file: Path) -> yaml.Node | None:
    """Parse a YAML file into nodes, which know their places in its text."""
    # This limits what aliases stand for, and explains a fault.
    parse_document(file.read_bytes(), file)
    tree: yaml.Node | None = yaml.compose(_text_of(file))
    return tree


def _node_of(stage: Stage) -> yaml.Node | None:
    """Find a stage's definition, which the stages of one `foreach` share."""
    name, _, _ = stage.source.name.partition("@")
    stages = _child(_tree_of(stage.file), "stages")
    return _child(stages, name)


def _child(node: yaml.Node | None, key: str) -> yaml.Node | None:
    if not isinstance(node, yaml.MappingNode):
        return None
    children: list[yaml.Node] = [value for name, value in node.value if name.value == key]
    if not children:
        return None
    return children[0]


def _scalars(node: yaml.Node | None, keys: Keys = ()) -> Iterator[tuple[Keys, yaml.ScalarNode]]:
    """Yield each plain value under a node, with the keys that lead to it."""
    if isinstance(node, yaml.ScalarNode):
        yield keys, node
    elif isinstance(node, yaml.SequenceNode):
        for inner in node.value:
            yield from _scalars(inner, keys)
    elif isinstance(node, yaml.MappingNode):
        for name, inner in node.value:
            yield from _scalars(inner, (*keys, str(name.value)))
