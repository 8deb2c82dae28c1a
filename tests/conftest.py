import itertools

import pytest
from hypothesis import settings

from tests.support.autopilot import GATEKEEPER_PORT
from tests.support.daemon import TestDaemon
from tests.support.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_numbers = itertools.count()


@pytest.fixture(scope="session")
def daemon():
    """One real daemon, shared by the tests that neither stop nor reconfigure it."""
    with TestDaemon(top=f"host_ports = [{GATEKEEPER_PORT}]") as running:
        yield running


@pytest.fixture
def own_daemon():
    with TestDaemon(top=f"host_ports = [{GATEKEEPER_PORT}]") as running:
        yield running


@pytest.fixture
def project(daemon):
    """A fresh git repository, registered with the shared daemon."""
    with Project(daemon, f"p{next(_numbers)}x") as registered:
        yield registered
