"""What a stage's command runs, read as a shell would, but without running anything."""

import re
from pathlib import PurePath

from holdgate.frozen import frozen

_BETWEEN_STEPS = re.compile(r"&&|\|\||(?<![<>])&(?!>)|[;|\n`]|[$<>]\(")
_BETWEEN_WORDS = re.compile(r"""[\s=<>"'(),]+""")
_COMMENT = re.compile(r"(?m)(^|\s)#.*")
_HOLDGATE = re.compile(
    r"\s*(\w+=\S*\s+)*"  # variables, as in `DEBUG=1`
    r"((\w+ run( -\S+)*|\S*python\S* -m|env|time|nice)\s+)*"  # what starts it, such as `uv run` or `python -m`
    r"(\S*/)?holdgate\s+(?P<command>\w+)"
)
# Programs that tell nothing of a file's rows.
_HARMLESS = frozenset({"cd", "echo", "export", "mkdir", "set", "tee", "touch", "true", "exit", "rm"})


@frozen
class Step:
    """One program in a command, with its arguments."""

    text: str

    @property
    def words(self) -> list[str]:
        return [word for word in _BETWEEN_WORDS.split(self.text) if word]

    @property
    def holdgate_command(self) -> str | None:
        """`split` for `holdgate split`, and None for another program."""
        match = _HOLDGATE.match(self.text)
        if match is None:
            return None
        return match["command"]

    @property
    def is_harmless(self) -> bool:
        return PurePath(self.words[0]).name in _HARMLESS


def steps_of(command: str) -> list[Step]:
    """Split a command into the steps that could read a file. A list of commands has one on each line."""
    without_comments = _COMMENT.sub("", command)
    with_whole_lines = without_comments.replace("\\\n", " ")
    steps = [Step(text) for text in _BETWEEN_STEPS.split(with_whole_lines)]
    return [step for step in steps if step.words and not step.is_harmless]


def runs(command: str, name: str) -> bool:
    """Whether a command runs `holdgate NAME`, and perhaps more."""
    return any(step.holdgate_command == name for step in steps_of(command))


def only_runs(command: str, *names: str) -> bool:
    """Whether a command runs Holdgate's commands of these names, and nothing else that could read a file."""
    steps = steps_of(command)
    return bool(steps) and all(step.holdgate_command in names for step in steps)


def after_split(command: str) -> str:
    """Give what a command goes on to run once `holdgate split` has written the test set."""
    steps = steps_of(command)
    names = [step.holdgate_command for step in steps]
    if "split" not in names:
        return ""
    later = steps[names.index("split") :]
    return "\n".join(step.text for step in later if step.holdgate_command not in ("split", "audit"))
