"""age keys as people store them, and encryption to them. No error repeats what may be a secret."""

from collections.abc import Sequence
from pathlib import Path

import pyrage
from pyrage import x25519

from holdgate.config.secrets import IDENTITY, secret
from holdgate.errors import InputError, Refusal


def new_identity() -> tuple[str, str]:
    """The text of an identity file as age-keygen writes one, and the recipient."""
    identity = x25519.Identity.generate()
    return f"# public key: {identity.to_public()}\n{identity}\n", str(identity.to_public())


def read_recipients(given: Sequence[str]) -> list[str]:
    """Each is a recipient, or a file of them."""
    found = []
    for number, item in enumerate(given, 1):
        is_file = not item.upper().startswith("AGE-SECRET") and Path(item).is_file()
        try:
            lines = _keys_in(Path(item).read_text(encoding="utf-8-sig") if is_file else item)
            found += [str(x25519.Recipient.from_str(line)) for line in lines or [""]]
        except (pyrage.RecipientError, UnicodeError):
            raise InputError(
                f"--to number {number} is neither an age recipient (age1...) nor a file of them. Give the "
                "recipient.txt that `holdgate keys` wrote, and never the identity."
            ) from None
    return list(dict.fromkeys(found))


def encrypt(plain: bytes, recipients: Sequence[str]) -> bytes:
    return bytes(pyrage.encrypt(plain, [x25519.Recipient.from_str(one) for one in recipients]))


def decrypt(encrypted: bytes, what: str) -> bytes:
    """With the identity in the environment."""
    if (stated := secret(IDENTITY)) is None:
        raise Refusal(
            f"Only the key's holder can open {what}, and {IDENTITY} is not set. Nothing was recorded. Ask the "
            "custodian, or let the CI job that has the key do this."
        )
    try:
        identities = [x25519.Identity.from_str(line) for line in _keys_in(stated) or [""]]
    except pyrage.IdentityError:
        raise InputError(
            f"{IDENTITY} holds no age identity. Set it to the text of identity.txt, and not to "
            'its path or a recipient: "$(cat identity.txt)".'
        ) from None
    try:
        return bytes(pyrage.decrypt(encrypted, identities))
    except pyrage.DecryptError as error:
        raise Refusal(
            f"{IDENTITY} does not open {what} ({error}). Nothing was recorded. Use the identity of a recipient that it "
            "was sealed to; if this is one, the file is damaged."
        ) from None


def _keys_in(text: str) -> list[str]:
    lines = (line.strip().lstrip("\N{ZERO WIDTH NO-BREAK SPACE}") for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]
