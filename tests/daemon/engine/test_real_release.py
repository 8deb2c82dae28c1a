"""The main job on input that nobody here wrote: two consecutive source releases of a library from PyPI."""

import shutil
import subprocess
import sys
import tarfile

import pytest

from tests.support.project import Project

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

LIBRARY, OLDER, NEWER = "inflection", "0.3.1", "0.4.0"
RUNS_THE_TESTS = f"""
cd "$VERDICTD_CHECKOUT"
if output=$({sys.executable} -m pytest -q -p no:cacheprovider 2>&1); then verdict=accept; else verdict=rework; fi
echo "verdict: $verdict"
echo "evidence: pytest gave $(echo "$output" | tail -n 1)"
echo "architecture: none"
echo "findings: $(echo "$output" | grep ^FAILED || echo none)"
"""


def unpacked(version, folder):
    download = ["download", "--quiet", "--no-deps", "--no-binary", LIBRARY, "--dest", folder, f"{LIBRARY}=={version}"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with tarfile.open(folder / f"{LIBRARY}-{version}.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / f"{LIBRARY}-{version}"


def test_the_newer_tests_alone_are_returned_and_the_whole_release_is_accepted(daemon, tmp_path):
    older, newer = unpacked(OLDER, tmp_path), unpacked(NEWER, tmp_path)
    with Project(daemon, LIBRARY, files={}) as project:
        shutil.copytree(older, project.repo.path, dirs_exist_ok=True)
        project.repo.commit()
        project.reviewer(RUNS_THE_TESTS)

        tests = f"test_{LIBRARY}.py"
        task = project.review({tests: (newer / tests).read_text()})
        assert task["status"] == "REWORK"
        assert task["verdict"]["findings"][0].startswith(f"FAILED {tests}")

        project.take(task["task_id"])
        shutil.copytree(newer, project.repo.path, dirs_exist_ok=True)
        project.report(task["task_id"], {})
        task = project.wait(task["task_id"])
        assert task["status"] == "ACCEPTED"
        assert "passed" in task["verdict"]["evidence"]
