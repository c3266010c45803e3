"""The rows of `ranking.csv`."""

from typing import Any

from geophys_jax.report import outputs
from geophys_jax.selection import Selection


def rows(pool: str, ranked: Selection, extra: dict[str, Any]) -> list[dict[str, Any]]:
    """One pool's rows, best first and failed last. `extra` maps a column to a value for each."""
    ranks = {index: rank for rank, index in enumerate(ranked.ranking, start=1)}
    failed = [i for i in range(len(ranked.scores)) if i not in ranks]
    return [
        {
            "pool": pool,
            "video": ranked.scores[i].video,
            "rank": ranks.get(i),
            "score": ranked.scores[i].score,
            "status": ranked.scores[i].status,
            "margin": ranked.margins.get(i),
            "motion": ranked.scores[i].motion,
            "held_back": ranked.held_back.get(i),
            "fused": ranked.fused.get(i),
            **({"disagreement": ranked.disagreement[i]} if i in ranked.disagreement else {}),
            **{name: values[i] for name, values in extra.items()},
            "detail": ranked.scores[i].detail,
            **outputs.video_columns(ranked.scores[i]),
        }
        for i in [*ranked.ranking, *failed]
    ]
