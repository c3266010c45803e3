import re

import pytest

from tests.support import ROOT, clip, frames


@pytest.mark.real_weights
def test_the_examples_run_and_the_running_score_is_the_whole_clips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip(tmp_path / "a.mp4", 1, count=8)
    clip(tmp_path / "b.mp4", 2, count=8)
    names = {"frames": frames(0, 8), "candidates": [frames(3, 8), frames(4, 8)]}
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["so_far"].score == pytest.approx(names["result"].score, rel=1e-3)
    assert float(names["value"]) == pytest.approx(names["result"].score, rel=1e-2)
    assert names["gradient"].shape == names["frames"].shape
