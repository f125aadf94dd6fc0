"""What it costs a daemon to have a thousand pools poll each second."""

import time

from support.brokers import RabbitMq
from support.source import Source
from support.waiting import until

from .many_pools import names, open_files, statuses
from .rig import CONTAINER, cpu_seconds, memory_mib

POOLS = 1000
SPAN_S = 30


def polling(rig):
    with RabbitMq(rig.folder / "rabbitmq") as rabbit:
        rabbit.declare("tasks")
        answer = until(
            lambda: "messages" in (got := rabbit.api("GET", "/queues/%2f/tasks")).json and got
        )
    with Source() as source:
        source.answers["/"] = lambda exchange: exchange.reply(200, answer.text)
        demand = {"http": {"url": source.url, "pointer": "/messages"}}
        pool = {"max": 1, "demand": demand, "template": {"spec": {"containers": [CONTAINER]}}}
        daemon = rig.serve(pools=dict.fromkeys(names(POOLS), pool))
        until(lambda: all(status["demand"]["figure"] == 0 for status in statuses(daemon)), 120)
        measure(f"answers of {len(answer.text)} bytes", daemon, source)
        source.answers["/"] = lambda exchange: exchange.reply(500)
        until(lambda: all(status["demand"]["reason"] for status in statuses(daemon)), 120)
        time.sleep(10)  # Each pool writes an Event.
        measure("a source that fails", daemon, source)


def measure(title, daemon, source):
    source.requests.clear()
    before = cpu_seconds(daemon)
    time.sleep(SPAN_S)
    print(
        f"  {title:28}{len(source.requests) / SPAN_S:6.0f} polls/s"
        f"{(cpu_seconds(daemon) - before) / SPAN_S:7.3f} cores"
        f"{memory_mib(daemon, 'VmHWM'):6.1f} MiB{open_files(daemon):5} files"
    )
