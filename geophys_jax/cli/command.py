"""What every command shares: parsing, help, exit status and the output folder.

Commands import JAX only inside their `main`, so that `--help` and a mistyped flag are quick.
"""

import contextlib
import io
import logging
import os
import sys
import textwrap
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

from absl import flags

from geophys_jax import files
from geophys_jax.errors import GeoPhysError

ALL_SCORED, NOTHING_RAN, SOME_FAILED = 0, 1, 2
_INTERRUPTED = 130

Main = Callable[[flags.FlagValues, list[str]], int]


class _Lenient(io.StringIO):
    """Standard output whose reader, such as `head`, may leave before the results are written."""

    def __init__(self, stream: TextIO):
        super().__init__()
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)


def run(
    main: Main,
    define: Callable[[flags.FlagValues], None],
    usage: str | None,
    argv: Sequence[str] | None,
) -> int:
    """Parses `argv` with the flags that `define` adds, and returns `main`'s exit status."""
    values = flags.FlagValues()
    define(values)
    arguments = list(sys.argv[1:] if argv is None else argv)
    if {"-h", "-help", "--help"} & set(arguments):
        print(_help(usage or "", values))
        return 0
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # A bad file's row says it better.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that it cannot spell must not end a run.
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("geophys_jax"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = [handler]
    try:
        with contextlib.redirect_stdout(_Lenient(sys.stdout)):
            return main(values, values(["geophys", *arguments])[1:])
    except flags.Error as error:
        print(f"error: {error}\nSee --help.", file=sys.stderr)
    except (GeoPhysError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except RuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        print("error: the device ran out of memory. Try a smaller --chunk_size.", file=sys.stderr)
    except KeyboardInterrupt:
        cached = "cache" in values and values.cache
        print("\nStopped." + cached * " Run it again to go on from the cache.", file=sys.stderr)
        return _INTERRUPTED
    return NOTHING_RAN


def exit_status(failed: int, total: int) -> int:
    return NOTHING_RAN if failed == total else SOME_FAILED if failed else ALL_SCORED


def define_out(values: flags.FlagValues) -> None:
    text = "Folder for the results. Default: a new one under geophys_results/."
    flags.DEFINE_string("out", None, text, flag_values=values)


def out_folder(values: flags.FlagValues, command: str) -> Path:
    """Checks that the results can be written, before any work is done for them."""
    default = f"geophys_results/{command}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    folder = Path(values.out or default).expanduser()
    try:
        files.check_writable(folder)
    except OSError as error:
        raise GeoPhysError(f"Cannot write results to {folder}: {error.strerror}.") from error
    return folder


def _help(usage: str, values: flags.FlagValues) -> str:
    lines = [usage.strip(), "", "Flags:"]
    for name in values:
        flag = values[name]
        shown = f"--[no]{name}" if flag.boolean else f"--{name}"
        default = "" if flag.default is None else f" Default: {flag.default_as_str}."
        lines.append(
            textwrap.fill(
                f"{flag.help}{default}",
                100,
                initial_indent=f"  {shown:<18} ",
                subsequent_indent=" " * 21,
                break_on_hyphens=False,
            )
        )
    return "\n".join(lines)
