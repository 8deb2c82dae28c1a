"""Taking the socket's path, without taking it from a daemon that is alive."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from verdictd.daemon.home import Home, SetupError
from verdictd.protocol.limits import CONNECTIONS_MAX


@contextmanager
def listening(home: Home) -> Iterator[socket.socket]:
    address = home.socket_address()
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(address) == 0:
            raise SetupError(
                f"Another daemon is listening at {address}. Stop it first, or set another VERDICTD_SOCKET."
            )
    if home.socket.is_socket():
        home.socket.unlink()
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError as error:
            raise SetupError(f"The socket {address} cannot be made: {error.strerror}. Check VERDICTD_SOCKET.") from None
        try:
            listener.listen(CONNECTIONS_MAX)
            yield listener
        finally:
            home.socket.unlink(missing_ok=True)
