"""The one map, locally and on a real Ray head and worker on loopback; and the datasets that go through it."""

import os
import secrets
import socket
import tempfile
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from c2f.bench.batch import Case, run_batch
from c2f.bench.studies.engine import Work
from c2f.bench.studies.insertion import inputs
from c2f.bench.studies.plan import Choices
from c2f.cli import main
from c2f.errors import C2FError
from c2f.files import held
from c2f.learning.dataset import Dataset, Samples, draw
from c2f.learning.samples import StudioSource
from c2f.parts.task import find_task, load_task
from c2f.settings import Settings
from c2f.workers import Workers

# Read when Ray is imported. They keep it on loopback, reporting to nobody, and behind a token of its own.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}


@dataclass(frozen=True)
class Dice:
    def open(self):
        return lambda rng, shard: {"throw": rng.uniform(size=(2, 3)), "shard": np.array(shard)}


@given(st.integers(1, 30), st.integers(1, 9), st.randoms())
def test_rows_read_back_in_any_order_and_a_cut_off_dataset_is_completed(count, shard, random):
    with tempfile.TemporaryDirectory() as folder:
        dataset = Dataset(Dice(), Path(folder), count, (1,), shard)
        draw([dataset], Workers(1), "", go_on=lambda: False)
        assert len(Samples(dataset.folder)) == min(count, shard)
        draw([dataset], Workers(1), "")
        samples, rows = Samples(dataset.folder), np.array(random.sample(range(count), count))
        whole = samples.take()
        assert (whole["shard"] == np.arange(count) // shard).all()
        assert (whole["throw"][0] == np.random.default_rng([1, 0]).uniform(size=(2, 3))).all()
        assert ((samples[:1] + samples[rows]).take("throw")["throw"] == whole["throw"][[0, *rows]]).all()


@pytest.mark.parametrize("keep", [0, 20, -1])
def test_a_cut_off_shard_is_named(tmp_path, keep):
    draw([dataset := Dataset(Dice(), tmp_path, 3, (0,))], Workers(1), "")
    dataset.path(0).write_bytes(dataset.path(0).read_bytes()[:keep])
    with pytest.raises(C2FError, match=r"00000\.npy is damaged"):
        Samples(tmp_path)


def test_a_local_worker_that_dies_is_named():
    with pytest.raises(C2FError, match="worker process died"):
        list(Workers(2).map(os._exit, [1]))


def test_an_error_ends_the_work_that_still_runs():
    with pytest.raises(ValueError, match="non-negative"):
        list(Workers(2).map(time.sleep, [3600, -1]))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.parametrize("address", ["127.0.0.1:{}", "127.0.0.1", ""])
def test_an_address_with_no_cluster_is_named(address):
    pytest.importorskip("ray", reason="needs the 'ray' extra")
    result = CliRunner().invoke(main, ["bench", "round_5mm", "--ray", address.format(free_port())])
    assert result.exit_code == 1 and "No Ray cluster answers" in result.output


@pytest.fixture
def cluster(monkeypatch):
    """Ray's own processes, as a head that does no work itself."""
    ray = pytest.importorskip("ray", reason="needs the 'ray' extra")
    from ray.cluster_utils import Cluster

    # A head asks cloud providers' addresses where it runs, even with usage reports off. A dead proxy takes that.
    dead = f"http://127.0.0.1:{free_port()}"
    for name, value in {"http_proxy": dead, "https_proxy": dead, "no_proxy": "127.0.0.1,localhost"}.items():
        monkeypatch.setenv(name, value)
    for name, value in {"period_ms": "500", "initial_delay_ms": "0", "failure_threshold": "3"}.items():
        monkeypatch.setenv(f"RAY_health_check_{name}", value)  # So that a death is noticed soon.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Short, as sockets lie in it.
        monkeypatch.setenv("RAY_TMPDIR", folder)
        made = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False})
        yield made
        ray.shutdown()
        made.shutdown()


def test_ray_gives_the_local_results_though_its_worker_is_killed(cluster, tmp_path):
    address, source = cluster.address, StudioSource([load_task("screw_2.5mm")], Settings(), "fine")
    there, here = (Dataset(source, tmp_path / name, 48, (5,), shard=8) for name in ("ray", "local"))
    alive = [cluster.add_node(num_cpus=1)]

    def kill_midway():
        if alive and there.path(1).exists():  # The next shard is being drawn by now.
            cluster.remove_node(alive.pop(), allow_graceful=False)
            cluster.add_node(num_cpus=1)
        return True

    draw([there], Workers(ray=address), "", kill_midway)
    draw([here], Workers(1), "")
    assert not alive and not there.missing()
    assert [there.path(i).read_bytes() for i in range(6)] == [here.path(i).read_bytes() for i in range(6)]

    case = Case("round_5mm", Settings(method="icp"))
    assert run_batch(case, range(1), Workers(ray=address)) == [case.run(0)]
    if find_spec("torch"):
        infrared, results = inputs(Choices("smoke")).rows[3:4], []
        for folder, workers in ((there.folder, Workers(ray=address)), (here.folder, Workers(1))):
            with held(folder, ""):
                results += Work(folder, 0, "cpu", 4).run(infrared, workers)
        assert results[0].score == results[1].score
        assert results[0].network.read_bytes() == results[1].network.read_bytes()
    ours = {process.pid for process in psutil.Process().children(recursive=True)}
    listening = {c.laddr.ip for c in psutil.net_connections() if c.pid in ours and c.status == "LISTEN"}
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    with pytest.raises(C2FError, match=r"^Unknown task"):
        list(Workers(ray=address).map(find_task, ["nope"]))
