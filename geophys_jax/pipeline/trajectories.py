"""Videos to trajectories. Workers decode ahead while the device encodes."""

import collections
import concurrent.futures
import contextlib
import dataclasses
import itertools
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from geophys_jax import files, threads
from geophys_jax.backbones import registry
from geophys_jax.backbones.layers import Compute
from geophys_jax.backbones.readouts import Readout
from geophys_jax.errors import VideoError
from geophys_jax.pipeline import devices
from geophys_jax.pipeline.cache import Cache
from geophys_jax.pipeline.calm import CalmPacker
from geophys_jax.pipeline.encoder import Encoder
from geophys_jax.pipeline.incremental import Relay, Stages
from geophys_jax.pipeline.intake import Intake, Job, Piece
from geophys_jax.pipeline.packing import Packer
from geophys_jax.pipeline.shelf import Shelf
from geophys_jax.pipeline.track import Track
from geophys_jax.video import clips, windows, workers
from geophys_jax.video.sampling import Sampling
from geophys_jax.weights import store

Feeder = Packer | CalmPacker | Relay

_MOST_THREADS = 32
_MOST_WAITING = 128  # Steps held back while a chunk fills.
_PATIENCE_SECONDS = 0.25  # For the next file, before those ahead of it are finished without it.


@dataclasses.dataclass(frozen=True)
class Trajectory:
    """What the encoders leave of a video, or of one window of it.

    Attributes:
      info: of the whole.
      arrays: as `geometry.routes` describes them. Empty if there are several `windows`.
    """

    info: clips.ClipInfo
    arrays: dict[Readout, np.ndarray]
    _several: tuple[Sequence[clips.ClipInfo], Shelf] | None = None

    @classmethod
    def of_windows(cls, infos: Sequence[clips.ClipInfo], shelf: Shelf) -> "Trajectory":
        if len(infos) == 1:
            return cls(infos[0], shelf.of_window(0))
        return cls(windows.whole(infos), {}, (infos, shelf))

    def windows(self) -> Iterator["Trajectory"]:
        """Each window's own trajectory, of at most 60 frames. A short video yields itself."""
        if self._several is None:
            yield self
            return
        infos, shelf = self._several
        for number, info in enumerate(infos):
            yield Trajectory(info, shelf.of_window(number))


