"""The stdio server that a reviewing CLI starts. It only carries bytes to the daemon's end of the tool and back."""

import os
import socket
import sys
import threading


def main() -> None:
    folder, name = os.path.split(sys.argv[1])
    os.chdir(folder)  # The whole path can be too long for a socket's address.
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(name)

    def send() -> None:
        while chunk := os.read(0, 1 << 16):
            connection.sendall(chunk)
        connection.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=send, daemon=True).start()
    while chunk := connection.recv(1 << 16):
        sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
