"""A test set is its rows: whether enough of them are new to earn a budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from holdgate.ledger.accounts import Account, History
from holdgate.ledger.branch import Snapshot, stored_name
from holdgate.ledger.events import Sighting
from holdgate.rows.hashing import Hashes
from holdgate.rows.samples import Sample


@dataclass(frozen=True)
class TestSet:
    """`hashes` has one for each row under "ids" and "content", where known. `around` samples all splits."""

    fingerprint: str
    sequence: str
    rows: int
    hashes: Mapping[str, Hashes]
    around: Mapping[str, Sample] = field(default_factory=dict)

    @property
    def files(self) -> dict[str, bytes]:
        return {name: content for files in self._samples.values() for name, content in files.items()}

    def sighting(self, account: Account) -> dict[str, object]:
        """The fields of an event that shows this test set."""
        samples = {kind: list(files) for kind, files in self._samples.items()}
        known_by = {"test_set": self.fingerprint, "rows": self.rows, "sequence": self.sequence, "samples": samples}
        return known_by | {"account": account.fingerprint, "budget": account.budget}

    @cached_property
    def _samples(self) -> dict[str, dict[str, bytes]]:
        """The test rows have a sample of their own, since a huge training set would crowd them out."""
        files = {}
        for kind, hashes in self.hashes.items():
            samples = [Sample.of(hashes), *([self.around[kind]] if kind in self.around else [])]
            files[kind] = {stored_name(content, "rows"): content for content in map(Sample.to_bytes, samples)}
        return files


@dataclass(frozen=True)
class Standing:
    """The budget that a look would draw on, and the share of the rows that earlier looks knew."""

    account: Account
    known: float


def standing(ledger: Snapshot, history: History, test_set: TestSet, budget: int) -> Standing:
    if account := history.account_of(test_set.fingerprint):
        return Standing(account, 1)
    earlier = history.of_kind(Sighting)
    known = known_share(ledger, test_set, earlier)
    if known <= 0.5:
        return Standing(Account(test_set.fingerprint, budget, 0), known)
    # The test set that it is most like; if it was cut from training rows, the latest that knew them.
    closest = max(
        reversed(earlier),
        key=lambda one: (
            known_share(ledger, test_set, [one], only_test=True) > 0.5,
            known_share(ledger, test_set, [one]),
        ),
    )
    return Standing(history.accounts[closest.account], known)


def known_share(ledger: Snapshot, test_set: TestSet, earlier: Sequence[Sighting], *, only_test: bool = False) -> float:
    for sighting in earlier:
        without_ids = "ids" not in sighting.samples or "ids" not in test_set.hashes
        if sighting.test_set == test_set.fingerprint or (without_ids and sighting.sequence == test_set.sequence):
            return 1
    shares, found = [0.0], np.zeros(test_set.rows, dtype=bool)
    for kind, hashes in test_set.hashes.items():
        names = {name for one in earlier for name in one.samples.get(kind, [])[: 1 if only_test else None]}
        samples = [Sample.from_bytes(ledger.read(name)) for name in names]
        held = np.any([np.zeros(test_set.rows, dtype=bool), *(sample.holds(hashes) for sample in samples)], axis=0)
        found |= held
        for reach in {sample.reach for sample in samples}:
            # Within a sample's reach, rows are a fair draw. With none there, nothing shows them to be new.
            within = hashes <= reach
            shares.append(float(held[within].mean()) if within.any() else 1)
    return max(*shares, float(found.mean()))
