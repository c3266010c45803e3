"""Videos to trajectories. Threads decode ahead while the device encodes."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from geophys_jax import threads
from geophys_jax.backbones import registry
from geophys_jax.backbones.readouts import Readout
from geophys_jax.errors import VideoError
from geophys_jax.pipeline import devices
from geophys_jax.pipeline.cache import Cache
from geophys_jax.pipeline.encoder import Encoder
from geophys_jax.pipeline.packing import Packer, Track
from geophys_jax.video import clips
from geophys_jax.video.pixels import Pixels
from geophys_jax.video.sampling import MIN_FRAMES, Sampling
from geophys_jax.weights import store

_MOST_THREADS = 32
_MOST_WAITING = 64  # Videos held back while a chunk fills.


@dataclasses.dataclass(frozen=True)
class Trajectory:
    """What the encoders leave of a video. `geometry.routes` describes the arrays."""

    info: clips.ClipInfo
    arrays: dict[Readout, np.ndarray]


@dataclasses.dataclass
class _Job:
    """One video under way."""

    error: VideoError | None = None
    info: clips.ClipInfo | None = None
    pixels: Pixels | None = None
    arrays: dict[Readout, np.ndarray] = dataclasses.field(default_factory=dict)
    entries: dict[Readout, Path] = dataclasses.field(default_factory=dict)
    tracks: list[Track] = dataclasses.field(default_factory=list)

    @property
    def is_queued_whole(self) -> bool:
        return not any(track.waiting for track in self.tracks)


class Pipeline:
    """Loaded encoders for a set of readouts, and their cache.

    Attributes:
      encoders: one for each pass that the readouts need.
      backbones: for each backbone, its precision and its weights' source and hash.
    """

    def __init__(
        self,
        readouts: Sequence[Readout],
        *,
        weights_dir: Path,
        cache_dir: Path | None,
        precision: str = "auto",
        chunk_size: int | None = None,
    ):
        """Loads all weights now, so that a lack of any stops the run before it decodes."""
        self.readouts = tuple(sorted(set(readouts)))
        self.encoders: list[Encoder] = []
        self.backbones: dict[str, dict[str, Any]] = {}
        for name, group in itertools.groupby(self.readouts, lambda readout: readout.backbone):
            self._load(registry.get(name), list(group), weights_dir, precision, chunk_size)
        identities = {
            name: (about["sha256"], about["precision"], devices.device().platform)
            for name, about in self.backbones.items()
        }
        self._cache = None if cache_dir is None else Cache(cache_dir, identities)

    def _load(
        self,
        backbone: registry.Backbone,
        readouts: list[Readout],
        weights_dir: Path,
        precision: str,
        chunk_size: int | None,
    ) -> None:
        compute = devices.choose_compute(precision, backbone)
        chunk_size = devices.choose_chunk_size(chunk_size, backbone)
        params: dict[str, Any] = {}
        origin: dict[str, Any] = {"source": "built in", "sha256": None}
        if parts := backbone.parts(readout.layer for readout in readouts):
            params, origin = store.load(backbone.checkpoint, parts, weights_dir)
        self.backbones[backbone.name] = {**origin, "precision": compute.dtype}
        network = backbone.build(params, compute)
        for key in sorted({(readout.prep, readout.noise) for readout in readouts}):
            same = [readout for readout in readouts if (readout.prep, readout.noise) == key]
            self.encoders.append(Encoder(network, same, chunk_size, compute.incremental))

    def run(
        self, videos: Sequence[clips.Video], samplings: Sequence[Sampling]
    ) -> Iterator[Trajectory | VideoError]:
        """Yields, in order, each video's trajectory or the reason that it has none."""
        cores = min(threads.cores(), _MOST_THREADS)
        at_once = max(1, min(len(videos), cores))
        jobs = threads.map_ahead(
            lambda pair: self._read(*pair, workers=cores // at_once),
            zip(videos, samplings, strict=True),
            at_once,
        )
        packers = {encoder: Packer(encoder) for encoder in self.encoders}
        under_way: collections.deque[_Job] = collections.deque()

        def finish_oldest() -> Trajectory | VideoError:
            for track in under_way[0].tracks:
                if track.waiting:
                    packers[track.encoder].flush()
            return self._finish(under_way.popleft())

        lag = devices.results_lag()
        for job in jobs:
            self._start(job, packers)
            under_way.append(job)
            for track in (t for other in under_way for t in other.tracks if not t.waiting):
                track.start_reducing()
            while len(under_way) > _MOST_WAITING or (
                len(under_way) > lag and all(under_way[i].is_queued_whole for i in (0, lag))
            ):
                yield finish_oldest()
        while under_way:
            yield finish_oldest()

    def _read(self, video: clips.Video, sampling: Sampling, workers: int) -> _Job:
        """Takes what the cache has, and decodes if that is not everything."""
        job = _Job()
        try:
            if isinstance(video, Path):
                clips.check_readable(video)
            if self._cache is not None and isinstance(video, Path):
                content = clips.content_hash(video)
                job.entries = {r: self._cache.path(content, sampling, r) for r in self.readouts}
                for readout, path in job.entries.items():
                    if entry := self._cache.read(path):
                        job.info, job.arrays[readout] = entry
            if encoders := self._still_needed(job):
                clip = clips.read_clip(video, sampling, [e.view for e in encoders], workers)
                least = MIN_FRAMES * max(encoder.frames_per_step for encoder in encoders)
                if len(clip.info.frames) < least:
                    raise VideoError("too_short", f"a video model needs at least {least} frames")
                job.info, job.pixels = clip.info, clip.pixels
        except VideoError as error:
            job.error = error.with_traceback(None)
        except OSError as error:
            job.error = VideoError("unreadable", error.strerror or str(error))
        return job

    def _still_needed(self, job: _Job) -> list[Encoder]:
        return [e for e in self.encoders if not all(r in job.arrays for r in e.readouts)]

    def _start(self, job: _Job, packers: dict[Encoder, Packer]) -> None:
        if job.pixels is None:
            return
        for encoder in self._still_needed(job):
            job.tracks.append(Track(encoder))
            view = encoder.view
            packers[encoder].add(job.tracks[-1], job.pixels.views[view], job.pixels.fresh[view])
        job.pixels = None

    def _finish(self, job: _Job) -> Trajectory | VideoError:
        if job.error is not None:
            return job.error
        assert job.info is not None
        for track in job.tracks:
            track.start_reducing()
            try:
                arrays = track.result()
            except VideoError as error:
                return error
            job.arrays.update(arrays)
            if self._cache is not None and job.entries:
                for readout, array in arrays.items():
                    self._cache.write(job.entries[readout], job.info, array)
        return Trajectory(job.info, job.arrays)