class _Step(NamedTuple):
    """A window in the encoders, or with no tracks, the end of a video."""

    job: Job
    tracks: list[Track]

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
        cache_limit_gb: float | None = None,
    ):
        """Loads all weights now, so that a lack of any stops the run before it decodes."""
        workers.start_one()
        self.readouts = tuple(sorted(set(readouts)))
        self.encoders: list[Encoder] = []
        self.backbones: dict[str, dict[str, Any]] = {}
        self._computes: dict[str, Compute] = {}
        self._stages: dict[Encoder, Stages] = {}
        for name, group in itertools.groupby(self.readouts, lambda readout: readout.backbone):
            self._load(registry.get(name), list(group), weights_dir, precision, chunk_size)
        identities = {name: self._identity(name) for name in self.backbones}
        self._cache = None if cache_dir is None else Cache(cache_dir, identities, cache_limit_gb)

    def _load(
        self,
        backbone: registry.Backbone,
        readouts: list[Readout],
        weights_dir: Path,
        precision: str,
        chunk_size: int | None,
    ) -> None:
        layers = [readout.layer for readout in readouts]
        compute = self._computes[backbone.name] = devices.choose_compute(
            precision, backbone, layers
        )
        chunk_size = devices.choose_chunk_size(chunk_size, backbone)
        params: dict[str, Any] = {}
        origin: dict[str, Any] = {"source": "built in", "sha256": None}
        if parts := backbone.parts(layers):
            params, origin = store.load(backbone.checkpoint, parts, weights_dir)
        self.backbones[backbone.name] = {**origin, "precision": compute.dtype}
        network = backbone.build(params, compute)
        for key in sorted({(readout.prep, readout.noise) for readout in readouts}):
            same = [readout for readout in readouts if (readout.prep, readout.noise) == key]
            self.encoders.append(encoder := Encoder(network, same, chunk_size))
            if compute.incremental:
                self._stages[encoder] = Stages(encoder)

    def _widens_calm_frames(self, name: str) -> bool:
        compute, is_video_model = self._computes[name], registry.get(name).frames_per_step > 1
        return compute.dtype != "float32" and not compute.incremental and not is_video_model

    def _identity(self, name: str) -> tuple:
        """What decides a backbone's features, besides the readout."""
        about, calm = self.backbones[name], ["calm"] if self._widens_calm_frames(name) else []
        return about["sha256"], about["precision"], devices.device().platform, *calm

    def feeder(self, encoder: Encoder, part_size: int | None = None) -> Feeder:
        """What takes one run's frames to `encoder`. `part_size` is for a clip fed in parts."""
        if encoder in self._stages:
            return Relay(self._stages[encoder])
        size = min(encoder.chunk_size, part_size or encoder.chunk_size)
        if self._widens_calm_frames(encoder.readouts[0].backbone):
            return CalmPacker(encoder, size, open_ended=part_size is not None)
        return Packer(encoder, size)

    def run(
        self, videos: Sequence[clips.Video], samplings: Sequence[Sampling]
    ) -> Iterator[Trajectory | VideoError]:
        """Yields, in order, each video's trajectory or the reason that it has none."""
        feeders = {encoder: self.feeder(encoder) for encoder in self.encoders}
        under_way: collections.deque[_Step] = collections.deque()
        lag = 2 * devices.results_lag()  # A short video is two steps.

        def oldest_is_due() -> bool:
            if not under_way[0].tracks or len(under_way) > _MOST_WAITING:
                return True
            return len(under_way) > lag and all(under_way[i].is_queued_whole for i in (0, lag))

        with contextlib.ExitStack() as stack:
            for feeder in feeders.values():
                stack.callback(feeder.close)
            pieces = stack.enter_context(contextlib.closing(self._pieces(videos, samplings)))
            for piece in itertools.chain(pieces, [None]):
                if piece is not None:
                    under_way.append(_start(piece, feeders))
                for track in (t for step in under_way for t in step.tracks if not t.waiting):
                    track.start_reducing()
                while under_way and (piece is None or oldest_is_due()):
                    if (step := under_way.popleft()).tracks:
                        _collect(step, feeders)
                    else:
                        yield self._finish(step.job)

    def _pieces(
        self, videos: Sequence[clips.Video], samplings: Sequence[Sampling]
    ) -> Generator[Piece | None, None, None]:
        """The videos' pieces in order, with None before a file that is slow to come."""
        cores = min(threads.cores(), _MOST_THREADS)
        at_once = max(1, min(len(videos), cores))
        intake = Intake(self.encoders, self._cache, cores // at_once)
        pool = concurrent.futures.ThreadPoolExecutor(at_once)
        submitted = (
            (files.is_path(video), pool.submit(intake.read_ahead, video, sampling))
            for video, sampling in zip(videos, samplings, strict=True)
        )
        try:
            for is_file, future in threads.ahead(submitted, at_once):
                if is_file and concurrent.futures.wait([future], _PATIENCE_SECONDS).not_done:
                    yield None
                yield from future.result()
        finally:
            intake.crew.dismiss()
            pool.shutdown(wait=False, cancel_futures=True)

    def _finish(self, job: Job) -> Trajectory | VideoError:
        if self._cache is not None and job.content is not None:
            for readout in (r for e in job.encoders if e not in job.failed for r in e.readouts):
                arrays = job.shelf.of_readout(readout)
                self._cache.write(job.content, job.sampling, readout, job.windows, arrays)
        error = job.error or next(iter(job.failed.values()), None)
        return error or Trajectory.of_windows(job.windows, job.shelf)


def _start(piece: Piece, feeders: dict[Encoder, Feeder]) -> _Step:
    job, pixels = piece
    step = _Step(job, [])
    if pixels is not None:
        for encoder in job.encoders:
            step.tracks.append(Track(encoder))
            feeders[encoder].add(step.tracks[-1], pixels)
    return step


def _collect(step: _Step, feeders: dict[Encoder, Feeder]) -> None:
    """Waits for a window's results, and shelves them."""
    for track in step.tracks:
        if track.waiting:
            feeders[track.encoder].flush()
    for track in step.tracks:
        track.start_reducing()
        try:
            for readout, array in track.result().items():
                step.job.shelf.add(readout, array)
        except VideoError as error:  # The other encoders' results are still worth keeping.
            step.job.failed[track.encoder] = VideoError(error.status, str(error))
