"""`holdgate keys`: what a custodian seals and signs with."""

import os
from pathlib import Path

from holdgate.errors import InputError
from holdgate.files.encryption import new_identity
from holdgate.ledger.git import Git
from holdgate.ledger.signing import Signer
from holdgate.phrases import listed, printable


def make_keys(folder: Path) -> list[str]:
    """Write the four files for their owner alone, and give the lines to show."""
    (identity, recipient), signer = new_identity(), Signer()
    files = {
        "identity.txt": identity.encode(),
        "recipient.txt": f"{recipient}\n".encode(),
        "signing.pem": signer.private_pem(),
        "signing.pub.pem": signer.public_pem(),
    }
    if present := [name for name in files if os.path.lexists(folder / name)]:
        raise InputError(f"{folder} already has {listed(present)}, and keys are never overwritten. Name a new folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, content in files.items():
        with os.fdopen(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
    lines = [
        f"Wrote four keys to {printable(folder)}, which only you can read.",
        "  identity.txt     secret: opens sealed labels, as HOLDGATE_IDENTITY",
        "  recipient.txt    public: for `holdgate seal --to`",
        "  signing.pem      secret: signs verdicts, as HOLDGATE_SIGNING_KEY",
        "  signing.pub.pem  public: for `holdgate verify --key`",
        "Back up identity.txt: without it, what was sealed cannot be opened.",
    ]
    if Git(folder).attempt("check-ignore", "--quiet", "identity.txt").code == 1:
        lines.append("Warning: That folder is in a git repository, and is not ignored. Move it out before you commit.")
    return lines
