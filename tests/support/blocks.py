from urllib.parse import quote

from .waiting import until

OPEN = {"auth": {"disabled": True}}

# Everything that Kubernetes or a careless quoting would change.
AWKWARD = '$(POD_NAME) $$ $$(POD_IP) ${HOME} `id` "two  words" \\n %s é\n\tsecond line;'


def writes_awkward_text(path):
    return f"cat >{path} <<'END'\n{AWKWARD}\nEND\n"


class Blocks:
    """The blocks of one pool, through the HTTP API."""

    def __init__(self, daemon, pool="pool"):
        self.daemon = daemon
        self.path = f"/v1/pools/{pool}/blocks"

    def request(self, method, id, body=None):
        return self.daemon.request(method, f"{self.path}/{quote(id, safe='')}", body)

    def put(self, id, command):
        return self.request("PUT", id, {"command": command})

    def cancel(self, id):
        return self.request("DELETE", id).ok

    def get(self, id):
        return self.request("GET", id).ok

    def all(self):
        return {block["id"]: block for block in self.daemon.get(self.path).ok["blocks"]}

    def reach(self, id, state, timeout=90):
        def reached():
            block = self.get(id)
            assert block["state"] == state, block
            return block

        return until(reached, timeout, f"block {id} to be {state}")
