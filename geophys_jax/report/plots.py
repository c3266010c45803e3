"""The studies' plots. They use no window, and so work on a server."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from geophys_jax import files
from geophys_jax.studies import eeg, stimuli
from geophys_jax.studies.cda import Course, correlation

Rows = Sequence[Mapping[str, Any]]

_BLUE, _ORANGE, _GREEN, _GREY = "#0072b2", "#d55e00", "#009e73", "#888888"  # Colour-blind safe.


def layers(path: Path, rows: Rows) -> None:
    """A column for each backbone: the curvature gap above its effect size."""
    backbones: dict[str, list[Mapping[str, Any]]] = {}
    for row in rows:
        backbones.setdefault(row["backbone"], []).append(row)
    widths = [max(len(own), 10) for own in backbones.values()]
    figure = Figure((1.5 + 0.24 * max(sum(widths), 22), 5.5), layout="constrained")
    grid = figure.subplots(
        2, len(widths), sharex="col", sharey="row", squeeze=False, width_ratios=widths
    )
    for (top, bottom), (name, own) in zip(grid.T, backbones.items(), strict=True):
        x = np.arange(len(own))
        top.plot(x, _column(own, "gap"), "o-", color=_BLUE, markersize=4)
        top.fill_between(x, _column(own, "gap_low"), _column(own, "gap_high"), alpha=0.2)
        bottom.bar(x, _column(own, "d"), color=_BLUE)
        labels = [row["layer"] for row in own]
        bottom.set_xticks(x, labels, fontsize=8, rotation=30 * (max(map(len, labels)) > 2))
        top.set_title(name)
        bottom.set_xlabel("layer")
        for axes in (top, bottom):
            axes.axhline(0, color=_GREY, linewidth=0.8)
    grid[0, 0].set_ylabel("curvature gap (rad)\nimplausible - plausible")
    grid[1, 0].set_ylabel("effect size (paired d)")
    _save(figure, path)


def probe(path: Path, rows: Rows) -> None:
    """Each method's pair accuracy, with its interval where it has one."""
    figure = Figure((7.5, 1.4 + 0.4 * len(rows)), layout="constrained")
    axes, y = figure.subplots(), np.arange(len(rows))
    colours = [_ORANGE if row["method"] == "probe" else _BLUE for row in rows]
    axes.barh(y, 100 * _column(rows, "accuracy"), 0.6, color=colours)
    low, high = (100 * _column(rows, f"accuracy_{end}") for end in ("low", "high"))
    axes.hlines(y, low, high, "black")
    axes.axvline(50, color=_GREY, linestyle="--")
    axes.set_yticks(y, [f"{row['backbone']} {row['layer']}: {row['method']}" for row in rows])
    axes.set(xlim=(0, 100), xlabel="pair accuracy (%); the probe's is on held-out scenes")
    axes.invert_yaxis()
    _save(figure, path)


def occlusion(path: Path, title: str, curves: eeg.Curves, cda: Mapping[str, Course]) -> None:
    """For each condition the two clips' speed above their difference; beside them, object count."""
    figure = Figure((13, 6), layout="constrained")
    figure.suptitle(title)
    panels = figure.subplot_mosaic([[*eeg.CONDITIONS, "count"], ["create-", "vanish-", "count"]])
    for name, clips in eeg.CONDITIONS.items():
        top, bottom = panels[name], panels[f"{name}-"]
        for clip, label, colour in zip(clips, ("valid", "invalid"), (_BLUE, _ORANGE), strict=True):
            legend = "{}: {} in, {} out".format(label, *clip)
            _band(top, curves.times, curves.values[clip, "speed"], colour, legend)
        _band(bottom, curves.times, curves.difference(name, "speed"), "black", None)
        bottom.axhline(0, color=_GREY, linewidth=0.8)
        for axes in (top, bottom):
            axes.axvspan(stimuli.HIDDEN, stimuli.REAPPEARS, color=_GREY, alpha=0.15, linewidth=0)
        if name in cda:
            _overlay(bottom, cda[name], curves.times, curves.difference(name, "speed"))
        top.set(title=name.title(), ylabel="speed", xlim=(0, curves.times[-1]))
        bottom.set(ylabel="speed, invalid - valid", xlim=(0, curves.times[-1]))
        bottom.set_xlabel("seconds (shaded: hidden)")
        top.legend(loc="upper left", fontsize=8)

    axes, counts = panels["count"], eeg.by_count(curves)
    for valid, style, colour, nudge in ((True, "o-", _BLUE, 0), (False, "s", _ORANGE, 0.06)):
        own = [row for row in counts if row["valid"] == valid]
        x, y, error = (_column(own, key) for key in ("objects_out", "speed", "standard_error"))
        label = "valid" if valid else "invalid"
        axes.errorbar(x + nudge, y, error, fmt=style, color=colour, label=label)
    axes.set_xticks(range(1, stimuli.MOST_OBJECTS + 1))
    axes.set(title="Object count", xlabel="objects that come out", ylabel="speed afterwards")
    axes.legend()
    _save(figure, path)


def _band(axes: Axes, x: np.ndarray, traces: np.ndarray, colour: str, label: str | None) -> None:
    """The mean of `[S, T]` traces, within one standard error."""
    mean, error = traces.mean(0), traces.std(0, ddof=1) / np.sqrt(len(traces))
    axes.plot(x, mean, color=colour, label=label)
    axes.fill_between(x, mean - error, mean + error, color=colour, alpha=0.2, linewidth=0)


def _overlay(axes: Axes, course: Course, times: np.ndarray, differences: np.ndarray) -> None:
    twin = axes.twinx()
    twin.plot(*course, color=_GREEN)
    twin.set_ylabel("your CDA, invalid - valid", color=_GREEN)
    axes.set_title(f"r = {correlation(course, times, differences.mean(0)):.2f}", fontsize=10)
    for either in (axes, twin):  # So that the two zeros meet.
        reach = max(map(abs, either.get_ylim()))
        either.set_ylim(-reach, reach)


def _column(rows: Rows, key: str) -> np.ndarray:
    return np.array([row[key] for row in rows], float)


def _save(figure: Figure, path: Path) -> None:
    with files.atomic(path) as partial:
        figure.savefig(partial, dpi=150)
