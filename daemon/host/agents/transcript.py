"""Running an agent CLI. What it prints is kept in a file, since it can be large, and is read when it ends."""

from collections.abc import Callable
from typing import NamedTuple

from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.host.agents.base import AgentCli, Failure, Start
from verdictd.daemon.host.agents.logins import lend_login
from verdictd.daemon.host.sandbox.process import Child, run_child
from verdictd.daemon.host.secrets.hiding import Secrets
from verdictd.daemon.host.tail import Tail
from verdictd.daemon.host.usage.formats import read_usage
from verdictd.daemon.host.usage.records import FILE_BYTES_MAX, records_in
from verdictd.protocol.usage import Usage

_ERRORS_KEPT_BYTES = 4000


class Transcript(NamedTuple):
    answer: str | Failure
    usage: Usage | None
    exit_code: int | None
    errors: str


async def run_agent(
    cli: AgentCli,
    start: Start,
    secrets: Secrets,
    launch: Callable[[], Child],
    also: Callable[[bytes], None] | None = None,
) -> Transcript:
    """`launch` is called on a thread, once the login is in place. It can raise `SetupError` or `OSError`."""
    errors = Tail(_ERRORS_KEPT_BYTES)
    with (start.own_home.parent / "printed").open("w+b") as file:

        def keep(chunk: bytes) -> None:
            if file.tell() <= FILE_BYTES_MAX:
                file.write(chunk)
                if also:
                    also(chunk)

        def read() -> Transcript:
            too_long = file.tell() > FILE_BYTES_MAX and Failure("error", f"it printed over {FILE_BYTES_MAX} bytes")
            reading, answer = read_usage(records_in(file)), cli.outcome(records_in(file), exit_code, errors.text)
            usage = replace(reading.usage, model=reading.usage.model or start.model) if reading else None
            answer = login.weigh(answer) if isinstance(answer, Failure) and exit_code is not None else answer
            return Transcript(too_long or answer, usage, exit_code, errors.text)

        async with lend_login(cli, start, secrets) as login:
            exit_code = await run_child(await to_thread.run_sync(launch), keep, errors.write)
        return await to_thread.run_sync(read)
