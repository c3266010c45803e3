"""The trajectory of a video whose frames arrive a few at a time."""

import numpy as np

from geophys_jax import threads
from geophys_jax.errors import GeoPhysError, VideoError
from geophys_jax.pipeline.shelf import Shelf
from geophys_jax.pipeline.track import Track
from geophys_jax.pipeline.trajectories import Feeder, Pipeline, Trajectory
from geophys_jax.video import windows
from geophys_jax.video.array_pixels import from_frames
from geophys_jax.video.arrays import Frames
from geophys_jax.video.pixels import Pixels, with_motion_view
from geophys_jax.video.sampling import MIN_FRAMES, Sampling


class GrowingTrajectory:
    """Encodes frames as they come. The whole length is needed first, to fix the time step."""

    def __init__(self, pipeline: Pipeline, sampling: Sampling, total_frames: int):
        if any(encoder.frames_per_step > 1 for encoder in pipeline.encoders):
            raise GeoPhysError("A video model reads whole clips, so it has no running score.")
        self._windows = [_Window(pipeline, w) for w in windows.plan_untimed(total_frames, sampling)]
        self._total, self._seen = total_frames, 0
        self._error: VideoError | None = None
        self._is_feeding = False

    def extend(self, frames: Frames) -> Trajectory | VideoError:
        """Adds the next frames, and returns the trajectory so far."""
        start, stop = self._seen, self._seen + len(frames)
        if stop > self._total:
            raise GeoPhysError(f"Got {stop} frames of a video of {self._total}.")
        if self._is_feeding:  # Some of the frames of that feed may have gone in.
            raise GeoPhysError("An earlier feed did not finish. Start a new running score.")
        self._is_feeding = True
        try:
            for window in self._windows if self._error is None else ():
                window.extend(frames, start)
        except VideoError as error:
            self._error = error
        self._seen, self._is_feeding = stop, False
        if self._error is not None:
            return self._error
        # A window counts once it reaches past the one before.
        begun = [window.so_far for window in self._windows if window.so_far]
        begun[1:] = [later for later in begun[1:] if len(later.info.frames) > windows.OVERLAP]
        if not begun:
            return VideoError("too_short", f"fewer than {MIN_FRAMES} frames have been kept so far")
        shelf = Shelf()
        for trajectory in begun:
            for readout, array in trajectory.arrays.items():
                shelf.add(readout, array)
        return Trajectory.of_windows([trajectory.info for trajectory in begun], shelf)


class _Window:
    """One window, which encodes each of its frames once."""

    def __init__(self, pipeline: Pipeline, plan: windows.ClipInfo):
        self.so_far: Trajectory | None = None
        self._pipeline, self._plan = pipeline, plan
        self._tracks = [Track(encoder) for encoder in pipeline.encoders]
        self._views = with_motion_view([encoder.view for encoder in pipeline.encoders])
        self._feeders: list[Feeder] = []
        self._last: Pixels | None = None
        self._thumbnails: list[np.ndarray] = []

    def extend(self, frames: Frames, start: int) -> None:
        """Takes its share of `frames`, the first of which is number `start`."""
        kept = [n - start for n in self._plan.frames if start <= n < start + len(frames)]
        if not kept:
            return
        self._encode(from_frames(frames, kept, self._views, threads.cores()))
        if len(self._thumbnails) >= MIN_FRAMES:
            arrays = {}
            for track in self._tracks:
                track.start_reducing(keep=True)
                arrays.update(track.result())
            self.so_far = Trajectory(self._plan.with_motion(np.stack(self._thumbnails)), arrays)
        if len(self._thumbnails) == len(self._plan.frames):  # Frees its features and pixels.
            for feeder in self._feeders:
                feeder.close()
            self._tracks, self._feeders, self._last, self._thumbnails = [], [], None, []

    def _encode(self, pixels: Pixels) -> None:
        # Chunks the size of the first feed, or most of each would be padding.
        size = max(MIN_FRAMES, len(pixels.thumbnails))
        self._feeders = self._feeders or [
            self._pipeline.feeder(track.encoder, size) for track in self._tracks
        ]
        for track, feeder in zip(self._tracks, self._feeders, strict=True):
            view = track.encoder.view
            fresh = pixels.fresh[view].copy()
            if self._last is not None:
                fresh[0] = (pixels.views[view][0] != self._last.views[view][-1]).any()
            feeder.add(track, pixels._replace(fresh={view: fresh}))
            feeder.flush()
        self._last = pixels
        self._thumbnails += list(pixels.thumbnails)
