"""The listening socket: systemd's, or our own, without taking its path from a daemon that is alive."""

import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.main.systemd import passed_socket
from verdictd.protocol.limits import CONNECTIONS_MAX


def listening(home: Home) -> AbstractContextManager[socket.socket]:
    passed = passed_socket()
    if passed is None:
        return _bound(home)
    # Anything else, such as a TCP port, would let in callers that the home's permissions keep out.
    if Path(str(passed.getsockname())).resolve() != home.socket:
        raise SetupError(
            f"systemd passed the socket {passed.getsockname()}, and clients look for {home.socket}. "
            "Run `verdictd install` again."
        )
    return passed


@contextmanager
def _bound(home: Home) -> Iterator[socket.socket]:
    address = home.socket_address()
    if home.is_listening():
        raise SetupError(f"Another daemon is listening at {address}. Stop it first, or set another VERDICTD_SOCKET.")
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
