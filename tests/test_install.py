import shutil
import subprocess
import sys

import pytest

from tests.support.checkout import ROOT, copy_of_the_checkout
from tests.support.daemon import path_without_agent_clis
from tests.support.repository import Repository
from verdictd.daemon.host.home import VERDICTD


def assert_demo_plays(command, folder, path):
    done = subprocess.run(
        [*command, "demo"], cwd=folder, env={"PATH": path, "HOME": folder}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for shown in ("scripted", "refused: self_acceptance", "LeaseExpired", "rework_limit"):
        assert shown in done.stdout
    return done.stdout


def test_the_demo_says_so_where_there_is_no_sandbox(tmp_path):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    assert "no sandbox" in assert_demo_plays(VERDICTD, tmp_path, str(tmp_path))


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_plays_the_demo_outside_the_checkout(tmp_path, source):
    copy = copy_of_the_checkout(tmp_path / "source")
    Repository.create(copy).commit()
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip, wanted = [tmp_path / "venv/bin/pip", "--quiet"], f"git+{copy.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, copy], check=True)
        [wanted] = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", wanted], check=True)
    shutil.rmtree(copy)
    assert "no sandbox" not in assert_demo_plays([tmp_path / "venv/bin/verdictd"], tmp_path, path_without_agent_clis())
