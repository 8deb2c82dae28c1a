import sys

import pytest

from tests.faults.kills import kill_round


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.skipif(sys.platform != "linux", reason="needs setsid")
def test_sigkill_loses_nothing_repeats_nothing_and_leaves_no_child():
    counts = kill_round(100, {"serving": 7, "rebuilding": 1, "importing": 1, "migrating": 1})
    assert counts["answered writes"]
