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
        path = f"/api/v1/namespaces/{namespace}/pods?watch=true"
        self.watch = subprocess.Popen(["kubectl", "get", "--raw", path], stdout=subprocess.PIPE)
        threading.Thread(target=self._read, daemon=True).start()

    def close(self):
        self.watch.kill()
        self.watch.wait()

    def seconds(self):
        """By the labels for owner and profile. Every pod must have ended."""
        assert self.starts.keys() == self.ends.keys()
        total = Counter()
        for pod, labels in self.labels.items():
            key = labels["podpool/owner"], labels["podpool/profile"]
            total[key] += self.ends[pod] - self.starts[pod]
        return total

    def _read(self):
        for line in self.watch.stdout:
            now, event = time.monotonic(), json.loads(line)
            pod = event["object"]
            if "nodeName" in pod["spec"]:
                uid = pod["metadata"]["uid"]
                self.starts.setdefault(uid, now)
                self.labels[uid] = pod["metadata"]["labels"]
                if event["type"] == "DELETED" or pod["status"]["phase"] in ("Succeeded", "Failed"):
                    self.ends.setdefault(uid, now)
