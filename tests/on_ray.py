"""Scores videos on a Ray of its own, kills the worker midway, and writes the rows as JSON."""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

import ray

from geophys_jax.jobs import ray_data


def environment(home):
    """Keeps Ray on this machine."""
    # Without this file Ray asks the clouds' metadata servers where it is, even with no reporting.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return {name: value for name, value in os.environ.items() if "proxy" not in name.lower()} | {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system: loopback, and no IP probe.
    }


class Stalling(ray_data.Stage):
    """The first worker to reach a second batch says who it is, and waits to be killed."""

    batches = 0

    def __call__(self, batch):
        self.batches += 1
        if self.batches == 2 and not (note := Path.home() / "worker").is_symlink():
            note.symlink_to(str(os.getpid()))
            time.sleep(600)
        return super().__call__(batch).append_column("worker", [[os.getpid()] * len(batch)])


def kill_the_worker():
    while not (note := Path.home() / "worker").is_symlink():
        time.sleep(0.05)
    os.kill(int(os.readlink(note)), signal.SIGKILL)


def main(videos, options):
    ray.init(
        "local",
        num_cpus=2,
        num_gpus=0,
        resources={"TPU": 0},  # Or it would look for one, and ask the metadata server about it.
        include_dashboard=False,
        object_store_memory=100 * 2**20,
        _node_ip_address="127.0.0.1",
    )
    try:
        threading.Thread(target=kill_the_worker, daemon=True).start()
        ray_data.Stage = Stalling
        listed = [{"id": number, "path": video} for number, video in enumerate(videos)]
        scored = ray_data.score(
            ray.data.from_items(listed, override_num_blocks=len(listed) // 2),
            "path",
            map_options={"batch_size": 2, "compute": ray.data.ActorPoolStrategy(size=1)},
            **options,
        )
        (Path.home() / "rows.json").write_text(json.dumps(list(map(dict, scored.take_all()))))
    finally:
        ray.shutdown()


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
