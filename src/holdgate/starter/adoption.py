"""What `adopt` adds to a team's params.yaml and dvc.yaml. Edits are to text, to keep their comments and order."""

import json
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import yaml

from holdgate.config.data import Data
from holdgate.config.params import Params
from holdgate.errors import InputError
from holdgate.frozen import frozen
from holdgate.phrases import shell_word
from holdgate.splits.places import ADOPTED, own_files
from holdgate.starter.files import rendered_template
from holdgate.starter.settings import (
    SPLIT_OPTIONS,
    classes_line,
    data_section,
    gates_section,
    ledger_section,
    own_options,
    setting,
)
from holdgate.starter.sizes import ClassSizes


@frozen
class Adoption:
    """What Holdgate's stages must know of the team's pipeline.

    Paths start from the project's folder. `scripts` are the files that the `predict` command names.
    """

    data: Data
    stated: Params
    model: str
    predict: str
    scripts: tuple[str, ...]
    reports: str
    sizes: ClassSizes | None

    def params(self) -> dict[str, str]:
        """Write the text of each key of the `holdgate` section."""
        about = "your own stages train on these files"
        shares = ""
        if self.data.is_cut:
            about = f"your own stages get {own_files(self.data)['train']}, without the rows that are held out"
            shares = self._shares()
        blocks = {"data": f"data:  # {about}\n" + data_section(self.data)}
        for key, value in own_options(self.stated).items():
            blocks[key] = setting(key, value)
        blocks["classes"] = classes_line(self.stated)
        blocks["split"] = f"split:\n{shares}  max_duplicates: 0.01\n  max_near_duplicates: 0.10\n"
        blocks["gates"] = gates_section(self.stated, self.sizes)
        blocks["ledger"] = ledger_section(self.stated)
        return blocks

    def _shares(self) -> str:
        """Write the keys of `split` that say how the raw data are cut."""
        settings = self.stated.split
        lines = [f"method: {settings.method}", f"validation: {settings.validation}"]
        if not self.data.test:
            lines.append(f"test: {settings.test}")
        return "".join(f"  {line}\n" for line in lines)

    def stages(self) -> dict[str, str]:
        """Write the text of each stage, under its name."""
        stages = {}
        for block in self._rendered("adopted.yaml").split("\n\n"):
            (name,) = yaml.safe_load(block)
            stages[name] = block.rstrip("\n") + "\n"
        return stages

    def release(self) -> str:
        """Write the text of release/dvc.yaml."""
        return self._rendered("adopted-release.yaml")

    def _rendered(self, template: str) -> str:
        return rendered_template(
            template,
            **vars(self),
            reading=[key for key in own_options(self.stated) if key in SPLIT_OPTIONS],
            store=ADOPTED.folder.as_posix(),
            text=lambda value: json.dumps(value, ensure_ascii=False),
            word=shell_word,
            own=own_files(self.data),
        )


class Extended(NamedTuple):
    """A file's new text, and the lines that it gained."""

    text: str
    added: str


def with_keys(path: Path, text: str, parent: str, blocks: Mapping[str, str], *, first: bool = False) -> Extended:
    """Add those of `blocks` that the top-level mapping `parent` lacks, at its end or else `first` in it.

    The lines are put into the text, since loading and dumping a team's file would change its layout.
    """
    lines = text.splitlines(keepends=True)
    top = _top_level(text)
    present = []
    if parent in top and isinstance(top[parent].value, yaml.MappingNode):
        present = [key for key, _ in top[parent].value.value]
    present_names = [key.value for key in present]
    new = [block for name, block in blocks.items() if name not in present_names]
    if not new:
        return Extended(text, "")

    indent = 2
    if present:
        indent = present[0].start_mark.column
    added = textwrap.indent("".join(f"\n{block}" for block in new), " " * indent)
    if parent not in top:
        place = len(lines)
        added = f"{parent}:{added}"
        if lines:
            added = f"\n{added}"
    elif first:
        place = top[parent].line + 1
        added = added.lstrip("\n") + "\n"
    else:
        place = _end_of(top[parent], top.values(), lines)

    edited = _inserted(lines, place, added)
    if not _only_adds(text, edited, parent, "".join(new)):
        raise InputError(
            f"{path} is written in a way that cannot be added to safely, such as with braces. Write `{parent}:` with "
            "one key a line, indented, and run this again. Nothing was changed."
        )
    return Extended(edited, added)


class _Section(NamedTuple):
    """A top-level key's line, counted from 0, and its value."""

    line: int
    value: yaml.Node


def _top_level(text: str) -> dict[str, _Section]:
    document = yaml.compose(text)
    if document is None:
        return {}
    return {key.value: _Section(key.start_mark.line, value) for key, value in document.value}


def _end_of(section: _Section, sections: Iterable[_Section], lines: list[str]) -> int:
    """Find the line after a section's last. Blank lines and comments at the margin belong to what follows."""
    later = [other.line for other in sections if other.line > section.line]
    end = min(later, default=len(lines))
    while not lines[end - 1].strip() or lines[end - 1].startswith("#"):
        end -= 1
    return end


def _inserted(lines: list[str], place: int, added: str) -> str:
    """Join the lines with `added` before the one at `place`, in the line ends that they have."""
    before = "".join(lines[:place])
    after = "".join(lines[place:])
    if before and not before.endswith("\n"):
        added = f"\n{added}"
    if "\r\n" in before + after:
        added = added.replace("\n", "\r\n")
    return before + added + after


def _only_adds(text: str, edited: str, parent: str, new_keys: str) -> bool:
    """Whether the edited text reads as the old one with the new keys under `parent`, and with no other change."""
    old = yaml.load(text, yaml.BaseLoader) or {}
    new = yaml.load(new_keys, yaml.BaseLoader)
    try:
        old_section = old.get(parent) or {}
        expected = old | {parent: old_section | new}
        return bool(yaml.load(edited, yaml.BaseLoader) == expected)
    except (yaml.YAMLError, TypeError):
        return False
