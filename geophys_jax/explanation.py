"""What `explain` returns."""

import dataclasses
import html
from typing import TYPE_CHECKING

import numpy as np

from geophys_jax import files
from geophys_jax.backbones.readouts import Readout
from geophys_jax.decision.presets import Preset
from geophys_jax.errors import check_choice
from geophys_jax.results import Comparison, VideoScore

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True)
class Moment:
    """A peak of a video's suspicion.

    Attributes:
      frame: its number in the video, from 0.
      seconds: NaN if there is no frame rate.
      value: the height of the peak.
      step: its place in the curves.
    """

    frame: int
    seconds: float
    value: float
    step: int


@dataclasses.dataclass(frozen=True, eq=False)
class Account:
    """When and where one video goes wrong. T is the length of its curves.

    Attributes:
      result: its score. Its curves include the paper's four whatever the preset.
      moments: the most suspicious first. A video in which nothing moves has none.
      heat: `[T, G, G]`: the size of each token's acceleration.
      box: the left, top, width and height of what the tokens cover, as shares of the picture.
      path: `[T, 2]`: its pooled features, on two principal axes that all the videos share.
      stills: JPEG files by frame number: all the frames, or of a long video those that matter.
    """

    result: VideoScore
    moments: list[Moment]
    heat: np.ndarray = dataclasses.field(repr=False)
    box: tuple[float, float, float, float] = dataclasses.field(repr=False)
    path: np.ndarray = dataclasses.field(repr=False)
    stills: dict[int, bytes] = dataclasses.field(repr=False)

    @property
    def rings(self) -> np.ndarray:
        """`[T, 3]`: the blamed object's x, y and radius, as shares of `box`. NaN for none."""
        curves, blank = self.result.curves, np.full(len(self.path), np.nan)
        return np.stack([curves.get(f"surprise_{k}", blank) for k in ("x", "y", "radius")], axis=1)


@dataclasses.dataclass(frozen=True, eq=False)
class Explanation:
    """Videos explained side by side. As a cell's value in a notebook, it shows its page.

    Attributes:
      videos: one for each that could be scored, in the order given.
      failed: the results of the others.
      comparison: the verdict, if exactly two were scored.
      preset: what they were scored with.
      readout: the layer that the heat maps and paths come from.
    """

    videos: list[Account]
    failed: list[VideoScore]
    comparison: Comparison | None = dataclasses.field(repr=False)
    preset: Preset = dataclasses.field(repr=False)
    readout: Readout = dataclasses.field(repr=False)

    def html(self) -> str:
        """The page, which needs no other file and no network."""
        from geophys_jax.report import explain_page

        return explain_page.render(self)

    def plot(self) -> "Figure":
        """A figure for a paper: the frames around each worst moment, the curves and the paths."""
        from geophys_jax.report import figures

        return figures.of_explanation(self)

    def save(self, path: files.PathLike) -> None:
        """Writes the page to an `.html` file, or the figure to a `.pdf`, `.png` or `.svg`."""
        from geophys_jax.report import figures

        target = files.as_path(path)
        check_choice("suffix", suffix := target.suffix.lower(), (".html", ".pdf", ".png", ".svg"))
        with files.atomic(target) as partial:
            if suffix == ".html":
                partial.write_text(self.html(), encoding="utf-8")
            else:
                figures.save(self.plot(), partial)

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 860px; border: 0"
        page = html.escape(self.html())
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
