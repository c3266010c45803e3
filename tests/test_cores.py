"""Frames are spread over a CPU's cores, and the scores do not show it."""

import threading
from unittest import mock

import pytest

import geophys_jax as gp
from geophys_jax.pipeline import devices, incremental, track
from tests.support import frames

pytestmark = pytest.mark.skipif(devices.device().platform != "cpu", reason="for a CPU")


@pytest.mark.parametrize("precision", ["bfloat16", "float32"])
def test_the_number_of_cores_changes_no_bit(cheap, monkeypatch, precision):
    videos = [frames(seed, count) for seed, count in enumerate((9, 4, 7, 5))]
    videos[2] = videos[2][[0, 1, 1, 2, 3, 3, 4]]
    found = []
    for cores in (1, 3, 8):  # With three blocks, the last has three clips under way.
        monkeypatch.setattr(devices, "lanes", lambda cores=cores: cores)
        scorer = gp.Scorer(**cheap | {"layer": 3, "precision": precision})
        found.append([result.signals for result in scorer.score(videos)])
    assert found[0] == found[1] == found[2]
    assert found[0][1] == scorer.score([videos[1]])[0].signals


def test_a_failure_on_one_core_is_raised_and_spoils_no_later_call(cheap, monkeypatch):
    monkeypatch.setattr(devices, "lanes", lambda: 3)
    scorer = gp.Scorer(**cheap | {"layer": 3, "precision": "bfloat16"})
    (expected,) = scorer.score([frames(0, 9)])
    calls, block = iter(range(1000)), incremental._block

    def failing(*arguments):
        result = block(*arguments)
        if next(calls) == 2:
            raise MemoryError
        return result

    threads = set(threading.enumerate())
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(incremental, "_block", failing)
        scorer.score([frames(1, 12), frames(2, 12)])
    assert scorer.score([frames(0, 9)])[0].signals == expected.signals
    assert not [t for t in set(threading.enumerate()) - threads if t.name.startswith("encoder")]


def test_a_feed_that_was_interrupted_cannot_be_repeated(cheap, monkeypatch):
    feed = gp.Scorer(**cheap | {"precision": "bfloat16"}).running(total_frames=8)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(track, "place_outputs", mock.Mock(side_effect=KeyboardInterrupt))
        feed(frames(0, 4))
    with pytest.raises(gp.GeoPhysError, match="did not finish"):
        feed(frames(0, 4))
