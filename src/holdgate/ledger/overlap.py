"""A test set is its rows: whether enough of them are new to earn a budget."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from functools import cached_property

import numpy as np

from holdgate.config.budget import Budget
from holdgate.errors import Refusal
from holdgate.frozen import frozen
from holdgate.ledger.accounts import Account, BudgetStatus, History, within_seal
from holdgate.ledger.branch import Snapshot, stored_name
from holdgate.ledger.events import TestSetAccess
from holdgate.rows.samples import Hashes, Sample

# The kinds of row hash. docs/reports.md says how each is made.
IDS = "ids"
QUICK_IDS = "quick_ids"
CONTENT = "content"


@frozen
class TestRows:
    """What the ledger knows a test set by: its fingerprints, and hashes of its rows."""

    fingerprint: str
    sequence: str
    rows: int
    # For each kind that can be had, a function that gives a hash for each row, or else a sample of them.
    # It is called only for the kinds that are stored, or that an earlier event has.
    hashes: Mapping[str, Callable[[], Hashes]] = field(default_factory=dict)
    # The kinds that a look stores.
    stored: tuple[str, ...] = ()
    # By kind, a sample of the rows of all splits.
    around: Mapping[str, Sample] = field(default_factory=dict)
    # The text of seal.json, if it is sealed.
    seal: str | None = None
    # Whether the order of its labels is too irregular to recur by chance, as a sorted one can.
    is_order_distinctive: bool = False

    @property
    def files(self) -> dict[str, bytes]:
        """The files of samples that a look stores, by name."""
        return {name: content for files in self._samples.values() for name, content in files.items()}

    def access(self, account: Account) -> dict[str, object]:
        """The fields of an event that shows this test set."""
        return {
            "seal": self.seal,
            "test_set": self.fingerprint,
            "rows": self.rows,
            "sequence": self.sequence,
            "samples": {kind: list(files) for kind, files in self._samples.items()},
            "account": account.fingerprint,
            "budget": account.sharing_risk,
            "until_fail": account.is_running,
        }

    def has_ids_of(self, access: TestSetAccess) -> bool:
        """Whether that event showed just these ids, as far as a sample of them tells."""
        if access.rows != self.rows:
            return False
        kinds = [kind for kind in (IDS, QUICK_IDS) if kind in self.stored and access.samples.get(kind)]
        return any(access.samples[kind][0] in self._samples[kind] for kind in kinds)

    @cached_property
    def _samples(self) -> dict[str, dict[str, bytes]]:
        """For each stored kind, the files that sample the test rows and all splits.

        The test rows have a sample of their own, since a huge training set would crowd them out.
        """
        files = {}
        for kind in self.stored:
            contents = [Sample.of(self.hashes[kind]()).to_bytes()]
            if kind in self.around:
                contents.append(self.around[kind].to_bytes())
            files[kind] = {stored_name(content, "rows"): content for content in contents}
        return files


def find_budget_status(ledger: Snapshot, history: History, test_set: TestRows, budget: Budget) -> BudgetStatus:
    """Find the account that a look would draw on, and the other projects that have tested on some of its rows."""
    overlapping = []
    for other in history.projects():
        if other.project == history.project:
            continue
        if _known_share(ledger, test_set, other.of_kind(TestSetAccess), only_test=True):
            overlapping.append(other.project)
    account, known = find_account(ledger, history, test_set, budget)
    return BudgetStatus(account, known, sorted(overlapping))


def find_account(ledger: Snapshot, history: History, test_set: TestRows, budget: Budget) -> tuple[Account, float]:
    """Find the account that a look would draw on, and the share of the rows that earlier looks knew."""
    account, known = _closest_account(ledger, history, test_set, budget)
    if test_set.seal:
        return within_seal(history, account, test_set.seal), known
    if any(access.seal for access in account.accesses):
        raise Refusal(
            "These rows are those of a sealed test set, so only its key can spend a look at them. Give the sealed "
            "folder as --labels."
        )
    return account, known


def knew_rows(ledger: Snapshot, account: Account, test_set: TestRows) -> bool:
    """Whether a look that drew on this budget knew any of these rows."""
    return _known_share(ledger, test_set, account.accesses) > 0


def _closest_account(ledger: Snapshot, history: History, test_set: TestRows, budget: Budget) -> tuple[Account, float]:
    """Give a new account if at least half of the rows are new, and else that of the most similar earlier test set."""
    account = history.account_of(test_set.fingerprint)
    if account:
        return account, 1
    earlier = history.of_kind(TestSetAccess)
    known = _known_share(ledger, test_set, earlier)
    if known <= 0.5:
        return Account.opened(test_set.fingerprint, budget), known

    def similarity(access: TestSetAccess) -> tuple[bool, float]:
        was_mostly_tested = _known_share(ledger, test_set, [access], only_test=True) > 0.5
        return was_mostly_tested, _known_share(ledger, test_set, [access])

    # Among equals the latest wins, as where the test set was cut from training rows that several looks knew.
    closest = max(reversed(earlier), key=similarity)
    return history.accounts[closest.account], known


def _known_share(
    ledger: Snapshot, test_set: TestRows, earlier: Sequence[TestSetAccess], *, only_test: bool = False
) -> float:
    """Estimate the share of the rows that the earlier events knew: in any split, or with `only_test` as test rows.

    Each kind of hash gives its estimates, and the largest counts.
    """
    if any(_is_same_test_set(test_set, access) for access in earlier):
        return 1
    shares = [0.0]
    is_known = np.zeros(test_set.rows, dtype=bool)
    for kind, compute_hashes in test_set.hashes.items():
        names = _sample_names(earlier, kind, only_test=only_test)
        if not names:
            continue
        hashes = compute_hashes()
        samples = [Sample.from_bytes(ledger.read(name)) for name in names]
        is_sampled = np.any([sample.holds(hashes) for sample in samples], axis=0)
        if len(hashes) == test_set.rows:
            is_known |= is_sampled
        for reach in {sample.reach for sample in samples}:
            # Within a sample's reach, rows are a fair draw. With none there, nothing shows them to be new.
            is_within_reach = hashes <= reach
            if is_within_reach.any():
                shares.append(float(is_sampled[is_within_reach].mean()))
            else:
                shares.append(1)
    shares.append(float(is_known.mean()))
    return max(shares)


def _is_same_test_set(test_set: TestRows, access: TestSetAccess) -> bool:
    """Whether the event showed this test set, going by its fingerprint or by the order of its labels."""
    if access.test_set == test_set.fingerprint:
        return True
    if access.sequence != test_set.sequence:
        return False
    had_ids = IDS in access.samples or QUICK_IDS in access.samples
    both_have_ids = had_ids and IDS in test_set.hashes
    return test_set.is_order_distinctive or not both_have_ids


def _sample_names(accesses: Sequence[TestSetAccess], kind: str, *, only_test: bool) -> set[str]:
    """Name the files in which these events sampled one kind of hash. An event's first file samples its test rows."""
    names: set[str] = set()
    for access in accesses:
        files = access.samples.get(kind, [])
        if only_test:
            files = files[:1]
        names.update(files)
    return names
