"""What the verify command shows: the picks, the benchmark's figures and the curve against N."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from geophys_jax import files
from geophys_jax.benchmarks.best_of_n import SELECTORS
from geophys_jax.benchmarks.physics_iq import names
from geophys_jax.report import terminal

Rows = Sequence[Mapping[str, Any]]

_MOST_NAMED = 8


def show_picks(rows: Rows) -> None:
    picks = [row for row in rows if row["rank"] == 1]
    terminal.show(
        [
            {"pool": row["pool"], "pick": Path(row["video"]).name}
            | {key: row[key] for key in ("score", "margin", "motion")}
            for row in picks
        ]
    )
    show_failed(rows, "not scored")
    if held := sum(bool(row["held_back"]) for row in rows if row["rank"] != 1):
        print(f"\n{held} frozen, blank or barely moving candidate(s) were ranked last.")
    name_some("Pools in which nothing moves", [row["pool"] for row in picks if row["held_back"]])


def show_failed(rows: Rows, heading: str) -> None:
    failed = (row for row in rows if row["status"] != "ok")
    terminal.show(
        [{heading: r["video"], "status": r["status"], "why": r["detail"]} for r in failed]
    )


def name_some(heading: str, items: Collection[str]) -> None:
    if items:
        shown = ", ".join(ascii(item)[1:-1] for item in list(items)[:_MOST_NAMED])
        rest = "; summary.json has them all" if len(items) > _MOST_NAMED else ""
        print(f"\n{heading} ({len(items)}): {shown}{rest}")


def show_durations(heading: str, seconds: Mapping[str, float]) -> None:
    name_some(heading, [f"{video} ({length:g} s)" for video, length in seconds.items()])


def show_findings(findings: Mapping[str, Any]) -> None:
    name_some("Missing ids", findings["missing_ids"])
    name_some("Surplus ids, which are ranked but not evaluated", findings["surplus_ids"])
    show_durations(f"Videos that do not last {names.SECONDS} s", findings["wrong_durations"])


def show_benchmark(summary: Mapping[str, Any]) -> None:
    name_some("Views whose pick could not be measured", summary["unmeasured_ids"])
    if not summary["views"]:
        return
    terminal.show(
        [
            {"metric": name, "picks": value, "variance": summary["physical_variance"][name]}
            for name, value in summary["metrics"].items()
        ]
    )
    print(
        f"\nPhysics-IQ over {summary['views']} of {names.VIEWS} views: original score "
        f"{summary['original_score']:.2f}, Verified score {summary['verified_score']:.2f}."
    )
    if not summary["complete"]:
        print(f"Published scores are over all views at {names.SECONDS} s, so these do not compare.")


def show_selection(summaries: Mapping[str, Mapping[str, Any]], motion: Mapping[str, float]) -> None:
    terminal.show(
        [
            {"measure": name} | {key: summary[key] for key in ("pools", *SELECTORS, "spearman")}
            for name, summary in summaries.items()
        ]
    )
    print(f"\nMean motion: {motion['picked']:.3g} in the picks, {motion['pool']:.3g} in the pools.")


def plot_curve(path: Path, rows: Rows) -> None:
    """A panel for each measure of `best_of_n.assess`."""
    from matplotlib.figure import Figure

    measures = list(dict.fromkeys(row["measure"] for row in rows))
    figure = Figure(figsize=(4.5 * len(measures), 3.5), layout="constrained")
    for axes, measure in zip(
        figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True
    ):
        points = [row for row in rows if row["measure"] == measure]
        for name, style in (("oracle", "k--"), ("picked", "C0o-"), ("random", "k:")):
            axes.plot([p["n"] for p in points], [p[name] for p in points], style, label=name)
        axes.set(xlabel="candidates, N", ylabel=f"{measure} score")
        axes.locator_params(axis="x", integer=True)
        axes.legend()
    with files.atomic(path) as partial:
        figure.savefig(partial, dpi=150)
