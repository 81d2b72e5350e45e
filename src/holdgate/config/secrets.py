"""The settings that a team must not be able to edit, and which so come from the environment and not from params."""

import os
import re

from holdgate.errors import InputError

IDENTITY = "HOLDGATE_IDENTITY"
SIGNING_KEY = "HOLDGATE_SIGNING_KEY"
PIN = "HOLDGATE_SEAL"


def secret(name: str) -> str | None:
    """CI services give a secret that was never set as an empty one."""
    return os.environ.get(name, "").strip() or None


def pins() -> list[str] | None:
    """An empty pin is an error, since going on without one would be the weaker check."""
    if (stated := os.environ.get(PIN)) is None:
        return None
    found = stated.lower().replace(",", " ").split()
    if not found or not all(re.fullmatch("[0-9a-f]{64}", pin) for pin in found):
        raise InputError(
            f"{PIN} is {'no pin' if found else 'empty'}. Set it to the 64 hexadecimal digits that `holdgate seal` "
            "printed, which are the SHA-256 of seal.json."
        )
    return found
