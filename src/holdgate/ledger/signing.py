"""Ed25519 keys and signatures, with public keys and signatures as base64 text."""

import base64
from dataclasses import field
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from holdgate.config.secrets import SIGNING_KEY
from holdgate.errors import InputError
from holdgate.frozen import frozen


@frozen
class Signer:
    """A private key. Where none is given, a new one is made."""

    _key: Ed25519PrivateKey = field(default_factory=Ed25519PrivateKey.generate, repr=False)

    @staticmethod
    def from_pem(text: str) -> "Signer":
        """Read a private key. The middle line alone will do, since GitLab can mask only a value of one line."""
        try:
            key = serialization.load_der_private_key(_body(text), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise InputError(
                f"{SIGNING_KEY} holds no Ed25519 private key. Set it to the text of the file, not to its path: "
                '"$(cat signing.pem)".'
            )
        return Signer(key)

    @property
    def public(self) -> str:
        return _base64(self._key.public_key().public_bytes_raw())

    def private_pem(self) -> bytes:
        return self._key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )

    def public_pem(self) -> bytes:
        return self._key.public_key().public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )

    def sign(self, message: bytes) -> str:
        return _base64(self._key.sign(message))


def read_public_key(path: Path) -> str:
    """Read the PEM file of a public key, and give that key in base64."""
    try:
        key = serialization.load_der_public_key(_body(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"A --key cannot be read: {error.strerror}. Give the path of signing.pub.pem.") from None
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(f"{path} holds no Ed25519 public key. Give the signing.pub.pem that `holdgate keys` wrote.")
    return _base64(key.public_bytes_raw())


def is_signed(message: bytes, signature: str, public: str) -> bool:
    """Whether the owner of the public key made this signature of the message."""
    try:
        key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public))
        key.verify(base64.b64decode(signature), message)
    except (InvalidSignature, ValueError):
        return False
    return True


def _body(pem: str) -> bytes:
    """Decode what stands between the BEGIN and END lines."""
    lines = [line.strip() for line in pem.splitlines() if "-----" not in line]
    return base64.b64decode("".join(lines), validate=True)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
