"""Results as matplotlib figures, for papers and notebooks. They use no window."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from geophys_jax.errors import VideoError
from geophys_jax.explanation import Account, Explanation
from geophys_jax.report import explain_page, stills, wording
from geophys_jax.results import VideoScore

if TYPE_CHECKING:
    from geophys_jax.selection import Selection

_WIDTH = 7.0  # Inches: two columns of a paper.
_STRIP, _STRIP_GAP = 5, 3  # Frames, and the steps between them.
_MOST_LETTERS = 48
_MOST_BARS = 32
_NAME: dict[str, Any] = {"fontsize": 8, "parse_math": False}  # A `$` in a name is no formula.


class Shown(Figure):
    """A notebook shows it as a cell's value, even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=110)
        return buffer.getvalue()


def save(figure: Figure, path: Path) -> None:
    # Publishers refuse the Type 3 fonts that matplotlib embeds by default.
    with matplotlib.rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, dpi=220)


def of_curves(results: Sequence[VideoScore]) -> Figure:
    """A panel for each curve, and a line for each video."""
    for result in results:
        if not result.ok:
            raise VideoError(result.status, f"{result.video} has no curves: {result.detail}")
    names = [name for name in wording.CURVES if name in results[0].curves]
    figure = Shown((_WIDTH, 0.9 + 1.05 * len(names)), layout="constrained")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    _curves(list(panels), names, results)
    _legend(
        panels[0], [f"{n}: {r.score:.3g}" for n, r in zip(_names(results), results, strict=True)]
    )
    return figure


def of_selection(selection: "Selection") -> Figure:
    ranked = selection.ranking[:_MOST_BARS]
    results = [selection.scores[i] for i in ranked]
    figure = Shown((_WIDTH + 1, max(2.6, 1 + 0.2 * len(ranked))), layout="constrained")
    bars, curves = figure.subplots(1, 2)
    colours = [wording.COLOURS[0]] + ["#bbbbbb"] * (len(ranked) - 1)
    bars.barh(range(len(ranked)), [result.score for result in results], color=colours)
    held = (f" ({selection.held_back[i]})" if i in selection.held_back else "" for i in ranked)
    labels = [name + note for name, note in zip(_names(results), held, strict=True)]
    bars.set_yticks(range(len(ranked)), labels, **_NAME)
    bars.invert_yaxis()
    _tidy(bars, "score (the pick is on top)", "")
    _curves([curves], [results[0].suspicion], results[::-1], colours[::-1])
    return figure


def of_explanation(explanation: Explanation) -> Figure:
    accounts = explanation.videos
    results = [account.result for account in accounts]
    shapes = (stills.decoded(next(iter(account.stills.values()))).shape for account in accounts)
    heights = [0.45 + _WIDTH / _STRIP * min(h / w, 1.4) for h, w, _ in shapes] + [2.5]
    figure = Shown((_WIDTH, sum(heights)), layout="constrained")
    *strips, below = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    hottest, threshold = explain_page.hottest_of(accounts), explanation.preset.threshold
    steps = [_step_to_show(explanation, account) for account in accounts]
    for n, (strip, account, name) in enumerate(zip(strips, accounts, _names(results), strict=True)):
        called = wording.call(account.result.score, threshold)
        title = ", ".join(filter(None, (f"{name}: score {account.result.score:.3g}", called)))
        strip.suptitle(title, x=0.007, ha="left", color=_colour(n), weight="bold", **_NAME)
        row, step = strip.subplots(1, _STRIP), steps[n]
        _overlay(
            _strip(row, account, step, _colour(n)), account, step, hottest, called != "plausible"
        )
    names = [results[0].suspicion, "speed"]
    panels = below.subplot_mosaic([[name, "path"] for name in names], width_ratios=(2, 1))
    panels["speed"].sharex(panels[names[0]])
    _curves([panels[name] for name in names], names, results)
    if (limit := explain_page.frame_threshold(explanation)) is not None:
        panels["surprise"].axhline(limit, color="#888888", linestyle=":", linewidth=0.8)
    for n, account in enumerate(accounts):
        panels["path"].plot(*account.path.T, color=_colour(n), linewidth=0.9)
        panels["path"].plot(*account.path[steps[n]], "o", color=_colour(n), markersize=4)
    panels["path"].set_aspect("equal", "datalim")
    _tidy(panels["path"], "first principal axis", "second principal axis")
    return figure


