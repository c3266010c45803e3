"""Picks the most plausible video of each pool of candidates.

Usage:    geophys-verify POOL... [flags]
Examples: geophys-verify samples/ --export=picks --out=results
          geophys-verify samples/ --agreement --scores=rewards.csv --better=higher
          geophys-verify samples/ --benchmark=physics_iq --data_dir=physics-IQ-benchmark

A POOL is a folder of candidates, or a folder of such folders. Videos named directly form one pool.
Writes ranking.csv, in which rank 1 is the pick, summary.json and report.html.
Exit status: 0 if all were scored, 2 if some were not, 1 if none was.
"""

import functools
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from geophys_jax import files
from geophys_jax.cli import command, scoring
from geophys_jax.errors import GeoPhysError, check_choice

# A flag, and the one without which it would do nothing.
_NEEDS = {
    "agreement_weight": "agreement",
    "better": "scores",
    "scores": "better",
    "scores_column": "scores",
    "scores_weight": "scores",
    "truth_column": "truth",
    "data_dir": "benchmark",
    "lossy_masks": "data_dir",
}


def _define(values: flags.FlagValues) -> None:
    string = functools.partial(flags.DEFINE_string, flag_values=values)
    number = functools.partial(flags.DEFINE_float, flag_values=values)
    switch = functools.partial(flags.DEFINE_bool, flag_values=values)
    string("export", None, "Folder to copy each pick to, under its pool's name.")
    switch("guard", True, "Whether frozen, blank and barely moving candidates are ranked last.")
    switch("agreement", False, "Whether to also favour candidates that resemble the others.")
    number("agreement_weight", 1.0, "The weight of that rank. Our score's has 1.")
    string("scores", None, "A CSV of your own scores (video, score), to fuse with ours by rank.")
    string("better", None, "higher or lower: which way --scores point.")
    string("scores_column", "score", "The column of --scores to use.")
    number("scores_weight", 1.0, "The weight of that rank. Our score's has 1.")
    string("truth", None, "A CSV of true scores, higher being better, to judge the picks by.")
    string("truth_column", "score", "The column of --truth to use.")
    string("benchmark", None, "physics_iq, to check ids and durations and score the picks.")
    string("data_dir", None, "Your copy of the benchmark.")
    switch("lossy_masks", False, "Whether masks pass through lossy video, as the official ones do.")
    scoring.define(values)


def _check(values: flags.FlagValues) -> None:
    for name, other in _NEEDS.items():
        if values[name].value != values[name].default and not values[other].value:
            raise GeoPhysError(f"--{name} needs --{other}: {values[other].help}")
    if values.benchmark is not None:
        check_choice("benchmark", values.benchmark.lower().replace("-", "_"), ["physics_iq"])
        if not (values.data_dir or values.truth):
            raise GeoPhysError("Give --data_dir, your copy of Physics-IQ, or a --truth table.")


def _main(values: flags.FlagValues, paths: list[str]) -> int:
    _check(values)
    out = command.out_folder(values, "verify")
    from geophys_jax import selection
    from geophys_jax.cli import verify_steps
    from geophys_jax.report import outputs, verify_page
    from geophys_jax.video.sampling import Sampling

    def path(name: str) -> Path | None:
        given = values[name].value
        return files.as_path(given) if given else None

    request = verify_steps.Request(
        paths=paths,
        out=out,
        rules=selection.Rules(
            guard=values.guard,
            agreement=values.agreement_weight if values.agreement else 0.0,
            better=values.better and values.better.lower(),
            scores_weight=values.scores_weight,
        ),
        export=path("export"),
        scores=path("scores"),
        scores_column=values.scores_column,
        truth=path("truth"),
        truth_column=values.truth_column,
        physics_iq=values.benchmark is not None,
        data_dir=path("data_dir"),
        lossy_masks=values.lossy_masks,
        cache_dir=files.user_folder(values.cache_dir, "cache") if values.cache else None,
    )
    plan = verify_steps.plan(request, Sampling(start=values.start, end=values.end, fps=values.fps))
    scorer = scoring.make_scorer(values)
    tables, summary = verify_steps.run(plan, scorer)
    status = command.exit_status(summary["failed"], summary["videos"])
    if status == command.ALL_SCORED and verify_steps.is_incomplete(summary):
        status = command.SOME_FAILED
    summary |= outputs.provenance(scorer)
    command.finish(out, tables, summary, status)
    rows, curve = tables[verify_steps.RANKING], tables.get(verify_steps.CURVE, [])
    command.report(out, "verify", status, lambda: verify_page.render(rows, curve, summary))
    return status


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, _define, __doc__, argv)
