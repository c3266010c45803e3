"""Judges a video's physical plausibility from its path through a frozen image encoder.

import geophys_jax as gp

gp.score(["a.mp4", frames])      # higher is less plausible
gp.compare("a.mp4", "b.mp4")
gp.best_of(candidates).index
gp.explain("a.mp4").save("report.html")
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

from geophys_jax.errors import GeoPhysError, VideoError

if TYPE_CHECKING:
    from geophys_jax.geometry.signals import curves, signals
    from geophys_jax.scorer import Scorer
    from geophys_jax.shortcuts import best_of, compare, explain, score

__version__ = "0.1.0"
__all__ = [
    "GeoPhysError",
    "Scorer",
    "VideoError",
    "best_of",
    "compare",
    "curves",
    "explain",
    "score",
    "signals",
]

# JAX would claim three quarters of a GPU, which a generator may be sharing.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# Imported on first use, so that `--help` does not wait for JAX.
_HOMES = {
    "Scorer": "scorer",
    **dict.fromkeys(("score", "compare", "best_of", "explain"), "shortcuts"),
    **dict.fromkeys(("signals", "curves"), "geometry.signals"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
