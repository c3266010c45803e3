"""Picks the most plausible video of each pool of candidates.

Usage:    geophys-verify POOL... [flags]
Example:  geophys-verify samples/ --out=results

A POOL is a folder of candidates, or a folder of such folders.
Writes ranking.csv, in which rank 1 is the pick, and summary.json.
Exit status: 0 if all were scored, 2 if some were not, 1 if none was.
"""

import itertools
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from geophys_jax.cli import command, scoring
from geophys_jax.errors import GeoPhysError


def _main(values: flags.FlagValues, paths: list[str]) -> int:
    if not paths:
        raise GeoPhysError("Give at least one folder of candidates. See --help.")
    out = command.out_folder(values, "verify")
    from geophys_jax import selection
    from geophys_jax.report import outputs, terminal
    from geophys_jax.video import folders

    pools: dict[Path, list[Path]] = {}
    for video in dict.fromkeys(folders.find_videos(paths)):
        pools.setdefault(video.parent, []).append(video)
    scorer = scoring.make_scorer(values)
    results = scorer.score([video for pool in pools.values() for video in pool])

    rows, remaining = [], iter(results)
    for pool, videos in pools.items():
        ranked = selection.select(list(itertools.islice(remaining, len(videos))), scorer.preset)
        ranks = {index: rank for rank, index in enumerate(ranked.ranking, start=1)}
        for index in sorted(range(len(videos)), key=lambda i: ranks.get(i, len(videos) + 1)):
            r = ranked.scores[index]
            row = {"pool": str(pool), "video": r.video, "rank": ranks.get(index), "score": r.score}
            row |= {"status": r.status, "static": index in ranked.static, "detail": r.detail}
            rows.append(row | outputs.video_columns(r))
    terminal.show(
        [{k: row[k] for k in ("pool", "video", "score")} for row in rows if row["rank"] == 1]
    )
    terminal.show_failures(results)
    failed = sum(not result.ok for result in results)
    summary = {"pools": len(pools), "videos": len(results), "failed": failed}
    status = command.exit_status(failed, len(results))
    return scoring.finish(out, scorer, {"ranking.csv": rows}, summary, status)


def main(argv: Sequence[str] | None = None) -> int:
    return command.run(_main, scoring.define, __doc__, argv)