def _steps_on_show(account: Account) -> list[int]:
    return [step for step, frame in enumerate(account.result.frames) if frame in account.stills]


def _step_to_show(explanation: Explanation, account: Account) -> int:
    """Its worst moment. The better video of a pair shows its rival's, unless it has a fault too."""
    lead, comparison = account, explanation.comparison
    called = wording.call(account.result.score, explanation.preset.threshold)
    if comparison and comparison.implausible is not None and called != "implausible":
        lead = explanation.videos[comparison.implausible]
    steps = _steps_on_show(account)
    if not lead.moments:
        return steps[len(steps) // 2]
    timed, moment = explain_page.is_timed([account.result, lead.result]), lead.moments[0]
    own = account.result.times if timed else np.array(account.result.frames)
    return steps[np.abs(own[steps] - (moment.seconds if timed else moment.frame)).argmin()]


def _strip(panels: Sequence[Axes], account: Account, step: int, colour: str) -> Axes:
    """Draws the frames around `step`, and returns the panel that has its own."""
    kept, steps = account.result.frames, _steps_on_show(account)
    gap = int(np.clip((len(steps) - 1) // _STRIP, 1, _STRIP_GAP))
    spaced = steps[steps.index(step) % gap :: gap]
    first = max(min(spaced.index(step) - _STRIP // 2, len(spaced) - _STRIP), 0)
    for axes in panels:
        axes.set_axis_off()
    for axes, shown in zip(panels, spaced[first:], strict=False):
        picture = stills.decoded(account.stills[kept[shown]])
        axes.imshow(picture, extent=(0, 1, 1, 0))
        axes.set(xlim=(0, 1), ylim=(1, 0), aspect=picture.shape[0] / picture.shape[1])
        style: dict[str, Any] = {"color": colour, "weight": "bold"} if shown == step else {}
        text = wording.when(kept[shown], account.result.times[shown])
        axes.set_title(text, fontsize=7, pad=2, **style)
    return panels[spaced.index(step) - first]


def _overlay(axes: Axes, account: Account, step: int, hottest: float, ring: bool) -> None:
    left, top, width, height = account.box
    glow = explain_page.glow(account.heat[step], hottest)
    colours = matplotlib.colormaps["autumn"](glow**2, alpha=0.8 * glow**1.5)
    extent = left, left + width, top + height, top
    axes.imshow(colours, extent=extent, interpolation="bilinear", aspect=axes.get_aspect())
    x, y, radius = account.rings[step]
    if ring and np.isfinite(radius):
        sides = 2 * (max(radius, 0.04) + 0.02) * np.array([width, height])
        centre = left + x * width, top + y * height
        axes.add_patch(Ellipse(centre, *sides, fill=False, color="white", linewidth=1))


def _curves(
    panels: Sequence[Axes],
    names: Sequence[str],
    results: Sequence[VideoScore],
    colours: Sequence[str] = (),
) -> None:
    timed = explain_page.is_timed(results)
    for axes, name in zip(panels, names, strict=True):
        for n, result in enumerate(results):
            x, colour = (
                result.times if timed else result.frames,
                colours[n] if colours else _colour(n),
            )
            axes.plot(x, result.curves[name], color=colour, linewidth=1.1)
        is_last = axes is panels[-1]
        _tidy(axes, ("seconds" if timed else "frame") * is_last, name.replace("_", "\n"))
        axes.tick_params(labelbottom=is_last)


def _legend(axes: Axes, labels: Sequence[str]) -> None:
    # Set afterwards, as matplotlib drops a label that starts with `_`.
    legend = axes.legend(
        axes.lines,
        ["x"] * len(labels),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        frameon=False,
        ncols=2,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **_NAME)


def _tidy(axes: Axes, x: str, y: str) -> None:
    axes.set_xlabel(x, fontsize=8)
    axes.set_ylabel(y, fontsize=8)
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)


def _names(results: Sequence[VideoScore]) -> list[str]:
    names = wording.short_names([result.video for result in results])
    return [n if len(n) <= _MOST_LETTERS else f"...{n[3 - _MOST_LETTERS :]}" for n in names]


def _colour(number: int) -> str:
    return wording.COLOURS[number % len(wording.COLOURS)]
