"""The ways a notice can go out. Each turns it into a program's arguments and input."""

import html
import sys
from collections.abc import Callable, Sequence

import msgspec

from verdictd.daemon.host.config import NotifyConfig
from verdictd.daemon.host.plaintext import visible
from verdictd.daemon.notices.notice import Notice

Channel = Callable[[Notice], tuple[Sequence[str], bytes]]
CHANNELS = frozenset({"command", "desktop"})
DESKTOP_NOTIFIER = "osascript" if sys.platform == "darwin" else "notify-send"
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


def channels_of(config: NotifyConfig) -> dict[str, Channel]:
    channels: dict[str, Channel] = {}
    if config.command:
        channels["command"] = lambda notice: (config.command, msgspec.json.encode(notice) + b"\n")
    if config.desktop:
        channels["desktop"] = _desktop
    return channels


def _desktop(notice: Notice) -> tuple[Sequence[str], bytes]:
    about = f"{notice.title}\n{notice.task_id}" if notice.title else notice.detail or ""
    heading, body = visible(f"verdictd: {notice.summary}"), visible(about)
    if sys.platform == "darwin":
        return [DESKTOP_NOTIFIER, "-e", _APPLESCRIPT, heading, body], b""
    # notify-send reads backslash escapes in the body, and the desktop reads markup in it.
    body = html.escape(body, quote=False).replace("\\", "\\\\")
    return [DESKTOP_NOTIFIER, "--app-name=verdictd", "--", heading, body], b""
