"""One user's latency beside another who calls as fast as it can."""

import statistics
import subprocess
import time

from support.daemon import Daemon
from support.group import make, with_users

from .rig import CONTAINER, Link, ready_made, rounds, shuffled

# For wrk: how each kind of flood makes its nth request.
FLOODS = {
    "nothing": None,
    "status reads": "'GET', '/v1/pools/loud'",
    "targets of 0 and 50": """'PUT', '/v1/pools/loud/scale', nil, '{"target":'..n%2*50 ..'}'""",
    "writes of a 500 KB state": """n%2 == 1 and 'PUT' or 'DELETE',
        '/v1/pools/blocks/blocks/'..run..math.ceil(n/2), nil, '{"command":"true"}'""",
    "logs": "'GET', '/v1/pools/logs/workers/'..pod..'/logs'",
}


def serve(rig):
    work = {"max": 50, "expireAfter": "1h", "template": {"spec": {"containers": [CONTAINER]}}}
    profiles = {"work": work, "blocks": work | {"mode": "blocks", "max": 0}}
    config = {"namespace": rig.ns.name, "profiles": profiles}
    config = with_users(config, rig.folder, "loud", "quiet")
    daemon = Daemon(rig.folder / "neighbour", config, token="admin")
    rig.daemons.append(daemon)
    daemon.start()
    for pool, user in {"quiet": "quiet", "loud": "loud", "logs": "loud"}.items():
        assert make(daemon, pool, user).ok
    assert make(daemon, "blocks", "loud", profile="blocks").ok
    for number in range(8):
        body = {"command": "#" * 62_000}
        assert daemon.request("PUT", f"/v1/pools/blocks/blocks/large-{number}", body).ok
    daemon.pool("logs").scale(1)
    return daemon, daemon.pool("logs").settle(pending=1)[0]


def sample(daemon, seconds):
    """Times a status read, and a scale call that must be stored."""
    link, times = Link(daemon.url), {"status": [], "scale": []}
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        change = {"ttlSeconds": 1000 + len(times["scale"])}
        calls = {
            "status": ready_made("GET", "/v1/pools/quiet", None, "quiet"),
            "scale": ready_made("PUT", "/v1/pools/quiet/scale", change, "quiet"),
        }
        for kind, call in calls.items():
            time.sleep(0.02)
            start = time.perf_counter()
            link.exchange(call)
            times[kind].append(time.perf_counter() - start)
    return times


def neighbour(rig, seconds=8):
    daemon, pod = serve(rig)
    times = {name: {"status": [], "scale": []} for name in FLOODS}
    for number in rounds(2):
        for name in shuffled(FLOODS, number):
            flood = None
            if FLOODS[name]:
                script = rig.folder / "flood.lua"
                script.write_text(
                    f"n, run, pod = 0, 'r{number}-', '{pod}'\n"
                    "wrk.headers.Authorization = 'Bearer loud'\n"
                    f"request = function() n = n + 1; return wrk.format({FLOODS[name]}) end"
                )
                options = ["-t1", "-c16", f"-d{seconds}s", "--timeout", "30s", "-s", script]
                flood = subprocess.Popen(["wrk", *options, daemon.url], stdout=subprocess.DEVNULL)
            for kind, values in sample(daemon, seconds).items():
                times[name][kind] += values
            assert flood is None or flood.wait() == 0
            daemon.pool("loud").scale(0)
            time.sleep(9)  # Until the caller has its whole allowance again.

    print(f"{'median beside':28}{'status':>18}{'scale':>18}")
    for name, kinds in times.items():
        medians = {kind: statistics.median(values) for kind, values in kinds.items()}
        cells = (
            f"{median * 1e3:8.2f} ms {median / statistics.median(times['nothing'][kind]):5.2f}x"
            for kind, median in medians.items()
        )
        print(f"{name:28}", *cells)
