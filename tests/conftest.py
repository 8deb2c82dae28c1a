import itertools

import pytest
import structlog
from hypothesis import settings

from tests.support.autopilot import GATEKEEPER_PORT
from tests.support.daemon import TestDaemon
from tests.support.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# By default structlog colours the source of each traceback, which takes longer than the tests that log them.
structlog.configure(processors=[structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)])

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
