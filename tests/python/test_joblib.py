"""joblib, which scikit-learn uses, on a cluster that has no worker yet."""

import os

import joblib
import pytest


def processes_of_jobs(client, **options):
    with joblib.parallel_config("dask", client=client, wait_for_workers_timeout=90, **options):
        return set(joblib.Parallel(n_jobs=-1)(joblib.delayed(os.getpid)() for _ in range(6)))


def test_jobs_run_on_the_workers_whether_there_is_none_or_one(lab):
    pool = lab.serve()
    cluster = lab.cluster()
    cluster.adapt()
    client = lab.client(cluster)
    assert os.getpid() not in processes_of_jobs(client)
    cluster.adapt(minimum=1)
    pool.settle(1)
    client.wait_for_workers(1, 90)
    assert os.getpid() not in processes_of_jobs(client)


def test_a_fixed_pool_of_one_thread_runs_them_and_takes_scattered_data(lab):
    lab.serve()
    cluster = lab.cluster()
    cluster.scale(1)
    assert os.getpid() not in processes_of_jobs(lab.client(cluster), scatter=[bytes(10)])


def test_a_client_with_joblibs_own_backend_is_told_the_cure(lab):
    lab.serve()
    cluster = lab.cluster()
    cluster.adapt()
    del joblib.parallel.BACKENDS["dask"]
    with pytest.warns(UserWarning, match="register_joblib_backend"):
        processes_of_jobs(lab.client(cluster))
