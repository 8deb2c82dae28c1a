import pytest

from tests.agents.lab import Lab


@pytest.fixture
def lab():
    with Lab() as fresh:
        yield fresh
