"""As much of logind as a kubelet needs to take part in a shutdown. The lab runs it."""

import os
import sys

from jeepney import HeaderFields, MessageType, message_bus, new_error, new_method_return
from jeepney.io.blocking import open_dbus_connection

# With less than its shutdownGracePeriod, the kubelet would write to the machine's /etc/systemd.
INHIBIT_DELAY_MICROSECONDS = 24 * 3600 * 10**6


def answer(call, lock):
    method = call.header.fields[HeaderFields.member]
    if method == "Get" and call.body[1] == "InhibitDelayMaxUSec":
        return new_method_return(call, "v", (("t", INHIBIT_DELAY_MICROSECONDS),))
    if method == "Inhibit":
        return new_method_return(call, "h", (lock,))
    return new_error(call, "org.freedesktop.DBus.Error.UnknownMethod")


def serve(address):
    with open_dbus_connection(address, enable_fds=True) as bus, open(os.devnull) as lock:
        bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.login1"))
        print("serving", flush=True)
        while True:
            message = bus.receive()
            if message.header.message_type == MessageType.method_call:
                bus.send(answer(message, lock))


if __name__ == "__main__":
    serve(sys.argv[1])
