"""The steps of the verify command: check everything, rank and export, then judge the picks."""

import dataclasses
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from geophys_jax import files, score_tables, selection, verifier
from geophys_jax.benchmarks import best_of_n
from geophys_jax.benchmarks.physics_iq import evaluation, names, submission
from geophys_jax.errors import GeoPhysError
from geophys_jax.report import export, outputs, ranking, verification
from geophys_jax.scorer import Scorer
from geophys_jax.video import pool_folders
from geophys_jax.video.sampling import Sampling

RANKING, _METRICS, CURVE = "ranking.csv", "physics_iq.csv", "curve.csv"
_log = logging.getLogger(__name__)

Tables = dict[str, list[dict[str, Any]]]


@dataclasses.dataclass(frozen=True)
class Request:
    """What the flags of the same names ask for."""

    paths: list[str]
    out: Path
    rules: selection.Rules
    export: Path | None
    scores: Path | None
    scores_column: str
    truth: Path | None
    truth_column: str
    physics_iq: bool
    data_dir: Path | None
    lossy_masks: bool
    cache_dir: Path | None


class Plan(NamedTuple):
    """A request whose inputs have all been checked. The lists have an entry for each pool."""

    request: Request
    pools: list[pool_folders.Pool]
    scores: list[np.ndarray] | None
    outside: list[np.ndarray | None]
    truth: list[np.ndarray] | None
    benchmark: evaluation.Run | None


def plan(request: Request, sampling: Sampling) -> Plan:
    """Raises for any mistake that can be found without decoding."""
    paths = request.paths or (request.data_dir and submission.released_candidates(request.data_dir))
    if not paths:
        raise GeoPhysError("Give at least one folder of candidates. See --help.")
    written = {(request.out / name).resolve() for name in (RANKING, _METRICS, CURVE)}
    for table in filter(None, (request.scores, request.truth)):
        if table.resolve() in written:
            raise GeoPhysError(f"The results would overwrite {table}. Choose another --out.")
    own_folders = list(filter(None, (request.out, request.export, request.cache_dir)))
    pools = pool_folders.find_pools(paths, own_folders)
    _check_local(request, pools)
    if request.export:
        pools = export.without_earlier_picks(request.export, pools)
    if not any(pool_folders.is_present(video) for pool in pools for video in pool.videos):
        raise GeoPhysError(f"Found no videos or folders of frames in: {', '.join(paths)}.")
    benchmark = None
    if request.physics_iq:
        benchmark = evaluation.prepare(pools, request.data_dir, sampling.start, sampling.fps)
        verification.show_findings(benchmark.findings)
    pools = benchmark.pools if benchmark else submission.split_by_view(pools)
    alone = [pool.label for pool in pools if len(pool.videos) == 1]
    if len(pools) > 1 and alone and not benchmark:
        _log.warning(
            "%d pool(s) have one candidate, which has no rival: %s. Only the videos of one folder, "
            "or those named directly, compete.",
            len(alone),
            ", ".join(alone[:3]),
        )
    if request.export:
        export.check(request.export, pools)
    scores, truth = (
        score_tables.read_scores(table, pools, column) if table else None
        for table, column in (
            (request.scores, request.scores_column),
            (request.truth, request.truth_column),
        )
    )
    outside = [
        request.rules.oriented(scores[p] if scores else None, len(pool.videos))
        for p, pool in enumerate(pools)
    ]
    return Plan(request, pools, scores, outside, truth, benchmark)


def _check_local(request: Request, pools: list[pool_folders.Pool]) -> None:
    is_remote = any(files.is_remote(video) for pool in pools for video in pool.videos)
    for name in ("export", "scores", "truth", "data_dir"):
        if (given := getattr(request, name)) and (is_remote or files.is_remote(given)):
            raise GeoPhysError(f"--{name} must be a local path, and works on local candidates.")


