"""When an ADR comes into force, and which others that ends. The answer is recorded, so no later rule can change it.

An agent's version comes into force only through a report made after it, since only then does a reviewer see it.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from verdictd.protocol import events as ev
from verdictd.protocol.events import DONE_BY_USER
from verdictd.protocol.limits import ROW_ID_MAX


class AdrVersion(Struct, frozen=True):
    """An ADR that is proposed or in force."""

    id: int | None
    """None until the journal has stored it."""
    seq: int
    title: str
    task_id: str
    supersedes: tuple[int, ...]
    in_force_seq: int | None = None


def may_enact(record: ev.Record) -> bool:
    match event := record.event:
        case ev.Accepted():
            return event.outcome != DONE_BY_USER
        case ev.ArtifactRecorded():
            return event.kind == "adr" and record.actor.is_user
    return isinstance(event, ev.AdrConfirmed)


def enactments(record: ev.Record, adrs: Sequence[AdrVersion], report_seq: int) -> list[ev.AdrEnacted]:
    """Decides what follows from a record that `may_enact`, given its project's ADRs and its task's latest report."""
    match event := record.event:
        case ev.AdrConfirmed():
            due = [adr for adr in adrs if adr.id == event.artifact_id]
        case ev.ArtifactRecorded():
            new = AdrVersion(None, record.seq or ROW_ID_MAX, event.title, record.task_id, event.supersedes)
            due = [next((adr for adr in adrs if adr.seq == record.seq), new)]
        case _:
            due = proposals(adrs, record.task_id, report_seq)
    enacted = []
    for adr in due:
        ended = ended_by(adr, adrs)
        # The reviewer may not have seen what came into force after the report, so ending that is left to the person.
        if isinstance(event, ev.Accepted) and any((old.in_force_seq or 0) >= report_seq for old in ended):
            continue
        ended += [old for old in adrs if old.in_force_seq is None and old.title == adr.title and old.seq < adr.seq]
        enacted.append(ev.AdrEnacted(artifact_id=adr.id, replaces=tuple(old.id for old in ended if old.id)))
        adrs = [replace(adr, in_force_seq=ROW_ID_MAX) if each is adr else each for each in adrs if each not in ended]
    return enacted


def proposals(adrs: Sequence[AdrVersion], task_id: str, before_seq: int) -> list[AdrVersion]:
    """Picks the latest version of each title that a task proposes. `adrs` are in the order of their ids."""
    own = [adr for adr in adrs if adr.task_id == task_id and adr.in_force_seq is None and adr.seq < before_seq]
    return [adr for _, adr in sorted({adr.title: adr for adr in own}.items())]


def ended_by(adr: AdrVersion, adrs: Sequence[AdrVersion]) -> list[AdrVersion]:
    """Picks the ADRs in force that have its title, or that it supersedes."""
    in_force = (old for old in adrs if old.in_force_seq is not None and old.id != adr.id)
    return [old for old in in_force if old.title == adr.title or old.id in adr.supersedes]
