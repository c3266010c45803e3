"""A detection summary as tables for the terminal and for a paper."""

from collections.abc import Mapping
from typing import Any

import tabulate

from geophys_jax.benchmarks import metrics, onsets

Table = list[dict[str, str]]
_MOST_SHORTFALL_LINES = 8
_MOST_MEMBERS = 8  # More would bury the result, and are left to the summary.


def estimate(figures: Mapping[str, Any], name: str) -> str:
    """Such as `78.6 [75.1, 81.9]`, from the fields of `metrics.fields`. An AUC is a fraction."""
    shown = [
        f"{value:.3f}" if name == "auc" else f"{100 * value:.1f}"
        for value in (figures.get(name + end) for end in ("", "_low", "_high"))
        if value is not None
    ]
    return "{} [{}, {}]".format(*shown) if len(shown) == 3 else "".join(shown)


def figures_row(heading: str, name: str, figures: Mapping[str, Any]) -> dict[str, str]:
    return {
        heading: name,
        "pairs": str(figures.get("pairs", "")),
        "accuracy %": estimate(figures, "accuracy"),
        "AUC": estimate(figures, "auc"),
    }


def tables(summary: Mapping[str, Any], preset: str) -> dict[str, Table]:
    """By name: a table for each breakdown, then the `results`, ours above the published ones."""
    result = {
        name: [figures_row(name, value or "(blank)", figures) for value, figures in by.items()]
        for name, by in summary["breakdowns"].items()
    }
    incomplete = "incomplete copy" * (summary.get("complete") is False)
    fitted = "includes scenes of the fit" * bool(summary.get("pairs_seen_in_fit"))
    rows = []

    def add(method: str, figures: Mapping[str, Any], *source: str) -> None:
        row = figures_row("method", method, figures)
        macro = {"macro %": estimate(figures, "macro_accuracy")} if summary["groups"] else {}
        last = {"AUC": row.pop("AUC"), "source": "; ".join(filter(None, source))}
        rows.append(row | macro | last)

    add(preset, summary, "ours", incomplete, fitted)
    if fitted and summary["unseen"]:
        add(f"{preset}, unseen scenes", summary["unseen"], "ours", incomplete)
    if "official" in summary:
        add(f"{preset}, official subset", summary["official"], "ours", incomplete, fitted)
    few = len(summary.get("members", ())) <= _MOST_MEMBERS
    for kind in ("members", "rules", "ceilings") if few else ():
        for name, value in summary.get(kind, {}).items():
            accuracy = metrics.Estimate(value, summary["intervals"][name])
            figures = {"pairs": summary["pairs"], **metrics.fields("accuracy", accuracy)}
            ceiling = "a ceiling: it needs the label" * (kind == "ceilings")
            add(name, figures, "ours", ceiling, incomplete, fitted)
    for figures in summary.get("published", ()):
        add(figures["method"], figures, "published", figures["note"])
    return result | {"results": rows}


def notes(summary: Mapping[str, Any]) -> list[str]:
    """What a reader of the tables must know."""
    lines = [f"{summary['failed']} pair(s) failed, and count as wrong. A tie counts as half."]
    lines.append(interval_note(summary))
    if unequal := summary["unequal_steps"]:
        lines.append(
            f"WARNING: in {unequal} pair(s) the two videos were sampled at different time steps, "
            "which shifts the signals. Give them the same length and frame rate."
        )
    if "official" in summary:
        lines.append(
            f"LikePhys's own error rate (PPE; a tie is right) on its official subset: "
            f"{100 * summary['official']['ppe']:.1f}%."
        )
    if (accuracy := summary.get("single_video_accuracy")) is not None:
        lines.append(f"Single videos at the preset's threshold: {100 * accuracy:.1f}% (balanced).")
    if summary.get("abrupt_pairs"):
        lines.append(
            f"The most suspicious frame is within {onsets.TOLERANCE} of the onset for "
            f"{estimate(summary, 'onset_accuracy')}% of {summary['abrupt_pairs']} abrupt faults."
        )
    if seen := summary.get("pairs_seen_in_fit"):
        lines.append(
            f"WARNING: the preset was fitted on the scenes of {seen} of these pairs. Report its "
            "held-out figure, or unseen scenes."
        )
    return lines + shortfall_note(summary)


def interval_note(summary: Mapping[str, Any]) -> str:
    scenes = f"{summary['scenes']} scene(s), told apart by {summary['scenes_from']}"
    if summary["scenes"] < metrics.MIN_SCENES:
        return f"No intervals: they need {metrics.MIN_SCENES} scenes, and there are {scenes}."
    return f"In brackets: 95% intervals from resampling {scenes}."


def shortfall_note(summary: Mapping[str, Any]) -> list[str]:
    if not (shortfall := summary.get("shortfall")):
        return []
    shown = shortfall[:_MOST_SHORTFALL_LINES]
    if more := len(shortfall) - len(shown):
        shown.append(f"and {more} more, listed in summary.json")
    head = "INCOMPLETE COPY, not comparable with published figures"
    return [f"{head}: {'; '.join(shown)}."]


def documents(by_name: Mapping[str, Table], lines: list[str]) -> dict[str, str]:
    """The tables, results first, and their notes as Markdown and as LaTeX, by file name."""
    ordered = [by_name[name] for name in sorted(by_name, key=lambda name: name != "results")]

    def typeset(table: Table, style: str, bar: str) -> str:
        cells = [[" ".join(c.replace("|", bar).split()) for c in row.values()] for row in table]
        return tabulate.tabulate(cells, list(table[0]), style, disable_numparse=True)

    markdown = [*(typeset(table, "github", r"\|") for table in ordered), *lines]
    latex = [typeset(table, "latex_booktabs", "/") for table in ordered]
    latex.append("\n".join(f"% {' '.join(line.split())}" for line in lines))
    return {"table.md": "\n\n".join(markdown) + "\n", "table.tex": "\n\n".join(latex) + "\n"}
