"""The part of the Python client that needs a cluster: jobs."""

import pytest
from podpool import Client, Refused
from support.blocks import OPEN
from support.waiting import until


def test_jobs(ns, start_daemon):
    worker = {"image": "busybox:1", "command": ["sh", "-c", 'echo first; echo "$JOB_KEY"']}
    daemon = start_daemon({"namespace": ns.name, "jobs": {"plan": {"worker": worker}}} | OPEN)
    client, key = Client(daemon.url), "a/b?c"

    first = client.submit_job("plan", key, items=4)
    assert [job["key"] for job in client.jobs()] == [key]
    assert client.submit_job("plan", key, items=4, replace=True)["uid"] != first["uid"]
    until(lambda: client.job("plan", key)["state"] == "succeeded", 120)
    (line,) = client.job_logs("plan", key, tail=1).splitlines()
    assert line.endswith(key)
    assert client.delete_job("plan", key) == {"deleted": True}
    with pytest.raises(Refused, match="HTTP 404"):
        client.submit_job("typo", key)
