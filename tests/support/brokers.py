"""The real Redis and RabbitMQ, each with its files in a folder and on free ports."""

import os
import signal
import socket
import subprocess
from base64 import b64encode
from contextlib import suppress

from .daemon import free_port
from .http import request
from .waiting import until

PASSWORD = "hush-of-the-broker"


class Server:
    """It can be started again, with what it had stored."""

    def __init__(self, folder, host="127.0.0.1"):
        folder.mkdir(exist_ok=True)
        self.folder, self.host, self.port = folder, host, free_port()
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.signal(signal.SIGKILL)
        self.process.wait()

    def launch(self, command, env=None):
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=env, stdout=log, stderr=log, start_new_session=True
            )

        def is_up():
            if self.process.poll() is not None:
                raise RuntimeError((self.folder / "log").read_text())
            with suppress(OSError):
                return self.answers()

        until(is_up, 180, command[0])

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def stop(self):
        self.process.terminate()
        self.process.wait(60)


class Redis(Server):
    @property
    def url(self):
        return f"redis://:{PASSWORD}@{self.host}:{self.port}/0"

    def start(self):
        options = {"bind": self.host, "port": self.port, "requirepass": PASSWORD}
        options |= {"appendonly": "yes", "save": ""}
        self.launch(["redis-server", *(x for k, v in options.items() for x in (f"--{k}", str(v)))])

    def answers(self):
        with socket.create_connection((self.host, self.port), 5) as connection:
            connection.sendall(f"AUTH {PASSWORD}\r\nPING\r\n".encode())
            lines = connection.makefile("rb")
            return [lines.readline(), lines.readline()] == [b"+OK\r\n", b"+PONG\r\n"]


class RabbitMq(Server):
    USER = "owner"

    def __init__(self, folder, host="127.0.0.1", statistics_ms=500):
        super().__init__(folder, host)
        self.management = f"http://{host}:{(management_port := free_port())}"
        (folder / "plugins").write_text("[rabbitmq_management].")
        (folder / "rabbitmq.conf").write_text(f"""
            listeners.tcp.1 = {host}:{self.port}
            management.tcp.ip = {host}
            management.tcp.port = {management_port}
            collect_statistics_interval = {statistics_ms}
            default_user = {self.USER}
            default_pass = {PASSWORD}
        """)
        self.names_port = str(free_port())

    @property
    def url(self):
        return f"amqp://{self.USER}:{PASSWORD}@{self.host}:{self.port}//"

    def __enter__(self):
        # Erlang would start one of its own, which nothing ends.
        self.names = subprocess.Popen(["epmd", "-address", "127.0.0.1", "-port", self.names_port])
        return super().__enter__()

    def __exit__(self, *_):
        super().__exit__()
        self.names.kill()
        self.names.wait()

    def start(self):
        erlang = "+S 1 +sbwt none -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
        settings = {
            "NODENAME": "rabbit@localhost",
            "DIST_PORT": free_port(),
            "CONFIG_FILE": self.folder / "rabbitmq.conf",
            "ENABLED_PLUGINS_FILE": self.folder / "plugins",
            "MNESIA_BASE": self.folder / "data",
            "LOG_BASE": self.folder,
            "SERVER_ADDITIONAL_ERL_ARGS": erlang,
        }
        env = {f"RABBITMQ_{name}": str(value) for name, value in settings.items()}
        env |= {"HOME": str(self.folder), "ERL_EPMD_PORT": self.names_port}
        self.launch(["/usr/lib/rabbitmq/bin/rabbitmq-server"], os.environ | env)

    def api(self, method, path, body=None):
        login = b64encode(f"{self.USER}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        return request(method, f"{self.management}/api{path}", body, headers)

    def answers(self):
        socket.create_connection((self.host, self.port), 5).close()
        return self.api("GET", "/overview").status == 200

    def declare(self, queue):
        assert self.api("PUT", f"/queues/%2f/{queue}", {"durable": True}).status < 300

    def publish(self, queue, text="work"):
        message = {"routing_key": queue, "payload": text, "payload_encoding": "string"}
        path = "/exchanges/%2f/amq.default/publish"
        assert self.api("POST", path, message | {"properties": {}}).ok["routed"]

    def source(self, queue):
        """As `demand.http` takes it."""
        (self.folder / "password").write_text(PASSWORD)
        return {
            "url": f"{self.management}/api/queues/%2f/{queue}",
            "pointer": "/messages",
            "username": self.USER,
            "passwordFile": str(self.folder / "password"),
        }
