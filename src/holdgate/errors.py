"""The ways in which Holdgate stops without a verdict, each with its exit code."""


class HoldgateError(Exception):
    """One or more problems, each a sentence that gives the place, the cause and the fix."""

    exit_code = 70

    def __str__(self) -> str:
        if len(self.args) == 1:
            return str(self.args[0])
        return "\n".join([f"{len(self.args)} problems:", *(f"- {problem}" for problem in self.args)])


class InputError(HoldgateError):
    """A file, a flag or a param cannot be used as it is."""

    exit_code = 2


class Refusal(HoldgateError):
    """The input is well formed, but going on would break the discipline of the test set."""

    exit_code = 4
