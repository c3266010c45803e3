"""The trajectory of a video whose frames arrive a few at a time."""

import numpy as np

from geophys_jax import threads
from geophys_jax.errors import GeoPhysError, VideoError
from geophys_jax.pipeline.packing import Packer, Track
from geophys_jax.pipeline.trajectories import Pipeline, Trajectory
from geophys_jax.video import clips
from geophys_jax.video.arrays import Frames
from geophys_jax.video.pixels import Pixels, from_frames, with_motion_view
from geophys_jax.video.sampling import MIN_FRAMES, Sampling


class GrowingTrajectory:
    """Encodes each frame once. The whole length is needed first, to fix the time step."""

    def __init__(self, pipeline: Pipeline, sampling: Sampling, total_frames: int):
        if any(encoder.frames_per_step > 1 for encoder in pipeline.encoders):
            raise GeoPhysError("A video model reads whole clips, so it has no running score.")
        self._plan = clips.plan_untimed(total_frames, sampling)
        self._tracks = [Track(encoder) for encoder in pipeline.encoders]
        self._views = with_motion_view([encoder.view for encoder in pipeline.encoders])
        self._seen = 0
        self._packers: list[Packer] = []
        self._error: VideoError | None = None
        self._last: Pixels | None = None
        self._thumbnails: list[np.ndarray] = []

    def extend(self, frames: Frames) -> Trajectory | VideoError:
        """Adds the next frames, and returns the trajectory so far."""
        start, stop = self._seen, self._seen + len(frames)
        if stop > self._plan.total_frames:
            raise GeoPhysError(f"Got {stop} frames of a video of {self._plan.total_frames}.")
        kept = [n - start for n in self._plan.frames if start <= n < stop]
        try:
            if kept and self._error is None:
                self._encode(from_frames(frames, kept, self._views, threads.cores()))
        except VideoError as error:
            self._error = error
        self._seen = stop
        if self._error is not None:
            return self._error
        if len(self._thumbnails) < MIN_FRAMES:
            return VideoError("too_short", f"fewer than {MIN_FRAMES} frames have been kept so far")
        arrays = {}
        try:
            for track in self._tracks:
                track.start_reducing(keep=True)
                arrays.update(track.result())
        except VideoError as error:
            return error
        return Trajectory(clips.with_motion(self._plan, np.stack(self._thumbnails)), arrays)

    def _encode(self, pixels: Pixels) -> None:
        # Chunks the size of the first feed, or most of each would be padding.
        size = max(MIN_FRAMES, len(pixels.thumbnails))
        self._packers = self._packers or [
            Packer(track.encoder, min(size, track.encoder.chunk_size)) for track in self._tracks
        ]
        for track, packer in zip(self._tracks, self._packers, strict=True):
            view = track.encoder.view
            fresh = pixels.fresh[view].copy()
            if self._last is not None:
                fresh[0] = (pixels.views[view][0] != self._last.views[view][-1]).any()
            packer.add(track, pixels.views[view], fresh)
            packer.flush()
        self._last = pixels
        self._thumbnails += list(pixels.thumbnails)
