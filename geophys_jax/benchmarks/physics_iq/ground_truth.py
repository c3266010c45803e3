"""Finding the filmed takes in a copy of the benchmark."""

import re
from pathlib import Path

from geophys_jax.benchmarks.physics_iq import names
from geophys_jax.benchmarks.physics_iq.frames import Source
from geophys_jax.errors import GeoPhysError
from geophys_jax.video import folders

_ROOTS = ("physics-IQ-benchmark", "physics-IQ-benchmark-verified")
_RATE = re.compile(r"([1-9][0-9]*)FPS")

_Files = dict[tuple[str, str, int], dict[int, Path]]  # By perspective, scene and take; then rate.


class GroundTruth:
    """The takes of each view, at whichever frame rates are there.

    Attributes:
      root: the folder that holds `split-videos`.
      views: by id, the views that have a take 1.
    """

    def __init__(self, data_dir: Path):
        self.root = _find_root(data_dir)
        self.views: dict[str, names.View] = {}
        self._videos: _Files = {}
        self._masks: _Files = {}
        for folder in ("testing-videos", "testing"):
            found = _index(self.root / "split-videos" / folder, self._videos)
            self.views |= {view.id: view for view in found if view.take == 1}
        _index(self.root / "video-masks" / "real", self._masks)
        if not self.views:
            raise GeoPhysError(
                f"{self.root} has no take 1 under split-videos/testing/<F>FPS/. Expected names "
                "like 0001_testing-videos_30FPS_perspective-left_take-1_trimmed-ball-ramp.mp4."
            )

    def check_takes(self, ids: list[str]) -> None:
        """Raises unless these views have a take 2 as well."""
        if lone := [i for i in ids if _key(self.views[i]._replace(take=2)) not in self._videos]:
            raise GeoPhysError(
                f"Physical variance needs take 2, which {self.root} lacks for: {', '.join(lone)}."
            )

    def take(self, view_id: str, take: int, fps: int) -> Source:
        """That take at `fps`, with the benchmark's own masks, or else at its highest rate."""
        key = _key(self.views[view_id]._replace(take=take))
        videos = self._videos[key]
        rate = fps if fps in videos else max(videos)
        return Source(videos[rate], rate, masks=self._masks.get(key, {}).get(fps))


def _key(view: names.View) -> tuple[str, str, int]:
    return view.perspective, view.scene, view.take


def _find_root(data_dir: Path) -> Path:
    if (data_dir / "split-videos").is_dir():
        return data_dir
    found = [data_dir / name for name in _ROOTS if (data_dir / name / "split-videos").is_dir()]
    if not found:
        raise GeoPhysError(f"{data_dir} is not a copy of Physics-IQ: it has no split-videos/.")
    if len(found) > 1:
        raise GeoPhysError(f"Give --data_dir one of {found[0]} and {found[1]}: their takes differ.")
    return found[0]


def _index(folder: Path, files: _Files) -> list[names.View]:
    """Adds the videos under `folder/<F>FPS/` to `files`, and returns their views."""
    found = []
    for path in sorted(folder.glob("*FPS/*")):
        rate, view = _RATE.fullmatch(path.parent.name), names.parse(path.name)
        if rate and view and folders.is_video_file(path):
            files.setdefault(_key(view), {})[int(rate[1])] = path
            found.append(view)
    return found
