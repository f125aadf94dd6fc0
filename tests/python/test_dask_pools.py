"""Several pools on one scheduler: each grows for its own work."""

import os

import pytest
from podpool import ConfigurationError
from support.python_package import preloaded_scheduler
from support.waiting import until

GPU = ("--resources", "GPU=1")


def pods_that_ran(client, **options):
    futures = client.map(lambda _: os.environ["POD_NAME"], range(12), pure=False, **options)
    return {pod.partition("-")[0] for pod in client.gather(futures)}


def test_each_pool_grows_from_zero_for_its_own_work(lab):
    plain, gpu = lab.serve_each(plain=(), gpu=GPU)
    cluster = lab.cluster(pools=["gpu", "plain"])
    cluster.adapt()
    client = lab.client(cluster)
    assert (pods_that_ran(client), gpu.created()) == ({"plain"}, 0)
    plain.settle(0)
    before = plain.created()
    assert (pods_that_ran(client, resources={"GPU": 1}), plain.created()) == ({"gpu"}, before)
    gpu.settle(0)


def test_the_preload_takes_several_pools_and_their_resources(lab, tmp_path):
    # The daemon cannot see into this.
    (tmp_path / "late.py").write_text(
        "def dask_setup(worker):\n    worker.state.total_resources['GPU'] = 1\n"
        "    worker.state.available_resources['GPU'] = 1"
    )
    plain, _ = lab.serve_each(plain=(), gpu=("--preload", str(tmp_path / "late.py")))
    variables = {"PODPOOL_URL": lab.daemon.url, "PODPOOL_POOLS": "plain,gpu:GPU=1"}
    with preloaded_scheduler(tmp_path, "127.0.0.1", lab.port, **variables):
        client = lab.client()
        assert (pods_that_ran(client, resources={"GPU": 1}), plain.created()) == ({"gpu"}, 0)
        client.close()


def test_a_lone_special_pool_takes_plain_work(lab):
    lab.serve_each(gpu=GPU)
    cluster = lab.cluster(pool="gpu")
    cluster.adapt()
    assert pods_that_ran(lab.client(cluster)) == {"gpu"}


def test_a_second_plain_pool_takes_only_the_overflow(lab):
    sleeper = ["sleep", "600"]
    first = lab.serve(pools=("first", "second"), command=sleeper)
    second = lab.daemon.pool("second")
    cluster = lab.cluster(pools=["first", "second"])
    cluster.adapt()
    client = lab.client(cluster)
    futures = client.map(abs, range(20))
    first.settle(2)
    assert second.created() == 0
    futures += client.map(abs, range(20, 40))
    first.settle(3)
    second.settle(1)


def test_work_that_no_pool_can_run_starts_nothing_and_is_named(lab):
    pools = list(lab.serve_each(plain=(), gpu=GPU))
    cluster = lab.cluster(pools=["plain", "gpu"])
    cluster.adapt()
    client = lab.client(cluster)
    with pytest.warns(UserWarning, match="tasks wait for TPU=1, which no pool offers") as warnings:
        futures = client.map(abs, range(100), resources={"TPU": 1})
        futures += [client.submit(abs, -1, workers=["tcp://127.0.0.1:1"])]
        until(lambda: any("bound to tcp://127.0.0.1:1," in str(w.message) for w in warnings))
    assert [cluster.pool_status(pool.name)["target"] for pool in pools] == [0, 0]
    assert [pool.created() for pool in pools] == [0, 0]


def test_workers_overrule_a_setting_that_is_wrong(lab):
    (pool,) = lab.serve_each(gpu=())
    cluster = lab.cluster(pools=["gpu:GPU=1"])
    cluster.adapt()
    client = lab.client(cluster)
    with pytest.warns(UserWarning, match="tasks wait for GPU=1") as warnings:
        future = client.submit(abs, -1, resources={"GPU": 1})
        until(lambda: any("GPU=1" in str(each.message) for each in warnings), 90)
    pool.settle(0)
    assert (pool.created(), future.done()) == (1, False)


def test_an_order_goes_to_the_pool_that_it_names(lab):
    first = lab.serve(pools=("first", "second"), command=["sleep", "600"])
    cluster = lab.cluster(pools=["first", "second"])
    cluster.scale(2, pool="second")
    cluster.scale(1)
    assert (first.status()["target"], cluster.pool_status("second")["target"]) == (1, 2)
    with pytest.raises(ConfigurationError, match="'third' is not one of first, second"):
        cluster.scale(1, pool="third")


def test_a_wait_for_workers_overflows_too(lab):
    lab.serve(pools=("first", "second"), max=1)
    cluster = lab.cluster(pools=["first", "second"])
    cluster.adapt()
    cluster.wait_for_workers(2, 90)
    assert sorted(pod.partition("-")[0] for pod in cluster.workers) == ["first", "second"]


def test_results_neither_keep_nor_grow_a_special_pool(lab):
    size = ("--memory-limit", "1GB")
    plain, gpu = lab.serve_each(plain=size, gpu=GPU + size)
    cluster = lab.cluster(pools=["plain", "gpu"])
    cluster.adapt()
    client = lab.client(cluster)
    result = client.submit(bytes, 1000, resources={"GPU": 1})
    assert (len(result.result(90)), plain.created()) == (1000, 0)
    plain.settle(1)
    gpu.settle(0)
    assert (len(result.result(90)), gpu.created()) == (1000, 1)
