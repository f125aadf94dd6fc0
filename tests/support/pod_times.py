import json
import subprocess
import threading
import time
from collections import Counter


class PodTimes:
    """Watches how long each pod of a namespace has a node. Its timestamps are whole seconds, which
    is too coarse for short lives, so this notes when the API server tells of each change.
    """

    def __init__(self, namespace):
        self.starts, self.ends, self.labels = {}, {}, {}
        self.path = f"/api/v1/namespaces/{namespace}/pods?watch=true&resourceVersion="
        # With no version, a watch can time out waiting for the server's cache.
        self.version, self.is_closed, self.opening = "0", False, threading.Lock()
        self._open()
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self):
        with self.opening:
            self.is_closed = True
            self.watch.kill()
        self.watch.wait()

    def seconds(self):
        """By the labels for owner and profile. Every pod must have ended."""
        assert self.starts.keys() == self.ends.keys(), "some pods were not seen to end"
        total = Counter()
        for pod, labels in self.labels.items():
            key = labels["podpool/owner"], labels["podpool/profile"]
            total[key] += self.ends[pod] - self.starts[pod]
        return total

    def _open(self):
        command = ["kubectl", "get", "--raw", self.path + self.version]
        self.watch = subprocess.Popen(command, stdout=subprocess.PIPE)

    def _follow(self):
        """The API server ends a watch that falls behind in a burst."""
        while True:
            with self.watch:
                self._read()
            with self.opening:
                if self.is_closed:
                    return
                self._open()

    def _read(self):
        for line in self.watch.stdout:
            now, event = time.monotonic(), json.loads(line)
            assert event["type"] != "ERROR", event
            pod = event["object"]
            self.version = pod["metadata"]["resourceVersion"]
            if "nodeName" in pod["spec"]:
                uid = pod["metadata"]["uid"]
                self.starts.setdefault(uid, now)
                self.labels[uid] = pod["metadata"]["labels"]
                if event["type"] == "DELETED" or pod["status"]["phase"] in ("Succeeded", "Failed"):
                    self.ends.setdefault(uid, now)
