import os
import subprocess
import sys

import numpy as np
import pytest

from stresskit import PluginError, StresskitError
from stresskit.workers import Workers


def test_processes_give_the_same_numbers_in_the_same_order():
    def work(seed):
        matrix = np.random.default_rng(seed).normal(size=(300, 300))
        return os.getpid(), (matrix @ matrix).sum()

    alone, pooled = (Workers(count).map(work, range(6), "") for count in (1, 2))
    assert [value for _, value in alone] == [value for _, value in pooled]
    assert {process for process, _ in alone} == {os.getpid()}
    assert os.getpid() not in {process for process, _ in pooled}


def test_a_dead_process_is_a_plugin_error():
    with pytest.raises(PluginError, match="worker process died"):
        Workers(2).map(lambda _: os._exit(1), range(2), "")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_killed_run_leaves_no_workers():
    script = "import os, stresskit.workers as w; w.Workers(2).map(abs, range(9), ''); os.kill(os.getpid(), 9)"
    # The pipe closes only when the last worker that shares it has gone.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == -9


def test_a_dask_cluster_survives_losing_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    lost = tmp_path / "lost"

    def work(number):
        if number == 3 and not lost.exists():
            lost.touch()
            os._exit(1)
        return number**2

    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Workers(dask=cluster.scheduler_address) as pool:
        assert pool.map(work, range(8), "") == [number**2 for number in range(8)]
    assert lost.exists()


def test_a_task_that_ends_every_dask_worker_is_a_plugin_error():
    distributed = pytest.importorskip("distributed")
    with sys.modules["dask"].config.set({"distributed.scheduler.allowed-failures": 0}):
        cluster = distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
        )
    with cluster, Workers(dask=cluster.scheduler_address) as pool, pytest.raises(PluginError, match="died"):
        pool.map(lambda _: os._exit(1), range(2), "")


def test_a_malformed_dask_address_is_the_users_error():
    pytest.importorskip("distributed")
    with pytest.raises(StresskitError, match="Dask scheduler"), Workers(dask="nonsense://127.0.0.1"):
        pass
