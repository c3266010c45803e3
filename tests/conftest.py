import os
import signal
import subprocess
import sys
from pathlib import Path

import hypothesis
import jax
import pytest
from jax.experimental.compilation_cache import compilation_cache

import geophys_jax as gp
from perf import synthetic
from tests.support import ROOT, SHARED

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and jax.default_backend() != "gpu":
        pytest.skip("no GPU")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps tests out of the user's own cache, but lets them reuse downloads."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(cache / "huggingface")))
        patch.setenv("PIP_CACHE_DIR", os.environ.get("PIP_CACHE_DIR", str(cache / "pip")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("user_cache")))
        yield


@pytest.fixture(autouse=True)
def no_kept_code():
    """A command that an earlier test ran in this process has left JAX's cache on."""
    jax.config.update("jax_compilation_cache_dir", None)
    compilation_cache.reset_cache()


@pytest.fixture(scope="session")
def shared():
    """Real clips and reference values, which are kept outside the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"the real clips and reference values are not in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def random_weights(tmp_path_factory):
    """A weights folder with a random dinov2-small."""
    folder = tmp_path_factory.mktemp("random_weights")
    synthetic.port_random_weights("dinov2-small", folder)
    return folder


@pytest.fixture(scope="session")
def cheap(random_weights):
    """`Scorer` options for one block of random weights."""
    return {
        "backbone": "dinov2-small",
        "layer": 1,
        "weights_dir": random_weights,
        "precision": "float32",
    }


@pytest.fixture(scope="session")
def cheap_flags(cheap):
    return [f"--{name}={value}" for name, value in cheap.items()]


@pytest.fixture(scope="session")
def scorer(cheap):
    return gp.Scorer(**cheap, cache=False)


@pytest.fixture
def run_binary(tmp_path):
    """Runs `bin/NAME` in a process of its own, from a scratch folder."""

    def run(name, *arguments, **environment):
        return subprocess.run(
            [sys.executable, ROOT / "bin" / name, *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=os.environ | environment,
            timeout=600,
        )

    return run
