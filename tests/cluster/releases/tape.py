"""Notes the Python package's requests and their answers, in a form that can be played again."""

import json
import re
import threading
import time
from unittest import mock

import podpool
from podpool.transport import Transport
from support.waiting import until

QUIET_S = 0.3
PEM = re.compile(r'-----BEGIN[^"]*')
COUNTERS = re.compile(r"(sequence|silentSeconds)\W+\d+")


class Tape:
    """Requests go one at a time, each to a daemon at rest, so no answer shows a passing state."""

    def __init__(self, daemon):
        self._daemon = daemon
        self._exchanges = []
        self._in_turn = threading.Lock()
        self._patch = mock.patch.object(Transport, "_exchange", self._around(Transport._exchange))

    def __enter__(self):
        self._await_rest()
        self._patch.start()
        return self._exchanges

    def __exit__(self, *exception):
        self._patch.stop()

    def _around(self, exchange):
        def noted(transport, connection, method, path, body):
            # A fixture is no place for a private key, even a useless one.
            entry = {"method": method, "path": path, "body": body and PEM.sub("pem", body.decode())}
            if token := transport._endpoint.current_token():
                entry["token"] = token
            with self._in_turn:
                try:
                    text = exchange(transport, connection, method, path, body)
                except podpool.Refused as refusal:
                    answer = {"detail": refusal.detail}
                    self._note(entry | {"refused": refusal.status, "answer": answer})
                    raise
                self._note(entry | {"answer": json.loads(text) if text[:1] == b"{" else None})
            return text

        return noted

    def _note(self, entry):
        """A poll or a heartbeat that brings nothing new is left out."""
        route = ("method", "path")
        earlier = [e for e in self._exchanges if all(e[key] == entry[key] for key in route)]
        gists = {COUNTERS.sub("", json.dumps(each)) for each in (*earlier[-1:], entry)}
        if not earlier or len(gists) > 1:
            self._exchanges.append(entry)
            if entry["method"] != "GET":
                self._await_rest()

    def _await_rest(self):
        def unchanged():
            before = self._daemon.get("/v1/workers").ok
            time.sleep(QUIET_S)
            return self._daemon.get("/v1/workers").ok == before

        until(unchanged)
