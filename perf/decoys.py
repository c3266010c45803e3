"""Counts what best-of-N picks from drawn pools, with and without the guard.

    python -m perf.decoys

Each pool has a thrown ball, the same throw with a teleport, and the decoys of `tests.scenes`.
"""

import collections

import geophys_jax as gp
from tests import scenes

SEEDS = range(100, 106)


def main() -> None:
    scorer = gp.Scorer(cache=False)
    picks = {guard: collections.Counter() for guard in (True, False)}
    for seed in SEEDS:
        pool = {"plausible": scenes.ball(seed=seed), "teleport": scenes.teleporting(seed)}
        pool |= scenes.decoys(seed)
        for guard, counts in picks.items():
            counts[list(pool)[scorer.best_of(pool.values(), guard=guard).index]] += 1
    for guard, counts in picks.items():
        print(f"guard={guard}: {dict(counts)}")


if __name__ == "__main__":
    main()
