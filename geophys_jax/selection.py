"""Best-of-N: from the scores of a pool to its ranking."""

import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from geophys_jax.decision import agreement, fusion, pools
from geophys_jax.decision.presets import Preset
from geophys_jax.errors import GeoPhysError
from geophys_jax.results import VideoScore

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True)
class Rules:
    """How a pool is ranked. Weights are relative to our own score, which has 1.

    Attributes:
      guard: whether frozen, blank and barely moving candidates are ranked last.
      agreement: the weight of agreement among the candidates. True is 1.
      better: `higher` or `lower`: which way scores from outside point.
      scores_weight: the weight of those scores.
    """

    guard: bool = True
    agreement: float = 0.0
    better: str | None = None
    scores_weight: float = 1.0

    def __post_init__(self) -> None:
        for name in ("agreement", "scores_weight"):
            if not 0 <= (weight := getattr(self, name)) < math.inf:
                raise GeoPhysError(f"The weight {name} must be 0 or more, not {weight}.")

    def oriented(self, scores: Any, count: int) -> np.ndarray | None:
        """A user's scores for `count` candidates, checked, and turned so that lower is better."""
        if scores is None:
            if self.better is not None:
                raise GeoPhysError("`better` describes your own `scores`, but none were given.")
            return None
        if self.better not in ("higher", "lower"):
            raise GeoPhysError("Say which way your scores point: set better to higher or lower.")
        try:
            values = np.array([math.nan if score is None else float(score) for score in scores])
        except (TypeError, ValueError) as error:
            raise GeoPhysError(f"scores must be a number for each candidate: {error}") from error
        if len(values) != count:
            raise GeoPhysError(f"There are {len(values)} scores for {count} candidates.")
        return -values if self.better == "higher" else values


RULES = tuple(field.name for field in dataclasses.fields(Rules))


@dataclasses.dataclass(frozen=True, eq=False)
class Selection:
    """A ranked pool. The dictionaries go by a candidate's index, and lack those that failed.

    Attributes:
      ranking: the indices of the scored candidates, best first.
      scores: every candidate's result, in the order given.
      held_back: why a candidate was ranked behind those that move: `barely_moving`,
        `garbled`, `frozen` or `blank`.
      fused: what a candidate was ranked by, among those of its kind. Lower is better.
      margins: for those of the pick's kind, the lead in `fused` over the best of the others.
      disagreement: the distance from the others of its kind, if agreement was asked for.
    """

    ranking: list[int]
    scores: list[VideoScore] = dataclasses.field(repr=False)
    held_back: dict[int, str]
    fused: dict[int, float] = dataclasses.field(repr=False)
    margins: dict[int, float] = dataclasses.field(repr=False)
    disagreement: dict[int, float] = dataclasses.field(repr=False)

    @property
    def index(self) -> int:
        """The pick."""
        return self.ranking[0]

    @property
    def margin(self) -> float:
        """The pick's lead over the runner-up. NaN if it had no rival."""
        return self.margins[self.index]

    def plot(self) -> "Figure":
        """The candidates' scores in the order of their ranks, and the pick's curve among theirs."""
        from geophys_jax.report import figures

        return figures.of_selection(self)


def select(
    scores: Sequence[VideoScore],
    preset: Preset,
    rules: Rules,
    outside: np.ndarray | None = None,
    courses: Sequence[np.ndarray] = (),
) -> Selection:
    """Ranks a pool. Ties go to the lower score and then by content, never by name or place.

    Args:
      scores: the N candidates' results, taken at one time step.
      preset: what they were scored with.
      rules: the options.
      outside: `[N]`, from `Rules.oriented`. NaN is ranked last.
      courses: each candidate's `agreement.course`, if `rules` ask for agreement.
    """
    selection = Selection([], list(scores), {}, {}, {}, {})
    for tier, group in _by_tier(scores, rules.guard).items():
        # Each tier is fused on its own, so that decoys cannot shift the others' ranks or scales.
        own = pools.implausibility(np.stack([scores[i].values for i in group]), preset)
        signals, weights = [own], [1.0]
        if rules.agreement:
            signals.append(agreement.disagreement([courses[i] for i in group]))
            weights.append(rules.agreement)
            selection.disagreement.update(zip(group, signals[-1].tolist(), strict=True))
        if outside is not None:
            signals.append(outside[group])
            weights.append(rules.scores_weight)
        fused = fusion.mean_rank(np.stack(signals, 1), np.array(weights)) if signals[1:] else own
        if not selection.ranking:
            selection.margins.update(zip(group, pools.margins(fused).tolist(), strict=True))
        selection.fused.update(zip(group, fused.tolist(), strict=True))
        selection.held_back.update(dict.fromkeys(group if tier else (), tier))
        order = np.lexsort(np.stack([[scores[i].score for i in group], own, fused]))
        selection.ranking.extend(group[place] for place in order)
    return selection


def _by_tier(scores: Sequence[VideoScore], guard: bool) -> dict[str, list[int]]:
    """The indices of the scored candidates in each tier, best tier first, in order of content."""
    infos = {i: score.info for i, score in enumerate(scores) if score.ok and score.info}
    tiers = dict.fromkeys(infos, "")
    if guard and infos:
        motion = np.array([info.motion for info in infos.values()])
        found = pools.tiers(motion, [info.manner for info in infos.values()])
        tiers = dict(zip(infos, found, strict=True))
    groups: dict[str, list[int]] = {}
    for i in sorted(infos, key=lambda i: (pools.TIERS.index(tiers[i]), scores[i].fingerprint)):
        groups.setdefault(tiers[i], []).append(i)
    return groups
