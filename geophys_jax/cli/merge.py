"""Merges the shards of a geophys-score job, or names those that it lacks.

Usage:    geophys-merge DIR
Example:  geophys-merge results

DIR is the job's --out. The last shard to finish merges by itself; this command checks on a job,
and merges parts that were copied together. It needs no weights and no accelerator.
Writes scores.csv, with a row for each video, summary.json and report.html.
Exit status: 0 if all were scored, 2 if some were not, 1 if none was or a shard is lacking.
"""

import heapq
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from geophys_jax import files
from geophys_jax.cli import command
from geophys_jax.errors import GeoPhysError
from geophys_jax.jobs.records import Rows

if TYPE_CHECKING:
    from geophys_jax.jobs.parts import Part


def show(lines: Sequence[bytes]) -> int:
    """Prints the least plausible videos and the first failures. Returns how many failed."""
    from geophys_jax.report import terminal

    rows, most = Rows(lines), terminal.MOST_ROWS
    failed = sum(row["status"] != "ok" for row in rows)
    top = heapq.nlargest(most, (r for r in rows if r["status"] == "ok"), lambda r: r["score"])
    first = itertools.islice((r for r in rows if r["status"] != "ok"), min(most, failed))
    terminal.show(
        [{key: row[key] for key in ("video", "score", "motion")} for row in top],
        total=len(rows) - failed,
    )
    terminal.show(
        [terminal.failure(r["video"], r["status"], r["detail"]) for r in first], total=failed
    )
    print(f"\n{len(rows) - failed} of {len(rows)} scored. A higher score is less plausible.")
    return failed


def finish(out: Path, job: "Part", lines: Sequence[bytes], **more: Any) -> int:
    """Shows and writes the records of a whole job. Returns its exit status."""
    from geophys_jax.report import score_page

    failed, rows = show(lines), Rows(lines)
    summary = {"videos": len(lines), "scored": len(lines) - failed, "failed": failed}
    summary |= more | job.about
    status = command.exit_status(failed, len(lines))
    command.finish(out, {"scores.csv": rows}, summary, status)
    command.report(
        out, "score", status, lambda: score_page.render(rows, summary, job.given, Path(job.folder))
    )
    return status


def merge(out: Path, like: "Part") -> int:
    from geophys_jax.jobs import parts

    return finish(out, like, parts.merge(out, like), shards=like.count)


def _main(_: flags.FlagValues, folders: list[str]) -> int:
    if len(folders) != 1:
        raise GeoPhysError("Give one folder: the --out of the shards. See --help.")
    from geophys_jax.jobs import parts

    out = files.as_path(folders[0])
    return merge(out, parts.newest(out))


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, lambda _: None, __doc__, argv)
