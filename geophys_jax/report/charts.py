"""The geometry of the pages' SVG charts. Importing matplotlib would take longer than a clip."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

WIDTH, HEIGHT = 480, 300
LEFT, RIGHT, TOP, BOTTOM = 56, WIDTH - 18, 12, HEIGHT - 44


class Axis(NamedTuple):
    """A scale from `low` to `high`, drawn from the pixel `start` to `end`."""

    label: str
    low: float
    high: float
    start: float
    end: float
    whole: bool = False

    def at(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(float(self.start + share * (self.end - self.start)), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The pixel and the text of a few round values."""
        rough = (self.high - self.low) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = max(next(k * power for k in (1, 2, 5, 10) if k * power >= rough), self.whole)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [(self.at(n * step), f"{n * step:.6g}") for n in range(first, last + 1)]


@dataclasses.dataclass
class Chart:
    """Marks for the template to draw. A style is a class of the style sheet."""

    title: str
    x: Axis
    y: Axis
    lines: list[dict[str, str]] = dataclasses.field(default_factory=list)
    bars: list[dict[str, float]] = dataclasses.field(default_factory=list)
    size: tuple[int, int] = (WIDTH, HEIGHT)

    def line(self, xs: Sequence[float], ys: Sequence[float], style: str, name: str) -> None:
        points = [f"{self.x.at(x)},{self.y.at(y)}" for x, y in zip(xs, ys, strict=True)]
        self.lines.append({"points": " ".join(dict.fromkeys(points)), "style": style, "name": name})


def span(values: Sequence[float] | np.ndarray, margin: float = 0.0) -> tuple[float, float]:
    """A range that holds the values, and has a width even if they are all one."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    is_flat = high - low <= 1e-6 * abs(high)
    pad = (abs(high) / 10 or 1.0) if is_flat else margin * (high - low)
    return low - pad, high + pad


def across(label: str, low: float, high: float, whole: bool = False) -> Axis:
    return Axis(label, low, high, LEFT, RIGHT, whole)


def up(label: str, low: float, high: float, whole: bool = False) -> Axis:
    return Axis(label, low, high, BOTTOM, TOP, whole)


def histogram(scores: np.ndarray, threshold: float | None) -> Chart:
    limits = span(scores if threshold is None else np.append(scores, threshold), 0.02)
    counts, edges = np.histogram(scores, min(max(math.isqrt(len(scores)), 12), 48), limits)
    x, y = across("score", *limits), up("videos", 0, 1.05 * counts.max(), whole=True)
    chart = Chart("The distribution of the scores", x, y)
    for count, left, right in zip(counts, edges[:-1], edges[1:], strict=True):
        if count:
            height = max(BOTTOM - y.at(count), 1.5)  # A lone outlier is what one looks for.
            width = x.at(right) - x.at(left) - 1
            chart.bars.append(
                {"x": x.at(left), "y": BOTTOM - height, "width": width, "height": height}
            )
    if threshold is not None:
        chart.line([threshold] * 2, [y.low, y.high], "limit", "threshold")
    return chart
