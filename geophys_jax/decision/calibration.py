"""Labelled pairs to a preset. Every choice is made in `calibrate`, from the pairs it is given."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold

from geophys_jax.decision import logistic, pairs
from geophys_jax.decision.presets import Member, Preset
from geophys_jax.errors import GeoPhysError

FOLDS = 10
_INNER_FOLDS = 5
_STRENGTHS = (1.0, 0.1, 0.01, 0.001)
_USUAL_STRENGTH = 0.1  # Where one scene leaves nothing to choose it on.


class Examples(NamedTuple):
    """N labelled pairs, with the values of M candidate members."""

    plausible: np.ndarray  # [N, M]
    implausible: np.ndarray  # [N, M]
    scenes: np.ndarray  # [N]

    @property
    def differences(self) -> np.ndarray:
        return np.nan_to_num(self.implausible - self.plausible)

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(*(array[rows] for array in self))


class Calibration(NamedTuple):
    preset: Preset
    chosen: list[int]  # Which candidates its members are.

    def scores(self, values: np.ndarray) -> np.ndarray:
        """`[N]`, from all the candidates' values, `[N, M]`."""
        return np.array([self.preset.score(row) for row in values[:, self.chosen]])


class HeldOut(NamedTuple):
    """For each of N pairs, what a calibration without its scene made of it."""

    lean: np.ndarray  # [N]: positive is right.
    scores: np.ndarray  # [N, 2]: above that calibration's threshold, in its standard deviations.
    fold: np.ndarray  # [N]
    presets: list[Preset]  # One for each fold.


def folds(scenes: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """Masks of the pairs to hold out: whole scenes, in at most `most` folds of similar size."""
    for _, rows in GroupKFold(min(most, len(set(scenes)))).split(scenes, groups=scenes):
        yield np.isin(np.arange(len(scenes)), rows)


def calibrate(examples: Examples, candidates: Preset, method: str) -> Calibration:
    """Chooses among the members of `candidates` by one of `METHODS`, and sets the threshold."""
    fitted = METHODS[method](examples, candidates)
    threshold = best_threshold(*_single_scores(fitted, examples))
    return fitted._replace(preset=dataclasses.replace(fitted.preset, threshold=threshold))


def cross_validate(examples: Examples, candidates: Preset, method: str) -> HeldOut:
    """Repeats the whole of `calibrate` without each fold, and judges that fold with the result."""
    count = len(examples.scenes)
    result = HeldOut(np.zeros(count), np.zeros((count, 2)), np.zeros(count, int), [])
    for number, held in enumerate(folds(examples.scenes, FOLDS)):
        known, new = examples.take(~held), examples.take(held)
        preset, chosen = fitted = calibrate(known, candidates, method)
        verdicts = pairs.decide(new.plausible[:, chosen], new.implausible[:, chosen], preset)
        scores = np.stack([fitted.scores(new.plausible), fitted.scores(new.implausible)], axis=1)
        # On a common footing, so that one AUC can be taken over all folds.
        spread = np.concatenate(_single_scores(fitted, known)).std() or 1
        result.lean[held], result.fold[held] = verdicts.lean, number
        result.scores[held] = (scores - preset.threshold) / spread
        result.presets.append(preset)
    return result


def best_threshold(plausible: np.ndarray, implausible: np.ndarray) -> float:
    """The cut, halfway between two scores, with the best mean of the two classes' accuracies."""
    levels = np.unique(np.concatenate([plausible, implausible]))
    cuts = np.append((levels[:-1] + levels[1:]) / 2, levels[-1])
    passed, missed = (np.sort(s).searchsorted(cuts, "right") for s in (plausible, implausible))
    gain = passed * len(implausible) - missed * len(plausible)
    best = cuts[gain == gain.max()]
    return float(best[len(best) // 2])


def _single_scores(fitted: Calibration, examples: Examples) -> list[np.ndarray]:
    """Each class's scores, with a video that several pairs share counted once."""
    return [fitted.scores(np.unique(values, axis=0)) for values in examples[:2]]


def _scales(differences: np.ndarray) -> np.ndarray:
    """Root mean squares: the mean difference is the label, so it is never taken out."""
    return np.sqrt(np.mean(differences**2, axis=0))


def _scaled(examples: Examples, members: Sequence[Member], chosen: list[int]) -> tuple[Member, ...]:
    scales = _scales(examples.differences)
    return tuple(
        dataclasses.replace(members[i], scale=float(scales[i]) or 1.0, weight=None) for i in chosen
    )


def _keep(examples: Examples, candidates: Preset) -> Calibration:
    """The members and rules as they are. Weights only make sense with their own scales."""
    chosen = list(range(len(candidates.members)))
    if candidates.weights is not None:
        return Calibration(candidates, chosen)
    members = _scaled(examples, candidates.members, chosen)
    return Calibration(dataclasses.replace(candidates, members=members), chosen)


def _paper(examples: Examples, candidates: Preset) -> Calibration:
    """For each backbone, the layer with the largest curvature gap, and the best signal there."""
    members, differences = candidates.members, examples.differences
    gap, accuracy = differences.mean(0), np.sign(differences).mean(0)
    effect = gap / np.where(gap != 0, _scales(differences), 1)
    chosen = []
    for backbone in dict.fromkeys(member.backbone for member in members):
        own = [i for i, member in enumerate(members) if member.backbone == backbone]
        curvatures = [i for i in own if members[i].measurement.signal == "curvature"]
        layer = members[max(curvatures, key=lambda i: gap[i])].layer
        signals = [i for i in own if members[i].layer == layer]
        chosen.append(max(signals, key=lambda i: (accuracy[i], effect[i])))
    rules = ("majority", "sumz_scale") if len(chosen) > 1 else ("score", "score")
    scaled = _scaled(examples, members, chosen)
    return Calibration(Preset(candidates.name, scaled, *rules, candidates.sampling), chosen)


def _fit(examples: Examples, candidates: Preset) -> Calibration:
    """A weight for each candidate. With no intercept, swapping a pair flips its verdict."""
    if np.isnan(examples[:2]).any():
        raise GeoPhysError("A fit needs every measurement of every video, and some are missing.")
    differences = examples.differences
    weights = _weights(differences, _best_strength(examples))
    weights /= _scales(differences @ weights) or 1  # A typical pair's scores then differ by 1.
    chosen = list(range(len(weights)))
    members = tuple(
        dataclasses.replace(member, weight=float(weight * (member.scale or 1)))
        for member, weight in zip(
            _scaled(examples, candidates.members, chosen), weights, strict=True
        )
    )
    return Calibration(Preset(candidates.name, members, sampling=candidates.sampling), chosen)


def _weights(differences: np.ndarray, strength: float) -> np.ndarray:
    """`[M]`, for differences in their own units."""
    scales = _scales(differences)
    scales[scales == 0] = 1
    ones = np.ones(len(differences))
    return logistic.fit(differences / scales, ones, ones, strength) / scales


def _best_strength(examples: Examples) -> float:
    """By the log loss in a cross-validation of its own, within the pairs that the fit may see."""
    if len(set(examples.scenes)) < 2:
        return _USUAL_STRENGTH
    differences, inner = examples.differences, list(folds(examples.scenes, _INNER_FOLDS))

    def loss(strength: float) -> float:
        logits = [differences[held] @ _weights(differences[~held], strength) for held in inner]
        return np.logaddexp(0, -np.concatenate(logits)).sum()

    return min(_STRENGTHS, key=loss)


METHODS: dict[str, Callable[[Examples, Preset], Calibration]] = {
    "paper": _paper,
    "fit": _fit,
    "keep": _keep,
}
