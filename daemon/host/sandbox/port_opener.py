"""Opens listening ports on a sandbox's loopback, and hands them to the daemon.

Only a process with a single thread can enter the sandbox's namespaces, so this is one of its own.
"""

import os
import socket
import sys
from contextlib import suppress


def main() -> None:
    user_namespace, network_namespace, *ports = map(int, sys.argv[1:])
    os.setns(user_namespace)
    os.setns(network_namespace)
    listeners = [socket.create_server(("127.0.0.1", port)) for port in ports]
    with suppress(OSError):  # The machine may have no IPv6.
        listeners += [socket.create_server(("::1", port), family=socket.AF_INET6) for port in ports]
    socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno() for listener in listeners])


if __name__ == "__main__":
    main()
