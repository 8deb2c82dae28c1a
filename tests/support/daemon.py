import json
import os
import shutil
import subprocess
from datetime import UTC, datetime

from verdictd.daemon.cli.connecting import AGENT_MARKS
from verdictd.daemon.client.scratch import ScratchDaemon
from verdictd.daemon.host.home import VERDICTD

AGENT_CLIS = ("claude", "codex", "gemini", "opencode")

# The `script` reviewer stands in for a model: it runs whatever its test wrote for that project.
SCRIPT_REVIEWER = """
[agents.script]
command = ["sh", "-c", 'exec sh "$SCRIPTS/${VERDICTD_TASK_ID%%/*}.sh"']
env = ["SCRIPTS"]
"""
# So does the `worker` executor: it runs the lines of its brief that start with "$ ", with the brief in $BRIEF.
SCRIPT_EXECUTOR = """
[agents.worker]
command = ["bash", "-c", 'BRIEF=$(cat); eval "$(sed -n "s/^[$] //p" <<<"$BRIEF")"']
"""


def path_without_agent_clis():
    folders = os.get_exec_path()
    return os.pathsep.join(each for each in folders if not any(shutil.which(cli, path=each) for cli in AGENT_CLIS))


def zone_where_it_is_noon():
    """Task ids and daily budgets follow the daemon's local day, which must not end during a test."""
    return f"NOON{datetime.now(UTC).hour - 12:+}"


class TestDaemon(ScratchDaemon):
    __test__ = False

    def __init__(self, *, top="", review="", tables="", env=None):
        """`top`, `review` and `tables` are lines for config.toml: at its top, in [review], and at its end."""
        config = f"{top}\n[review]\nretry_delay_s = 0\n{review}\n{SCRIPT_REVIEWER}\n{SCRIPT_EXECUTOR}\n{tables}"
        super().__init__(config, {"PATH": path_without_agent_clis(), "TZ": zone_where_it_is_noon(), **(env or {})})
        self.env = {name: value for name, value in self.env.items() if name not in AGENT_MARKS}
        self.scripts = self.folder / "scripts"
        self.scripts.mkdir()
        self.env["SCRIPTS"] = str(self.scripts)

    def cli(self, *arguments, as_person=False, env=None, **options):
        env = self.env | ({"VERDICTD_TOKEN": self.user_token} if as_person else {}) | (env or {})
        options.setdefault("input", "")
        return subprocess.run([*VERDICTD, *arguments], env=env, capture_output=True, text=True, **options)

    def log_entries(self):
        return [json.loads(line) for line in self.home.log.read_text().splitlines()]
