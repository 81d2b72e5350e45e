"""The options that several commands share."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperGroup, TyperOption

from holdgate.config.inputs import FLAGS
from holdgate.phrases import listed

Command = TypeVar("Command", bound=Callable[..., object])


def option(flag: str, value: str, help: str) -> Any:
    return typer.Option(flag, metavar=value, help=help, show_default=False)


def argument(name: str, help: str) -> Any:
    return typer.Argument(metavar=name, help=help, show_default=False)


def with_inputs(*names: str) -> Callable[[Command], Command]:
    """Gives a command's `**inputs` these input options as flags, or else all of them."""

    def parameter(name: str) -> inspect.Parameter:
        flag = FLAGS[name]
        declared = option(f"--{name.replace('_', '-')}", flag.value, flag.help)
        form: object = bool
        if flag.repeats:
            form = list[str]
        elif flag.value:
            form = str
        kind = Annotated[form | None, declared]  # type: ignore[valid-type]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        parameters = [*own, *map(parameter, names or FLAGS)]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {one.name: one.annotation for one in parameters}
        return command

    return decorate


def given(inputs: Mapping[str, Any]) -> dict[str, object]:
    """The input options that were typed, in the form that params.yaml has them."""
    typed = {name: value for name, value in inputs.items() if value not in (None, False, (), [])}
    return {name: value if FLAGS[name].repeats else FLAGS[name].parse(value) for name, value in typed.items()}


def with_each_feature_flagged(arguments: Sequence[str]) -> list[str]:
    """`--features a b` as `--features a --features b`, which is the only form that typer knows."""
    words: list[str] = []
    flag = ""
    for word in arguments:
        if word.startswith("-"):
            flag = word
        elif flag == "--features" and words[-1] != flag and words[0] == "audit":
            words.append(flag)
        words.append(word)
    return words


def refuse_repeated_flags(command: Any, words: Sequence[str]) -> None:
    """Raise if a flag that takes one value was given several different ones, of which typer would keep the last."""
    given: dict[str, dict[str, None]] = {}
    for flag, value in _single_values(command, words):
        given.setdefault(flag, {})[value] = None
    for flag, values in given.items():
        if len(values) > 1:
            raise typer.BadParameter(f"it takes one value, but was given {listed(values)}. Keep one.", param_hint=flag)


def _single_values(command: Any, words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each flag that takes one value, with each value that was typed, for a command and those under it."""
    collecting = copy.copy(command)
    collecting.params = [copy.copy(parameter) for parameter in command.params]
    singles = [one for one in collecting.params if isinstance(one, TyperOption) and not (one.multiple or one.is_flag)]
    for single in singles:
        single.multiple = True
    # Any other mistake is left for the real parse to report.
    context = command.context_class(collecting, resilient_parsing=True)
    values, rest, _ = collecting.make_parser(context).parse_args(list(words))
    for single in singles:
        for value in values.get(single.name, ()):
            yield single.opts[0], value
    if isinstance(command, TyperGroup) and rest and rest[0] in command.commands:
        yield from _single_values(command.commands[rest[0]], rest[1:])


Predictions = Annotated[str, argument("PREDICTIONS", "A file, or a folder or quoted glob of shards.")]
ParamsFile = Annotated[Path | None, option("--params", "FILE", "The params file, if not params.yaml.")]
Label = Annotated[str | None, option("--label", "COL", "The column of true labels.")]
Id = Annotated[str | None, option("--id", "COL", "The column that identifies a row.")]
Group = Annotated[str | None, option("--group", "COL", "Rows that belong together, such as one patient's.")]
Encoding = Annotated[str | None, option("--encoding", "NAME", "For text that is not UTF-8: gbk, cp1252, utf-16.")]
Scheduler = Annotated[str | None, option("--scheduler", "ADDRESS", "Count the shards on this Dask cluster.")]
Out = Annotated[Path | None, option("--out", "DIR", "Write the reports into this folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
Brief = Annotated[bool, typer.Option("--brief", help="Print only what `gate` will not, as a stage should.")]
ExitZero = Annotated[bool, typer.Option("--exit-zero", help="Exit 0 for any verdict, though not for an error.")]
Reason = Annotated[str, option("--reason", "TEXT", "Why. It stays on the ledger.")]
Accept = Annotated[list[str] | None, option("--accept", "CODE=REASON", "Go on despite this finding. Repeatable.")]
