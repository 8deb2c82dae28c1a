import os

import pytest
from click.testing import CliRunner

from verdictd.daemon.cli.root import cli


@pytest.fixture
def run():
    """Runs a command on a home, in this process, and gives its output."""

    def command(home, *arguments, fails=False):
        env = {"VERDICTD_HOME": str(home), "VERDICTD_DB": None, "VERDICTD_SOCKET": None, "ACTARI_POLICY_CONFIG": None}
        result = CliRunner().invoke(cli, list(map(str, arguments)), env=env, catch_exceptions=False)
        assert result.exit_code == int(fails), result.output
        return result.output

    os.umask(umask := os.umask(0))
    yield command
    os.umask(umask)
