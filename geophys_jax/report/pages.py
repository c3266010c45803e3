"""HTML pages: filling a template, and putting the page among a run's results."""

import base64
import contextlib
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2

import geophys_jax
from geophys_jax import files
from geophys_jax.report import terminal

NAME = "report.html"
FORMAT_VERSION = 1
_MARK = re.compile(rb'<meta name="geophys-report" content="([a-z]+) ')
_HEAD_BYTES = 400


def render(template: str, **context: Any) -> str:
    return _environment().get_template(f"{template}.html").render(kind=template, **context)


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def write(out: Path, kind: str, make: Callable[[], str]) -> Path:
    """Writes `make()` as the report of the command `kind`, and returns where.

    Another command's report moves to `<its kind>.report.html`. A `report.html` that is not ours
    stays, and the new page takes such a name itself.
    """
    target, aside = out / NAME, out / f"{kind}.{NAME}"
    owner = _owner(target)
    for stale in (target, aside):  # First, so that it cannot outlast a failure beside new tables.
        if _owner(stale) == kind:
            with contextlib.suppress(FileNotFoundError):  # Two shards may merge at once.
                files.remove(stale)
    page = make().encode()
    if owner == "":
        target = aside
    elif owner not in (None, kind):
        _put(out / f"{owner}.{NAME}", target.read_bytes())
    _put(target, page)
    return target


def _put(path: Path, data: bytes) -> None:
    with files.atomic(path, durable=False) as partial:
        partial.write_bytes(data)


def _owner(path: Path) -> str | None:
    """The command that wrote a page. Empty if none did, and None if there is no such file."""
    try:
        with path.open("rb") as file:
            mark = _MARK.search(file.read(_HEAD_BYTES))
    except FileNotFoundError:
        return None
    return mark[1].decode() if mark else ""


def _shown(value: Any) -> Any:
    """Names may hold control characters, and bytes that are not UTF-8."""
    return value if hasattr(value, "__html__") else terminal.text(value)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("geophys_jax.report"),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"data_url": data_url, "percent": terminal.percent}
    environment.globals |= {
        "version": geophys_jax.__version__,
        "format_version": FORMAT_VERSION,
        "asset": lambda name: (Path(__file__).with_name("templates") / name).read_text("utf-8"),
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