def run(plan: Plan, scorer: Scorer) -> tuple[Tables, dict[str, Any]]:
    """The tables by file name, and the summary."""
    request, rows, rankings, motions = plan.request, [], [], []
    candidates = [pool.videos for pool in plan.pools]
    for p, ranked in enumerate(
        verifier.rank_pools(scorer, candidates, request.rules, plan.outside)
    ):
        given = {"outside_score": plan.scores, "truth": plan.truth}
        extra = {name: values[p] for name, values in given.items() if values}
        rows += ranking.rows(plan.pools[p].label, ranked, extra)
        rankings.append(ranked.ranking)
        motions.append(np.array([score.motion for score in ranked.scores]))
    verification.show_picks(rows)
    picks = [row for row in rows if row["rank"] == 1]
    failed = sum(row["status"] != "ok" for row in rows)
    tables: Tables = {RANKING: rows}
    summary: dict[str, Any] = {
        "pools": len(plan.pools),
        "picks": len(picks),
        "videos": len(rows),
        "scored": len(rows) - failed,
        "failed": failed,
        "held_back": sum(bool(row["held_back"]) for row in rows),
        "static_pools": [row["pool"] for row in picks if row["held_back"]],
        "motion": best_of_n.motion_of_picks(rankings, motions),
        "settings": dataclasses.asdict(request, dict_factory=_with_plain_paths),
    }
    if not picks:
        return tables, summary
    outputs.write_csv(request.out / RANKING, rows)  # Safe, whatever happens to the rest.
    if request.export:
        summary["export"] = _export(request.export, plan, rankings, picks)
    _judge(plan, rankings, motions, tables, summary)
    return tables, summary


def is_incomplete(summary: Mapping[str, Any]) -> bool:
    """Whether the benchmark lacks a view, or a candidate's metrics."""
    found = summary.get("physics_iq", {})
    return any(found.get(key) for key in ("missing_ids", "unmeasured_ids", "unmeasured_videos"))


def _export(
    folder: Path, plan: Plan, rankings: list[list[int]], picks: list[dict[str, Any]]
) -> dict[str, Any]:
    chosen = zip(plan.pools, rankings, strict=True)
    copies = [export.copy_pick(folder, pool, order[0]) for pool, order in chosen if order]
    for row, copy in zip(picks, copies, strict=True):
        row["exported"] = str(copy)
    print(f"\nCopied {len(copies)} pick(s) to {folder}")
    wrong = export.wrong_durations(copies)
    verification.show_durations(
        f"Trim these to {names.SECONDS} s for the official evaluator", wrong
    )
    return {"copied": len(copies), "wrong_durations": wrong}


def _judge(
    plan: Plan,
    rankings: list[list[int]],
    motions: list[np.ndarray],
    tables: Tables,
    summary: dict[str, Any],
) -> None:
    """Adds what the ground truth says. It is first used here, when every pick has been made."""
    request, benchmark = plan.request, plan.benchmark
    worth: dict[str, dict[int, np.ndarray]] = {}
    if benchmark:
        summary["physics_iq"] = dict(benchmark.findings)
    if benchmark and benchmark.truth:
        measured = evaluation.measure(
            benchmark, lossy_masks=request.lossy_masks, cache_dir=request.cache_dir
        )
        tables[_METRICS], figures, worth = evaluation.report(benchmark, measured, rankings)
        summary["physics_iq"] |= figures
        verification.show_failed(tables[_METRICS], "not measured")
        verification.show_benchmark(figures)
    if plan.truth:
        worth["table"] = {
            p: plan.truth[p] for p in (benchmark.ids if benchmark else range(len(rankings)))
        }
    summaries, curve = best_of_n.assess(worth, rankings, motions, out_of_100=["original"])
    if curve:
        summary["selection"], tables[CURVE] = summaries, curve
        verification.show_selection(summaries, summary["motion"])
        verification.plot_curve(request.out / "curve.png", curve)
    elif plan.truth:
        _log.warning("%s has no value for any pick, so none was judged.", request.truth)


def _with_plain_paths(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: str(value) if files.is_path(value) else value for name, value in fields}
