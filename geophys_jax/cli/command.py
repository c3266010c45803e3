"""What every command shares: parsing, help, exit status and the output folder.

Commands import JAX only inside their `main`, so that `--help` and a mistyped flag are quick.
"""

import atexit
import contextlib
import gc
import io
import logging
import os
import signal
import sys
import textwrap
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, TextIO

from absl import flags

from geophys_jax import files
from geophys_jax.errors import GeoPhysError

ALL_SCORED, NOTHING_RAN, SOME_FAILED = 0, 1, 2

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


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which a scheduler sends before it takes the machine."""


@contextlib.contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    def stop(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A second one does not wait.
        raise _Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)


def run(
    main: Main,
    define: Callable[[flags.FlagValues], None],
    usage: str | None,
    argv: Sequence[str] | None,
    *,
    resumes: bool = False,
) -> int:
    """Parses `argv` with the flags that `define` adds, and returns `main`'s exit status.

    A command that `resumes` keeps its own progress, with or without the cache.
    """
    values = flags.FlagValues()
    define(values)
    arguments = list(sys.argv[1:] if argv is None else argv)
    if {"-h", "-help", "--help"} & set(arguments):
        print(_help(usage or "", values))
        return 0
    if argv is None:  # The process is ours, and collecting JAX's objects would slow its exit.
        atexit.register(gc.freeze)
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # A bad file's row says it better.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that it cannot spell must not end a run.
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("geophys_jax"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.propagate = False
    log.handlers = [handler]
    try:
        with contextlib.redirect_stdout(_Lenient(sys.stdout)), _sigterm_as_ctrl_c():
            return main(values, values(["geophys", *arguments])[1:])
    except flags.Error as error:
        print(f"error: {error}\nSee --help.", file=sys.stderr)
    except (GeoPhysError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except RuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        print("error: the device ran out of memory. Try a smaller --chunk_size.", file=sys.stderr)
    except KeyboardInterrupt as stop:
        kept = resumes or ("cache" in values and values.cache)
        print("\nStopped." + kept * " Run it again to go on from here.", file=sys.stderr)
        status = 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
        if "distributed" in values and values.distributed:
            os._exit(status)  # JAX's own exit would wait for the other hosts.
        return status
    return NOTHING_RAN


def exit_status(failed: int, total: int) -> int:
    return NOTHING_RAN if failed == total else SOME_FAILED if failed else ALL_SCORED


def define_out(values: flags.FlagValues) -> None:
    text = "Folder for the results. Default: a new one under geophys_results/."
    flags.DEFINE_string("out", None, text, flag_values=values)


def out_folder(values: flags.FlagValues, command: str) -> Path:
    """Checks that the results can be written, before any work is done for them."""
    default = f"geophys_results/{command}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    folder = files.as_path(values.out or default)
    try:
        files.check_writable(folder)
    except OSError as error:
        cause = error.strerror or error
        raise GeoPhysError(f"Cannot write results to {folder}: {cause}.") from error
    return folder


def finish(
    out: Path,
    tables: Mapping[str, Sequence[Mapping[str, Any]]],
    summary: Mapping[str, Any],
    status: int,
) -> int:
    """Writes the tables, by file name, and `summary.json`. Returns `status`."""
    from geophys_jax.report import outputs

    if status == NOTHING_RAN and any(files.exists(out / n) for n in (*tables, outputs.SUMMARY)):
        print(f"\nNothing was scored, so the earlier results in {out} were kept.")
        return status
    outputs.write_results(out, tables, summary)
    print(f"\nWrote {', '.join(tables)} and {outputs.SUMMARY} in {out}")
    return status


def report(out: Path, kind: str, status: int, render: Callable[[], str]) -> None:
    """Adds a page to results that are already written, and that no fault in it may cost."""
    from geophys_jax.report import pages

    if status == NOTHING_RAN:
        return
    try:
        print(f"Wrote {pages.write(out, kind, render)}")
    except Exception as error:
        print(f"warning: the results are whole, but have no report: {error!r}", file=sys.stderr)


def _help(usage: str, values: flags.FlagValues) -> str:
    lines = [usage.strip(), *(["", "Flags:"] if values else [])]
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
