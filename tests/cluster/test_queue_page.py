"""docs/start/queue.md from end to end. Only images, addresses and passwords are put in."""

import json
import re

import pytest
import yaml
from celery import Celery
from support.brokers import PASSWORD, RabbitMq
from support.images import IMAGE_OPTIONS, load_podpool_image
from support.kube import kubectl
from support.manual import example, fit
from support.shell import Shell
from support.waiting import until

pytestmark = pytest.mark.xdist_group("queue_page")

CELERY_APP = """mkdir -p maps && cat >maps/tasks.py <<'END'
import os
from celery import Celery
app = Celery()
@app.task(name="thumbnail")
def thumbnail():
    os.system("echo making a thumbnail; until [ -e /tmp/go ]; do sleep 0.1; done")
END"""
CONSUMER = """
import kombu, os, signal, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
queue = kombu.Connection(sys.argv[1]).SimpleQueue(kombu.Queue("thumbs", no_declare=True))
while message := queue.get():
    open("/tmp/busy", "w").close()
    os.system("echo making a thumbnail; until [ -e /tmp/go ]; do sleep 0.1; done")
    message.ack()
    os.remove("/tmp/busy")
"""


@pytest.fixture(scope="module")
def rabbit(cluster, tmp_path_factory):
    load_podpool_image(tmp_path_factory.mktemp("image"))
    with RabbitMq(tmp_path_factory.mktemp("rabbitmq"), cluster.ip) as server:
        yield server


@pytest.fixture
def shell(rabbit, ns, tmp_path):
    words = {"NAMESPACE": ns.name, "BROKER-URL": rabbit.url, "RABBITMQ-PASSWORD": PASSWORD}
    with Shell(tmp_path, words | IMAGE_OPTIONS) as shell:
        shell.env["KUBECONFIG"] = str(ns.kubeconfig(tmp_path / "kubeconfig"))
        yield shell


def install_and_send(shell, ns, values, send):
    shell.write("queue.yaml", json.dumps(values))
    install, check = example("start/queue.md", "sh", "helm install").splitlines()
    shell.run(install)
    assert {line.split()[0] for line in shell.run(check).splitlines()} == {"ok"}
    send()
    status, logs = example("start/queue.md", "sh", "podpool logs").splitlines()
    until(lambda: re.search(r"^tasks +1 +1 ", shell.run(status), re.M), 120)
    until(lambda: "] making a thumbnail" in shell.run(logs), 120)
    [worker] = ns.pods("podpool/pool=tasks")
    kubectl("-n", ns.name, "exec", worker, "--", "touch", "/tmp/go")
    until(lambda: not ns.pods("podpool/pool=tasks"), 180)


def test_the_image_has_the_charts_tag(shell):
    tag = shell.run(example("start/queue.md", "sh", "docker build") + 'echo "$tag"')
    assert shell.run("podpool --version") == f"podpool {tag}"


def test_for_celery(shell, ns, rabbit):
    text = fit(example("start/queue.md", "yaml", "celery"), ("YOUR-IMAGE", "lab/python:1"))
    values = yaml.safe_load(text)
    values["pools"]["tasks"]["worker"]["initScript"] = CELERY_APP
    shell.run(example("start/queue.md", "sh", "generic broker"))
    with Celery(broker=rabbit.url, set_as_current=False) as app:
        install_and_send(shell, ns, values, lambda: app.send_task("thumbnail"))


def test_for_any_other_worker(shell, ns, rabbit):
    assert (
        rabbit.api("PUT", "/users/podpool", {"password": PASSWORD, "tags": "monitoring"}).status
        < 300
    )
    nothing = dict.fromkeys(["configure", "write", "read"], "^$")
    assert rabbit.api("PUT", "/permissions/%2f/podpool", nothing).status < 300
    rabbit.declare("thumbs")
    until(lambda: "messages" in rabbit.api("GET", "/queues/%2f/thumbs").ok)
    text = fit(
        example("start/queue.md", "yaml", "demand"),
        ("http://rabbitmq:15672", rabbit.management),
        ("YOUR-IMAGE", "lab/python:1"),
    )
    values = yaml.safe_load(text)
    values["pools"]["tasks"]["worker"]["command"] = ["python", "-c", CONSUMER, rabbit.url]
    shell.run(example("start/queue.md", "sh", "generic rabbitmq"))
    install_and_send(shell, ns, values, lambda: rabbit.publish("thumbs"))
