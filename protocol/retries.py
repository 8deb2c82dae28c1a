"""Trying again after a reviewer or an executor broke down. Neither is ever held against the work."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from verdictd.protocol.limits import OUTAGE_DELAY_S_MAX, OUTAGE_S_MAX


class Retries(Struct, frozen=True, omit_defaults=True):
    misses: int = 0
    outages: int = 0
    outage_since: datetime | None = None
    not_before: datetime | None = None

    def next_try(self, now: datetime, delay_s: float, *, is_outage: bool, misses_max: int) -> datetime | None:
        """Say when to try again after one more breakdown, or give None when it is time to ask the person."""
        if not is_outage:
            return None if self.misses + 1 >= misses_max else now + timedelta(seconds=delay_s)
        if (now - (self.outage_since or now)).total_seconds() >= OUTAGE_S_MAX:
            return None
        return now + timedelta(seconds=min(max(delay_s, 1) * 2 ** min(self.outages, 16), OUTAGE_DELAY_S_MAX))

    def after(self, at: datetime, retry_at: datetime | None, *, is_outage: bool) -> Retries:
        if is_outage:
            return replace(self, outages=self.outages + 1, outage_since=self.outage_since or at, not_before=retry_at)
        return replace(self, misses=self.misses + 1, not_before=retry_at)
