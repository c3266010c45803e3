"""Best-of-N: from a pool's scores to its ranking."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from geophys_jax.decision import pools
from geophys_jax.decision.presets import Preset
from geophys_jax.results import VideoScore


@dataclasses.dataclass(frozen=True, eq=False)
class Selection:
    """A ranked pool.

    Attributes:
      ranking: the indices of the scored candidates, best first. Failed ones are left out.
      scores: every candidate's result, in the order given.
      fused: by index, the value that a candidate was ranked by.
      static: the indices of those put last because they hardly move.
    """

    ranking: list[int]
    scores: list[VideoScore]
    fused: dict[int, float]
    static: frozenset[int]

    @property
    def index(self) -> int:
        """The pick."""
        return self.ranking[0]


def select(scores: Sequence[VideoScore], preset: Preset) -> Selection:
    scored = [i for i, score in enumerate(scores) if score.ok]
    if not scored:
        return Selection([], list(scores), {}, frozenset())
    order = pools.rank(
        np.stack([scores[i].values for i in scored]),
        np.array([scores[i].motion for i in scored]),
        [scores[i].fingerprint for i in scored],
        preset,
    )
    return Selection(
        [scored[place] for place in order.best_first],
        list(scores),
        dict(zip(scored, order.fused.tolist(), strict=True)),
        frozenset(i for i, static in zip(scored, order.static, strict=True) if static),
    )
