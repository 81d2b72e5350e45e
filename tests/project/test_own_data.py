"""The manual's way from one's own data to a release."""

import json
import re
from pathlib import Path

import numpy as np
from support import ROOT, sh, table, used


def first_commands(page):
    return re.search(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1].splitlines()


def tickets():
    """Each kind of column, with gaps, and each needed: text finds refunds, the channel and the amount the rest."""
    random = np.random.default_rng(0)
    kind = random.integers(4, size=600)
    words = [" ".join(random.choice(["my", "order", "is", "late", "parcel", "please", "help"], 7)) for _ in kind]

    def with_gaps(cells):
        return [cell if random.random() > 0.03 else "" for cell in cells]

    table(
        "tickets.csv",
        text=with_gaps(text + " refund" * int(k == 0) for text, k in zip(words, kind, strict=True)),
        channel=with_gaps(np.where(kind == 1, "phone", "mail")),
        amount=with_gaps(np.round(random.normal(20 + 50 * (kind == 2), 3), 2)),
        category=np.array(["refund", "call back", "large order", "其他"])[kind],
    )


def test_the_manual_leads_from_mixed_data_to_a_release():
    tickets()
    commands = first_commands("data.md")
    assert len(commands) >= 5
    sh("\n".join(commands), HOLDGATE_RELEASE="1")
    report = json.loads(Path("reports/test/report.json").read_text())
    assert (report["verdict"], used()) == ("PASS", [1])
    assert min(scores["recall"]["value"] for scores in report["classes"].values()) > 0.85
