import os
import subprocess

_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@localhost" for role in ("AUTHOR", "COMMITTER")},
}


class Repository:
    def __init__(self, path):
        self.path = path

    @classmethod
    def create(cls, path, files=None):
        path.mkdir(parents=True, exist_ok=True)
        repository = cls(path)
        repository.git("init", "-q", "-b", "main")
        if files:
            repository.commit(files)
        return repository

    def git(self, *arguments):
        command = ["git", *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.path, env=os.environ | _ENVIRONMENT, text=True).strip()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def commit(self, files=None, message="a commit"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")
