"""The program of a decoding process: `python -m geophys_jax.video.worker_main PARENT_PID`.

Standard input is a socket. A request is a generator function, its arguments and how often to
show life. The answer is any number of `alive` and `item`, and then `done` or `error`.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

_WATCH_SECONDS = 0.25


def _die_with(parent: int) -> None:
    """A decoder that hangs would never see its socket close."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os._exit(1)


def _answer(
    send: Callable[[Any], None], function: Callable[..., Iterator], arguments: tuple, pulse: float
) -> None:
    from geophys_jax.errors import VideoError

    last = time.monotonic()

    def tick() -> None:
        nonlocal last
        if time.monotonic() - last > pulse:
            send(("alive", None))
            last = time.monotonic()

    try:
        for item in function(*arguments, tick):
            send(("item", item))
        send(("done", None))
    except (VideoError, OSError) as error:
        send(("error", error))
    except Exception as error:  # OpenCV's and Pillow's own, or a lack of memory.
        send(("error", VideoError("crashed", f"the decoder failed: {error!r}")))


def main() -> None:
    # A scheduler signals every process of a job. That is no fault of the video in hand.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_die_with, args=(int(sys.argv[1]),), daemon=True).start()

    import cv2
    from PIL import Image

    from geophys_jax.video import messages, reading  # noqa: F401

    cv2.setNumThreads(1)
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # `limits` is stricter.
    connection = socket.socket(fileno=sys.stdin.fileno())
    with contextlib.suppress(EOFError, OSError):  # The parent has gone.
        messages.send(connection, ("ready", None))
        while True:
            _answer(lambda m: messages.send(connection, m), *messages.receive(connection))
    os._exit(0)


if __name__ == "__main__":
    main()
