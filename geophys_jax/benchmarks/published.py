"""Figures that others published, to show beside ours. None of them is ever a result of ours."""

from typing import Any

SOURCE = "the project page and README of GeoPhys (arXiv 2606.20707)"
PROBE = "Linear probe"
_LATER = "GeoPhys+"  # From the code release, which gives macro accuracies.

# The method, its pair accuracy in % on LikePhys and on IntPhys 2 Main, and what to know of it.
_ACCURACIES = (
    ("DINOv2 ViT-L, block 12", 78.6, 58.8, ""),
    ("DINOv3 ViT-L, block 18", 80.8, 60.5, ""),
    ("CORnet-S", 78.2, 61.1, ""),
    ("VOneNet", 77.6, 61.7, ""),
    ("Majority of the four", 90.9, 77.5, ""),
    ("OR of the four", 98.3, 93.3, "may need the label; compare oracle_any"),
    (_LATER, 92.2, 90.1, "no held-out result given"),
    ("The signals on V-JEPA 2", 78.3, 59.5, ""),
    (PROBE, 62.4, 55.5, ""),
    ("Hunyuan, best baseline", 56.4, None, ""),
    ("V-JEPA 2, best baseline", None, 57.5, ""),
    ("Humans", None, 96.4, ""),
)
_AUC = {"likephys": 0.90, "intphys2": 0.82}


def figures(benchmark: str, split: str | None) -> list[dict[str, Any]]:
    """What was published for this split, with accuracies as fractions."""
    if benchmark == "intphys2" and split != "Main":
        return []
    rows: list[dict[str, Any]] = []
    for method, on_likephys, on_intphys2, note in _ACCURACIES:
        # The paper's 650 LikePhys pairs are an unnamed subset. The later release has all 800.
        percent, pairs = (on_likephys, 800 if method == _LATER else 650)
        if benchmark == "intphys2":
            percent, pairs = on_intphys2, 506
        if percent is not None:
            figure = {"macro_accuracy" if method == _LATER else "accuracy": round(percent / 100, 3)}
            rows.append({"method": method, "pairs": pairs, **figure, "note": note})
    return [*rows, {"method": "GeoPhys, unpaired", "auc": _AUC[benchmark], "note": ""}]
