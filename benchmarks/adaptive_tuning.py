"""How often a tuner who uses all that each look discloses gets a model through that is not above its gate.

Of 1,000 test rows, every candidate gets the easy ones right, each row being easy with a chance of 0.6. The label of any
other is a coin's toss, so each candidate's true accuracy is 0.80, which is the gate. docs/sealing.md has the results.
"""

import numpy as np

from holdgate.metrics.rates import Rate

ROWS, EASY, GATE, ALPHA = 1_000, 0.6, 0.8, 0.05


def false_passes(looks, disclose, runs=20_000):
    """The share of runs with a PASS. The tuner tries random guesses, and at its last look lets them vote.

    A guess's vote counts by how far its accuracy was from the usual. Where that is not shown, each has failed, and so
    the vote goes against them all.
    """
    random = np.random.default_rng([looks, disclose == "verdict"])
    needed = next(hits for hits in range(ROWS + 1) if Rate(hits, ROWS).low(ALPHA / looks) >= GATE)
    is_hard = random.random((runs, ROWS), np.float32) >= EASY
    hard = is_hard.sum(axis=1)
    # A guess is +1 where it is right. The tuner's steps do not depend on which label that is.
    votes, passed = random.normal(0, 1e-3, (runs, ROWS)).astype(np.float32), np.zeros(runs, bool)
    for look in range(looks):
        guess = np.sign(votes) if look == looks - 1 else random.integers(2, size=votes.shape, dtype=np.int8) * 2 - 1
        lead = (guess * is_hard).sum(axis=1)
        passed |= ROWS - hard + (hard + lead) / 2 >= needed
        votes += guess * (lead[:, None].astype(np.float32) if disclose == "report" else -1)
    return passed.mean()


if __name__ == "__main__":
    print("| Looks | Full reports | Verdict only |\n|---|---|---|")
    for looks in (1, 10, 50):
        print(f"| {looks} | {100 * false_passes(looks, 'report'):.1f} | {100 * false_passes(looks, 'verdict'):.1f} |")
