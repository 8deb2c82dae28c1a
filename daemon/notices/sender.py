"""Follows the journal for one channel, and delivers each notice in order, at least once. No write waits for it."""

from pathlib import Path

import anyio
import anyio.lowlevel
import msgspec
import structlog
from anyio import to_thread

from verdictd.actors.feed import Feed
from verdictd.daemon.host.config import NotifyConfig
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.sandbox.environment import clean_environment
from verdictd.daemon.host.sandbox.process import Child, run_child
from verdictd.daemon.host.tail import Tail
from verdictd.daemon.host.textfiles import replace_text
from verdictd.daemon.journal import events
from verdictd.daemon.journal.journal import Journal
from verdictd.daemon.journal.rows import last_seq
from verdictd.daemon.notices.channels import CHANNELS, channels_of
from verdictd.daemon.notices.notice import EVENTS_OF_KIND, Notice, notice_of

_EVENTS_PER_READ = 200
_UNSAVED_EVENTS_MAX = 10_000
_DELIVERY_S_MAX = 30
_RETRY_S_MIN, _RETRY_S_MAX = 0.5, 300
_DESKTOP_VARIABLES = ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")
log = structlog.get_logger()


class Delivered(msgspec.Struct, frozen=True):
    seq: int
    """Every notice up to this event has been delivered."""
    problem: str | None = None
    """Why the next one has not."""


def progress_path(home: Home, channel: str) -> Path:
    return home.root / f"notify-{channel}.json"


def saved_progress(home: Home, channel: str) -> Delivered | None:
    try:
        return msgspec.json.decode(progress_path(home, channel).read_bytes(), type=Delivered)
    except OSError, msgspec.DecodeError:
        return None


async def send_notices(home: Home, journal: Journal, feed: Feed, config: NotifyConfig) -> None:
    for name in CHANNELS - channels_of(config).keys():
        # Turned on again, it starts from then, and does not bring up all that happened meanwhile.
        progress_path(home, name).unlink(missing_ok=True)
    async with anyio.create_task_group() as group:
        for name in channels_of(config):
            group.start_soon(NoticeSender(home, journal, feed, config, name).run)


class NoticeSender:
    def __init__(self, home: Home, journal: Journal, feed: Feed, config: NotifyConfig, name: str) -> None:
        self._home, self._db, self._feed, self._config = home, journal.db, feed, config
        self._name, self._channel = name, channels_of(config)[name]
        saved = saved_progress(home, name)
        # A restored backup can be shorter than the journal that it replaced.
        head = last_seq(journal.db)
        self._seq = self._saved_seq = min(saved.seq, head) if saved else head

    async def run(self) -> None:
        self._save()
        try:
            while True:
                while self._seq < (head := last_seq(self._db)):
                    await self._advance_to(min(head, self._seq + _EVENTS_PER_READ))
                await self._feed.wait_for_change()
        finally:
            self._save()

    async def _advance_to(self, end: int) -> None:
        types = tuple(event.__name__ for kind in self._config.kinds for event in EVENTS_OF_KIND[kind])
        records = events.after(self._db, {"type": types}, self._seq, _EVENTS_PER_READ, end)
        for notice in [notice for record in records if (notice := notice_of(record))]:
            await self._deliver(notice)
            self._seq = notice.seq
            await to_thread.run_sync(self._save)
        self._seq = end
        if end - self._saved_seq > _UNSAVED_EVENTS_MAX:
            await to_thread.run_sync(self._save)
        await anyio.lowlevel.checkpoint()

    async def _deliver(self, notice: Notice) -> None:
        facts, delay_s = {"task_id": notice.task_id, "channel": self._name, "seq": notice.seq}, _RETRY_S_MIN
        while problem := await self._attempt(notice):
            # The program's own words stay out of the log, since they can quote a webhook's secret address.
            log.warning("notice_failed", **facts, retry_in_s=delay_s)
            await to_thread.run_sync(self._save, problem)
            await anyio.sleep(delay_s)
            delay_s = min(2 * delay_s, _RETRY_S_MAX)
        log.info("notice_sent", **facts, kind=notice.kind)

    async def _attempt(self, notice: Notice) -> str | None:
        (argv, stdin), home, output = self._channel(notice), self._home, Tail(300)
        env = clean_environment((*_DESKTOP_VARIABLES, *self._config.env))
        try:
            child = Child(argv, home.root, env, _DELIVERY_S_MAX, stdin)
            exit_code = await run_child(child, output.write)
        except OSError as error:
            return f"{argv[0]} cannot start: {error.strerror}."
        ending = f"ran for over {_DELIVERY_S_MAX} s" if exit_code is None else f"exited with {exit_code}"
        return None if exit_code == 0 else f"{argv[0]} {ending}. {output.text.strip()}".strip()

    def _save(self, problem: str | None = None) -> None:
        self._saved_seq = self._seq
        text = msgspec.json.encode(Delivered(self._seq, problem)).decode()
        try:
            replace_text(progress_path(self._home, self._name), text)
        except OSError as error:
            # That costs a repeated notice after a restart, which is no reason to stop.
            log.warning("notice_progress_not_saved", channel=self._name, error=error.strerror)
