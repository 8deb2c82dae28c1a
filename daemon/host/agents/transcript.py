"""What an agent CLI prints: kept in a file, since it can be large, and then read for its answer and its usage."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from verdictd.daemon.host.agents.base import AgentCli, Failure
from verdictd.daemon.host.sandbox.process import Child, run_child
from verdictd.daemon.host.tail import Tail
from verdictd.daemon.host.usage.formats import read_usage
from verdictd.daemon.host.usage.records import FILE_BYTES_MAX, records_in
from verdictd.protocol.usage import Usage


async def run_into(path: Path, child: Child, errors: Tail, also: Callable[[bytes], None] | None = None) -> int | None:
    with path.open("wb") as file:

        def keep(chunk: bytes) -> None:
            if file.tell() <= FILE_BYTES_MAX:
                file.write(chunk)
                if also:
                    also(chunk)

        return await run_child(child, keep, errors.write)


def read_transcript(
    cli: AgentCli, printed: Path, exit_code: int | None, errors: str, model: str | None
) -> tuple[str | Failure, Usage | None]:
    with printed.open("rb") as file:
        reading = read_usage(records_in(file))
        answer = cli.outcome(records_in(file), exit_code, errors)
    if printed.stat().st_size > FILE_BYTES_MAX:
        answer = Failure("error", f"it printed over {FILE_BYTES_MAX} bytes")
    return answer, replace(reading.usage, model=reading.usage.model or model) if reading else None
