import time
from contextlib import suppress

import psutil


def has_ended(process):
    """A SIGKILL takes a moment to land. Init may then reap an orphan at once, between two looks at it, or never."""
    deadline = time.monotonic() + 5
    with suppress(psutil.NoSuchProcess):
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
    return True
