"""Shows when and where videos go wrong.

Usage:    geophys-explain VIDEO... [flags]
Example:  geophys-explain real.mp4 generated.mp4 --out=why

A VIDEO is a file, a folder of numbered frames, or a folder to search for both: up to 16 in all.
Writes report.html, which plays them beside their curves and needs no network; figure.pdf and
figure.png, for a paper; moments.csv and summary.json.
Exit status: 0 if all were scored, 2 if some were not, 1 if none was.
"""

from collections.abc import Sequence

from absl import flags

from geophys_jax import files
from geophys_jax.cli import command, data, scoring
from geophys_jax.errors import GeoPhysError


def _main(values: flags.FlagValues, paths: list[str]) -> int:
    if not paths:
        raise GeoPhysError("Give at least one video. See --help.")
    out = command.out_folder(values, "explain")
    from geophys_jax import explaining
    from geophys_jax.report import explain_page, figures, pages, terminal, wording
    from geophys_jax.video import folders

    videos = folders.find_videos(paths)
    explaining.check_count(len(videos))
    scorer = scoring.make_scorer(values)
    explanation = scorer.explain(videos)
    rows, failed = explain_page.moment_rows(explanation), len(explanation.failed)
    shown = ("video", "score", "rank", "seconds", "frame", "value")
    terminal.show([{key: row[key] for key in shown} for row in rows if row["status"] == "ok"])
    terminal.show_failures(explanation.failed)
    data.say([wording.verdict(explanation)])
    summary = {"videos": len(videos), "scored": len(videos) - failed, "failed": failed}
    status = command.exit_status(failed, len(videos))
    scoring.finish(out, scorer, {"moments.csv": rows}, summary, status)
    page, figure = pages.write(out, "explain", explanation.html), explanation.plot()
    for name in ("figure.pdf", "figure.png"):
        with files.atomic(out / name) as partial:
            figures.save(figure, partial)
    print(f"Wrote figure.pdf and figure.png. Open {page}")
    return status


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, scoring.define, __doc__, argv)
