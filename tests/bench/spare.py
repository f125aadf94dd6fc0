"""How long a worker waits for a node, on a cluster whose autoscaler takes a minute."""

import json
import threading
import time
from collections import defaultdict

from support.node_room import NodeRoom
from support.waiting import until

from .rig import report, rounds

NEW_NODE_S = 60


def autoscale(room, done):
    while not done.wait(0.1):
        if room.pods("", placed=False) and not done.wait(NEW_NODE_S):
            room.add(1)
            until(lambda: not room.pods("", placed=False))


def wait_for_a_node(rig, spare):
    """The cluster has room for the placeholders, and no more."""
    done = threading.Event()
    with NodeRoom(rig.ns, spare) as room:
        pools = {"pool": {"max": 1, "spare": spare, "template": {"spec": room.spec()}}}
        daemon = rig.serve(pools=pools)
        until(lambda: len(room.pods("podpool/spare", placed=True)) == spare)
        autoscaler = threading.Thread(target=autoscale, args=(room, done))
        autoscaler.start()
        start = time.perf_counter()
        daemon.pool().scale(1)
        until(lambda: room.pods("podpool/pool=pool", placed=True), 2 * NEW_NODE_S)
        took = time.perf_counter() - start
        done.set()
        autoscaler.join()
        daemon.pool().scale(0)
        config = json.loads(daemon.config_file.read_text())
        config["pools"]["pool"]["spare"] = 0
        daemon.reload(config)
        until(lambda: not rig.ns.pods())
        daemon.stop()
    return took


def spare(rig):
    samples = defaultdict(list)
    samples["no spare"].append(wait_for_a_node(rig, 0))
    for _ in rounds(7):
        samples["spare: 1"].append(wait_for_a_node(rig, 1))
    report("from the scale call until the worker has its node", samples, "s", "no spare")
