"""The shell script that starts a policy's `services`, and then a command beside them."""

import shlex
from collections.abc import Sequence

# A service is ready when its command has ended well. One that stays in the foreground is ready two seconds after it
# opens a port, or after ten. Their output is shown only if one fails, and that exits with 126: cannot start.
# Apple's mktemp ignores TMPDIR unless it is given a template.
_START = r"""
listeners() { cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -c ' 0A '; }
start() {
    state=$(mktemp -d "$TMPDIR/service.XXXXXX") before=$(listeners) ticks=200
    (/bin/sh -c "$1"; echo $? >"$state/ended") >"$state/output" 2>&1 </dev/null &
    while [ ! -s "$state/ended" ] && [ $((ticks -= 1)) -gt 0 ]; do
        sleep 0.05
        if [ $ticks -gt 40 ] && [ "$(listeners)" -gt "$before" ]; then ticks=40; fi
    done
    if [ -s "$state/ended" ] && [ "$(cat "$state/ended")" != 0 ]; then
        printf 'A service did not start: %s\n' "$1"
        tail -n 40 "$state/output"
        exit 126
    fi
}
"""


def with_services(services: Sequence[str], command: str) -> str:
    if not services:
        return command
    starts = "".join(f"start {shlex.quote(service)}\n" for service in services)
    return f"{_START}{starts}exec /bin/sh -c {shlex.quote(command)}"
