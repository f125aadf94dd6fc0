"""A network namespace with nothing but loopback, where one port leads out."""

import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

PORT = 8000
# A socket stays in the namespace where it was made, whoever holds it.
HAND_OVER_A_LISTENER = f"""
import socket, subprocess, sys
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
parent, listener = socket.socket(fileno=0), socket.create_server(("127.0.0.1", {PORT}))
socket.send_fds(parent, [b"."], [listener.fileno()])
parent.recv(1)
"""


def _copy(source, sink):
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)


def _forward(listener, address):
    host, port = address.rsplit(":", 1)
    with suppress(OSError):
        while True:
            inner, outer = listener.accept()[0], socket.create_connection((host, int(port)))
            for ends in (inner, outer), (outer, inner):
                threading.Thread(target=_copy, args=ends, daemon=True).start()


@contextmanager
def laptop(address):
    """Gives a command that enters it, and the URL that leads from there to `address`."""
    ours, theirs = socket.socketpair()
    command = "unshare", "--net", sys.executable, "-c", HAND_OVER_A_LISTENER
    with subprocess.Popen(command, stdin=theirs) as holder, ours:
        theirs.close()
        with socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0]) as listener:
            threading.Thread(target=_forward, args=(listener, address), daemon=True).start()
            yield ("nsenter", f"--net=/proc/{holder.pid}/ns/net"), f"http://127.0.0.1:{PORT}"
            listener.shutdown(socket.SHUT_RDWR)
