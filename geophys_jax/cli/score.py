"""Scores videos. A higher score is less plausible.

Usage:    geophys-score PATH... [flags]
Example:  geophys-score clip.mp4 more_clips/ --backbone=dinov2-large --out=results

A PATH is a video, a folder of numbered frames, a folder to search for both, or shards
from geophys-prepare.
Writes scores.csv, with a row for each video, and summary.json. With a preset from
geophys-calibrate, each row has a verdict.
Exit status: 0 if all were scored, 2 if some were not, 1 if none was.
"""

from collections.abc import Sequence

from absl import flags

from geophys_jax.cli import command, scoring
from geophys_jax.errors import GeoPhysError


def _main(values: flags.FlagValues, paths: list[str]) -> int:
    if not paths:
        raise GeoPhysError("Give at least one video or folder. See --help.")
    out = command.out_folder(values, "score")
    from geophys_jax.benchmarks import datasets
    from geophys_jax.report import score_rows, terminal

    dataset = datasets.of_paths(paths)
    scorer = scoring.make_scorer(values)
    results = dataset.score(scorer)

    scored = sorted((r for r in results if r.ok), key=lambda result: -result.score)
    terminal.show([{"video": r.video, "score": r.score, "motion": r.motion} for r in scored])
    terminal.show_failures(results)
    failed = len(results) - len(scored)
    print(f"\n{len(scored)} of {len(results)} scored. A higher score is less plausible.")
    rows = [score_rows.row(result, scorer.preset.threshold) for result in results]
    summary = {"videos": len(results), "scored": len(scored), "failed": failed}
    status = command.exit_status(failed, len(results))
    return scoring.finish(out, scorer, {"scores.csv": rows}, summary, status)


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, scoring.define, __doc__, argv)
