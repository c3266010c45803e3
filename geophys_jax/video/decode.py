"""Video files through OpenCV, read in order and to the end."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import cv2
import numpy as np

from geophys_jax.errors import VideoError
from geophys_jax.video import container, limits
from geophys_jax.video.sampling import frame_period, without_rounding

# FFmpeg renders text files as videos of a terminal.
_TEXT_CODECS = (b"ansi", b"bint", b"xbin", b"idf\0")
_LONGEST_BELIEVABLE = 10_000_000  # frames


class VideoFile:
    """A file's frames, and the times at which they are shown.

    Attributes:
      times: seconds from the first frame. The header's claim at first, the packets' after
        `scan`, and what was really decoded once `frames` has run to its end.
    """

    def __init__(self, path: Path, threads: int = 1, tick: Callable[[], None] = lambda: None):
        """Reads the header. `tick` is called for each frame that is read, as a sign of life."""
        self._path = path.absolute()  # Or FFmpeg would take "a:b.mp4" for a URL.
        self.threads, self._tick = threads, tick
        if path.stat().st_size == 0:
            raise VideoError("empty", "the file has 0 bytes")
        if container.is_cut_short(path):
            raise VideoError("truncated", "part of the file is missing, by its own structure")
        # Raw mode reads the header without starting a decoder.
        with self._open(cv2.CAP_PROP_FORMAT, -1) as capture:
            self._codec = (int(capture.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little")
            fps, count = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        if self._codec in _TEXT_CODECS:
            raise VideoError("not_a_video", "this is a text file")
        self._period = 1 / fps if fps > 0 else 1 / 25
        self._claimed = int(count) if 0 < count < _LONGEST_BELIEVABLE else 0
        self.times = np.arange(self._claimed) * self._period

    def check_claimed_length(self) -> None:
        """Refuses on the header's word, for a file so large that counting would be slow."""
        limits.check_length(0, self._claimed * self._period)

    def scan(self) -> None:
        """Takes `times` from the stored packets, which costs far less than decoding them."""
        end = (container.edited_seconds(self._path) or np.inf) - 1e-3
        if shown := sorted(time for time in self._stored_times() if 0 <= time < end):
            self._take_times(shown)

    def frames(self, wanted: Collection[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Yields the number and BGR pixels of each wanted frame. Seeking is not exact enough."""
        times: list[float] = []
        with self._open(cv2.CAP_PROP_N_THREADS, self.threads) as capture:
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
            while capture.grab():
                number = len(times)
                self._note_time(capture, times)
                if number in wanted:  # Only these pay for colour conversion.
                    decoded, frame = capture.retrieve()
                    if not decoded:
                        raise VideoError("corrupt", f"frame {number} does not decode")
                    yield number, frame
        if not times:
            codec = self._codec.decode("ascii", "replace").strip("\0")
            raise VideoError(
                "undecodable",
                f"no frame decodes: the file is damaged, or OpenCV lacks its codec ({codec}); "
                "try converting it to H.264",
            )
        self._take_times(times)
        if not 0 < self._claimed <= len(times):
            self._check_nothing_was_lost()

    def _note_time(self, capture: cv2.VideoCapture, times: list[float]) -> None:
        times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        limits.check_length(len(times), 0)
        self._tick()

    def _take_times(self, times: list[float]) -> None:
        self.times = without_rounding(np.array(times) - times[0])
        if np.any(np.diff(self.times) <= 0):  # Bare streams carry no timestamps.
            self.times = np.arange(len(times)) * self._period
        limits.check_length(len(times), self.times[-1])

    def _stored_times(self) -> list[float]:
        stored: list[float] = []
        with self._open(cv2.CAP_PROP_FORMAT, -1) as capture:
            while capture.grab():
                # Nothing before the first key frame can be shown.
                if stored or capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME):
                    self._note_time(capture, stored)
        return stored

    def _check_nothing_was_lost(self) -> None:
        """Compares what decoded with what is stored, since the header may just be wrong."""
        stored = self._stored_times()
        if len(stored) <= len(self.times):
            return
        period = frame_period(self.times) if len(self.times) > 1 else self._period
        expected = (max(stored) - stored[0] or (len(stored) - 1) * period) + period
        expected = min(expected, container.edited_seconds(self._path) or expected)
        if self.times[-1] + period < expected - 1.5 * period:
            raise VideoError("corrupt", f"only {len(self.times)} of {len(stored)} frames decode")

    @contextlib.contextmanager
    def _open(self, *settings: int) -> Iterator[cv2.VideoCapture]:
        # Bytes, because OpenCV crashes on a name that is not valid UTF-8.
        capture = cv2.VideoCapture(bytes(self._path), cv2.CAP_FFMPEG, list(settings))  # type: ignore[call-overload]
        try:
            if not capture.isOpened():
                raise VideoError("not_a_video", "OpenCV finds no video stream in this file")
            sides = map(capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
            limits.check_size(*map(int, sides))
            yield capture
        finally:
            capture.release()
