import subprocess
import sys


def run_cases(cases, *namespaces):
    """Run a file of tests as the root of namespaces of its own, where it can mount disks and make up a network."""
    command = ["unshare", "--map-root-user", *namespaces, sys.executable, "-m", "pytest", "-q", str(cases)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
