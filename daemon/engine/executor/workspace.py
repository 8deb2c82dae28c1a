"""An executor's folder. It lasts from a task's first run until the task is closed or waits for the person.

The executor can write to its `.git`, so the daemon never reads that one: it puts back a copy of its own first.
"""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.ecosystems import every
from verdictd.daemon.host.files import find, is_direct, refuse_links, remove_tree
from verdictd.daemon.host.git import lfs, submodules
from verdictd.daemon.host.git.command import NO_USER_CONFIG, Git
from verdictd.daemon.host.git.worktree import WorkTree
from verdictd.daemon.host.home import Home
from verdictd.daemon.host.secrets.hiding import Secrets
from verdictd.daemon.host.secrets.sources import setup_secrets
from verdictd.protocol.identity import digest
from verdictd.protocol.review.results import CheckRun


def workspace_of(home: Home, task_id: str) -> Path:
    return home.workspaces / digest(task_id)[:12]


def base_of(folder: Path) -> str | None:
    """Give the commit that a workspace was made from, or None unless the workspace is whole."""
    return (folder / "base").read_text() if (folder / "base").exists() else None


def tasks_with_workspaces(home: Home) -> dict[Path, str]:
    names = {folder: folder / "task" for folder in home.workspaces.glob("*")}
    return {folder: name.read_text(encoding="utf-8") if name.exists() else "" for folder, name in names.items()}


class Workspace:
    def __init__(self, run: Run) -> None:
        self.folder = workspace_of(run.home, run.job.task_id)
        self.objects = self.folder / "objects"
        """Its own history, where the store would show every other task's work too."""
        self._run = run
        self._own_git = self.folder / "git"
        self.checkout = Checkout(run, "work", self.folder)

    async def make(self, also: str | None) -> CheckRun | None:
        """Make the workspace if it is missing, with the commit `also` in reach. Gives the setup step that failed."""
        pin = self._run.job.pin
        if base_of(self.folder) == pin.base:
            return None
        await to_thread.run_sync(self._clear)
        self.checkout = await Checkout.create(self._run, "work", pin.base if pin.is_empty else pin.commit, self.folder)
        await to_thread.run_sync(self._keep_git, also)
        failed = next((step for step in await self.checkout.set_up() if not step.is_green), None)
        # Where the executor's earlier work broke the setup, mending that is its job.
        if failed and pin.is_empty:
            return failed
        await to_thread.run_sync(self._hide_what_setup_made)
        (self.folder / "base").write_text(pin.base)
        return None

    def hand_over(self) -> None:
        self._restore_git()
        (self.checkout.top / ".git/objects/info/alternates").write_bytes(os.fsencode(self.objects) + b"\n")

    def take_back(self) -> WorkTree:
        """Call it only when none of the executor's processes is left."""
        self._restore_git()
        top, pin = self.checkout.top, self._run.job.pin
        for path, _, _ in submodules.trees(self._run.store.git, pin.commit):
            if is_direct(top / path):
                _remove(top / path / ".git")
        work = WorkTree.at(top)
        assert work
        return replace(work, subfolder=pin.subfolder)

    def _clear(self) -> None:
        remove_tree(self.folder)
        (self.objects / "pack").mkdir(parents=True)
        (self.folder / "task").write_text(self._run.job.task_id, encoding="utf-8")

    def _keep_git(self, also: str | None) -> None:
        top = self.checkout.top
        shutil.copytree(top / ".git", self._own_git)
        wanted = Git(top, NO_USER_CONFIG).text("rev-parse", "--all", *filter(None, [also]))
        packing = ("pack-objects", "--quiet", "--revs", "--missing=allow-any", str(self.objects / "pack/pack"))
        self._run.store.git.text(*packing, stdin=f"{wanted}\n")

    def _hide_what_setup_made(self) -> None:
        """It is nobody's work and must not land, and the secrets of `setup_env` were for the setup alone."""
        self._restore_git()
        git = Git(self.checkout.top, NO_USER_CONFIG)
        pointers = lfs.pointers(git) if self._run.job.uses_lfs else {}  # Those files were filled in.
        edited = git.fields("diff-files", "-z", "--name-only", "--ignore-submodules")
        git.fields(
            "checkout-index", "--force", "-z", "--stdin", stdin=[path for path in edited if path not in pointers]
        )
        secrets = Secrets(setup_secrets(self._run.config.review.setup_env))
        for path in (path for glob in every("settings") for path in find(self.checkout.private_home, glob)):
            if secrets and is_direct(path) and path.is_file() and secrets.places_in(path.read_bytes()):
                path.unlink()
        made = git.fields("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
        patterns = ("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in made)
        (self._own_git / "info/exclude").write_bytes(os.fsencode("\n".join([*patterns, *every("byproducts"), ""])))

    def _restore_git(self) -> None:
        refuse_links(self.checkout.top)
        _remove(self.checkout.top / ".git")
        shutil.copytree(self._own_git, self.checkout.top / ".git")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    path.unlink(missing_ok=True)
