"""The ledger as a history, for people and for programs."""

from pydantic_core import to_json
from rich.text import Text

from holdgate.ledger.accounts import History
from holdgate.ledger.events import Grant, Look, Opening, Replay, Restoration, Scored, Waiver
from holdgate.ledger.verdicts import caveats_of
from holdgate.phrases import counted, listed, printable, shortened
from holdgate.reports.outline import Grid, looks_used, whereabouts
from holdgate.reports.terminal import grid_lines, joined


def history_json(history: History, remote: str | None) -> str:
    test_sets = [
        {"fingerprint": account.fingerprint, "budget": account.budget, "used": account.used, "left": account.left}
        for account in history.accounts.values()
    ]
    document = {"format": 1, "project": history.project, "remote": remote, "test_sets": test_sets}
    return to_json(document | {"events": history.events}, indent=1).decode() + "\n"


def history_sheet(history: History, remote: str | None) -> Text:
    budgets = [
        f"Test set {account.fingerprint[:8]}: {looks_used(account.used, account.budget)}."
        for account in history.accounts.values()
    ]
    title = f"Ledger of the project '{printable(history.project)}', {whereabouts(remote)}."
    lines = [title, *(budgets or ["No looks yet."])]
    if others := sorted({event.project for event in history.all_events} - {history.project}):
        lines.append(f"Other projects in this ledger, shown from their own folders: {listed(others)}.")
    rows = [
        [event.when[:16].replace("T", " "), shortened(event.name), (event.commit or "-")[:8], _deed(history, event)]
        for event in history.events
        if not isinstance(event, Scored)
    ]
    grid = Grid("", ["When (UTC)", "Who", "Commit", "What"], rows, words=4, starts_with_names=False)
    return joined([[Text(line) for line in lines], grid_lines(grid, titled=False)])


def _deed(history: History, event: Look | Opening | Replay | Grant | Waiver | Restoration) -> str:
    if isinstance(event, Look):
        result = history.result_of(event)
        verdict = result.verdict if result else "no result yet; release the same candidate to resume"
        cost = f", {event.cost} looks with its baseline" if event.cost > 1 else ""
        model = (event.model or "unnamed")[:8]
        codes = ", ".join(dict.fromkeys(shortened(caveat.code) for caveat in caveats_of(history, event, None)))
        return f"look {event.id[:8]} at {event.account[:8]}, model {model}{cost}: {verdict}" + (codes and f" ({codes})")
    if isinstance(event, Replay):
        return f"replay of look {event.look[:8]}, model {event.model[:8]}"
    if isinstance(event, Grant):
        deed = f"grant of {counted(event.looks, 'look')} at {event.account[:8]}"
    elif isinstance(event, Waiver):
        deed = f"waiver of look {event.look[:8]}"
    else:
        deed = f"labels of {event.account[:8]} opened" if isinstance(event, Opening) else "ledger restored"
    return f"{deed}: {printable(event.reason)}"
