import hashlib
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


LFS_RULE = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}


def stored_in_lfs(repo, name, content):
    """Leaves what git-lfs leaves: the pointer in the index, and the content in the tree and under .git/lfs."""
    digest = hashlib.sha256(content.encode()).hexdigest()
    repo.write({name: f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"})
    repo.git("add", name)
    repo.git("commit", "-qm", name)
    stored = f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}"
    repo.write({name: content, stored: content})
    return repo.path / stored
