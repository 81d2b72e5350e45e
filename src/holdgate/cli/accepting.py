"""The flag --accept."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from holdgate.errors import InputError
from holdgate.phrases import quoted

if TYPE_CHECKING:
    from holdgate.config.params import Params


def with_acceptances(params: "Params", flags: Sequence[str] | None) -> "Params":
    """The params with each `--accept CODE=REASON` beside the acceptances of the file, all of them checked."""
    from holdgate.config.loading import overridden
    from holdgate.release.acceptances import require_known_acceptances

    typed: dict[str, str] = {}
    for flag in flags or ():
        code, _, reason = flag.partition("=")
        if typed.setdefault(code.strip(), reason) != reason:
            raise InputError(f"--accept has two reasons for {quoted(code)}. Keep one.")
    if typed:
        params = overridden(params, {"accept": params.accept | typed})
    require_known_acceptances(params)
    return params


def accepted_codes(flags: Sequence[str] | None) -> list[str]:
    return [flag.partition("=")[0].strip() for flag in flags or ()]
