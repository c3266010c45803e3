"""The host's share of a video: what the cache has of it, and the pixels of the rest."""

import dataclasses
import itertools
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from geophys_jax import files
from geophys_jax.errors import VideoError
from geophys_jax.pipeline.cache import Cache
from geophys_jax.pipeline.encoder import Encoder
from geophys_jax.pipeline.shelf import Shelf
from geophys_jax.video import clips, reading, stored
from geophys_jax.video.pixels import Pixels
from geophys_jax.video.sampling import MIN_FRAMES, Sampling
from geophys_jax.video.windows import ClipInfo
from geophys_jax.video.workers import Crew

_SLOW_TO_HASH = 256e6  # Bytes. A larger video's headers are checked against the limits first.


@dataclasses.dataclass(eq=False)
class Job:
    """One attempt at one video.

    Attributes:
      sampling: how it is sampled.
      content: its hash, if it is to be cached.
      encoders: those whose results the cache lacks.
      shelf: the results so far.
      windows: known once it has been read to its end.
      error: why it could not be read.
      failed: the encoders whose features were not finite.
    """

    sampling: Sampling
    content: str | None = None
    encoders: list[Encoder] = dataclasses.field(default_factory=list)
    shelf: Shelf = dataclasses.field(default_factory=Shelf)
    windows: list[ClipInfo] = dataclasses.field(default_factory=list)
    error: VideoError | None = None
    failed: dict[Encoder, VideoError] = dataclasses.field(default_factory=dict)


# A window to encode, or with no pixels, the end of a video. A job that never ends was given up.
Piece = tuple[Job, Pixels | None]


@dataclasses.dataclass(frozen=True)
class Intake:
    """Reads the videos of one run, each with `cores` threads."""

    encoders: Sequence[Encoder]
    cache: Cache | None
    cores: int
    crew: Crew = dataclasses.field(default_factory=Crew)

    def read_ahead(self, video: clips.Video, sampling: Sampling) -> Iterator[Piece]:
        """Reads a short video now. The rest of a long one is read as its pieces are taken."""
        rest = self._pieces(video, sampling)
        first = list(itertools.islice(rest, reading.READ_AHEAD + 1))
        return itertools.chain([piece for piece in first if piece[0] is first[-1][0]], rest)

    def _pieces(self, video: clips.Video, sampling: Sampling) -> Iterator[Piece]:
        try:
            if files.is_path(video):
                with stored.local(video) as path:
                    job = yield from self._unchanged(path, sampling)
            else:
                job = yield from self._attempt(video, sampling, None, 0)
        except VideoError as error:
            job = Job(sampling, error=VideoError(error.status, str(error)))  # Without its frames.
        except OSError as error:
            job = Job(sampling, error=VideoError("unreadable", error.strerror or str(error)))
        yield job, None

    def _unchanged(self, path: Path, sampling: Sampling) -> Generator[Piece, None, Job]:
        """Starts again if the video changes, or its features would be kept under another's hash."""
        for _ in range(2):
            before = stored.stamp(path)
            try:
                content = self._hash(path, sampling, before.size)
                job = yield from self._attempt(path, sampling, content, before.size)
            except (VideoError, OSError):
                if stored.stamp(path) == before:
                    raise
            else:
                if stored.stamp(path) == before:
                    return job
        raise VideoError("changed", "it keeps changing; is it still being written?")

    def _hash(self, path: Path, sampling: Sampling, size: int) -> str | None:
        if size > _SLOW_TO_HASH:
            list(self.crew.stream(reading.check_limits, path, sampling, size=size))
        return stored.content_hash(path) if self.cache else None

    def _attempt(
        self, video: clips.Video, sampling: Sampling, content: str | None, size: int
    ) -> Generator[Piece, None, Job]:
        job = self._from_cache(sampling, content)
        if not (encoders := job.encoders):
            return job
        views = [encoder.view for encoder in encoders]
        least = MIN_FRAMES * max(encoder.frames_per_step for encoder in encoders)
        for event in clips.read(video, sampling, views, self.cores, self.crew, size):
            if event is None:
                job = self._from_cache(sampling, content, encoders)
            elif isinstance(event, list):
                job.windows = event
            elif len(event.thumbnails) < least:
                raise VideoError("too_short", f"a video model needs at least {least} frames")
            else:
                yield job, event
        return job

    def _from_cache(
        self, sampling: Sampling, content: str | None, skipped: Sequence[Encoder] = ()
    ) -> Job:
        job = Job(sampling, content)
        for encoder in self.encoders:
            if encoder in skipped or not self._find(job, encoder):
                job.encoders.append(encoder)
                for readout in encoder.readouts:
                    job.shelf.remove(readout)
        return job

    def _find(self, job: Job, encoder: Encoder) -> bool:
        """Shelves `encoder`'s results, and says whether the cache had them all."""
        if self.cache is None or job.content is None:
            return False
        for readout in encoder.readouts:
            if not (found := self.cache.read(job.content, job.sampling, readout, job.shelf)):
                return False
            job.windows = found
        return True
