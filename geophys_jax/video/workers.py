"""Decoding in other processes, so that a file that hangs or crashes the decoder costs one row.

`multiprocessing` would fork JAX's threads or import the user's script again, and executors
cannot stop one task, so the workers are plain child processes. They are kept between calls.
"""

import atexit
import contextlib
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from geophys_jax import threads
from geophys_jax.errors import GeoPhysError, VideoError
from geophys_jax.video import messages

STALL_SECONDS = 60.0  # Without a frame. How long the whole video takes does not matter.
_SLOWEST_READ = 20e6  # Bytes a second. Some checks read a whole file before its first frame.
_START_SECONDS = 600.0  # Imports from a cluster's shared disk can be very slow.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class _Worker:
    def __init__(self) -> None:
        self.connection, theirs = socket.socketpair()
        self.connection.setblocking(True)
        theirs.setblocking(True)
        self.is_ready = False
        # It must find this very package, however the parent did.
        search = os.pathsep.join(map(os.path.abspath, sys.path))
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "geophys_jax.video.worker_main", str(os.getpid())],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": search},
                process_group=0,  # Out of the reach of Ctrl-C.
            )

    def wait_until_ready(self) -> None:
        if not self.is_ready:
            messages.set_patience(self.connection, _START_SECONDS)
            messages.receive(self.connection)
            self.is_ready = True

    def end(self) -> None:
        self.process.kill()
        self.connection.close()
        with contextlib.suppress(subprocess.TimeoutExpired):  # It may be stuck on a dead disk.
            self.process.wait(1)

    def cause_of_death(self) -> str:
        self.process.kill()
        code = self.process.wait()
        return f"{signal.strsignal(-code)}" if code < 0 else f"exit status {code}"


_idle: list[_Worker] = []
os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


def start_one() -> None:
    """Returns at once, so that a worker's imports overlap whatever the caller does next."""
    if not _idle:
        _idle.append(_Worker())


class Crew:
    """The workers that one run has borrowed. Any number of threads may call `stream`."""

    def __init__(self) -> None:
        self._busy: set[_Worker] = set()
        self._dismissed = False

    def dismiss(self) -> None:
        """Stops the work under way, so that no thread is left waiting on it."""
        self._dismissed = True
        for worker in list(self._busy):
            worker.process.kill()

    def stream(self, function: Callable[..., Iterator], *arguments: Any, size: int) -> Iterator:
        """Yields what `function(*arguments, tick)` does in a worker, for a video of `size` bytes.

        A worker may be killed for reasons of its own, such as the host's memory. The first time,
        this yields None and starts again in a new one.
        """
        patience = STALL_SECONDS + size / _SLOWEST_READ
        for is_retry in (False, True):
            worker, is_clean = self._borrow(new=is_retry), False
            try:
                worker.wait_until_ready()
                messages.set_patience(worker.connection, patience)
                messages.send(worker.connection, (function, arguments, patience / 20))
                while (message := messages.receive(worker.connection))[0] in ("alive", "item"):
                    if message[0] == "item":
                        yield message[1]
                is_clean = True
                break
            except BlockingIOError:
                detail = f"the decoder gave no frame for {patience:.0f} s"
                raise VideoError("timed_out", detail) from None
            except (EOFError, ConnectionError):
                cause = worker.cause_of_death()
                if is_retry and not worker.is_ready:
                    raise GeoPhysError(f"A decoding process could not start ({cause}).") from None
                if is_retry:
                    raise VideoError("crashed", f"the decoder died twice ({cause})") from None
            finally:
                self._give_back(worker, is_clean)
            yield None
        if message[0] == "error":
            raise message[1]

    def _borrow(self, *, new: bool) -> _Worker:
        if self._dismissed:
            raise GeoPhysError("The run was stopped.")
        try:
            worker = _Worker() if new else _take_idle() or _Worker()
        except OSError as error:  # Not the video's fault, so not its row.
            raise GeoPhysError(f"A decoding process could not start: {error}") from error
        self._busy.add(worker)
        if self._dismissed:
            worker.process.kill()
        return worker

    def _give_back(self, worker: _Worker, is_clean: bool) -> None:
        self._busy.discard(worker)
        if is_clean and not self._dismissed and len(_idle) < threads.cores():
            _idle.append(worker)
        else:
            worker.end()


def _take_idle() -> _Worker | None:
    try:
        return _idle.pop()
    except IndexError:  # Another thread may take the last one after any check.
        return None
