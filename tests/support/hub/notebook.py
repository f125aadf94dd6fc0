import json
import uuid
from contextlib import closing

import websocket

from ..http import request


class Notebook:
    """A notebook with a running kernel, reached through the hub's proxy."""

    NAME = "work.ipynb"

    def __init__(self, server, token):
        self.server, self.headers = server, {"Authorization": f"token {token}"}
        session = {
            "name": self.NAME,
            "path": self.NAME,
            "type": "notebook",
            "kernel": {"name": "python3"},
        }
        kernel = request("POST", f"{server}api/sessions", session, self.headers).ok["kernel"]["id"]
        self.channels = f"ws{server.removeprefix('http')}api/kernels/{kernel}/channels"

    def kill_kernel(self):
        """It gets no chance to close anything. The server starts another."""
        socket = websocket.create_connection(self.channels, timeout=240, header=self.headers)
        with closing(socket):
            self._send(socket, "import os; os.kill(os.getpid(), 9)")
            while json.loads(socket.recv())["content"].get("execution_state") != "restarting":
                pass

    def save(self, source):
        """Writes the file, with one cell that has not run."""
        cell = {"cell_type": "code", "source": source, "outputs": [], "execution_count": None}
        content = {"cells": [cell | {"metadata": {}}], "nbformat": 4, "nbformat_minor": 4}
        metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        body = {"type": "notebook", "content": content | {"metadata": metadata}}
        assert request("PUT", f"{self.server}api/contents/{self.NAME}", body, self.headers).ok

    def run(self, code):
        """Runs a cell, and returns what it printed."""
        # The server drops a connection that answers no pings, as one would between cells.
        socket = websocket.create_connection(self.channels, timeout=240, header=self.headers)
        with closing(socket):
            return self._execute(socket, code)

    def _send(self, socket, code):
        cell = uuid.uuid4().hex
        header = {"msg_id": cell, "msg_type": "execute_request", "session": cell, "version": "5.3"}
        message = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
        socket.send(json.dumps(message | {"content": {"code": code, "silent": False}}))
        return cell

    def _execute(self, socket, code):
        cell, printed = self._send(socket, code), ""
        while True:
            reply = json.loads(socket.recv())
            kind, content = reply["msg_type"], reply["content"]
            if reply["parent_header"].get("msg_id") != cell:
                continue
            assert kind != "error", "\n".join(content["traceback"])
            if kind == "stream":
                print(content["text"], end="")
                printed += content["text"] if content["name"] == "stdout" else ""
            if kind == "status" and content["execution_state"] == "idle":
                return printed

    def value(self, expression):
        return json.loads(self.run(f"print(__import__('json').dumps({expression}))"))
