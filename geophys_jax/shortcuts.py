"""One-line calls. Each takes the options of `Scorer`, and the latest scorer stays warm."""

import functools
import inspect
from typing import Any

from geophys_jax.decision import recipes
from geophys_jax.decision.presets import Preset
from geophys_jax.errors import check_choice
from geophys_jax.explanation import Explanation
from geophys_jax.results import Comparison, VideoScore
from geophys_jax.scorer import Scorer
from geophys_jax.selection import RULES, Selection

_CHOICE_OF_PRESET = tuple(inspect.signature(recipes.resolve).parameters)
_SCORER_OPTIONS = tuple(inspect.signature(Scorer).parameters)


def score(videos: Any, **options: Any) -> list[VideoScore]:
    """A result for each video. See `Scorer.score`."""
    return _scorer(options).score(videos)


def compare(first: Any, second: Any, **options: Any) -> Comparison:
    """Which video is implausible, and how sure that is. See `Scorer.compare`."""
    return _scorer(options).compare(first, second)


def best_of(candidates: Any, **options: Any) -> Selection:
    """The pick and the ranking. See `Scorer.best_of`."""
    _check_names(options, "scores", *RULES)
    settings = {name: options.pop(name) for name in _SCORER_OPTIONS if name in options}
    return _scorer(settings).best_of(candidates, **options)


def explain(*videos: Any, **options: Any) -> Explanation:
    """When and where videos go wrong, as a page or a figure. See `Scorer.explain`."""
    return _scorer(options).explain(*videos)


def _check_names(options: dict[str, Any], *also_known: str) -> None:
    for name in options:
        check_choice("option", name, (*also_known, *_SCORER_OPTIONS))


def _scorer(options: dict[str, Any]) -> Scorer:
    _check_names(options)
    # Resolved on every call, so that an edited preset file is noticed.
    preset = recipes.resolve(*(options.pop(name, None) for name in _CHOICE_OF_PRESET))
    return _warm_scorer(preset, **options)


@functools.lru_cache(maxsize=1)
def _warm_scorer(preset: Preset, **options: Any) -> Scorer:
    return Scorer(preset, **options)
