"""`verdictd init`, step by step."""

import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from verdictd.daemon.cli.connecting import connect
from verdictd.daemon.cli.screen import hints, prose, say
from verdictd.daemon.cli.signing_in import become_person
from verdictd.daemon.cli.wording import show_finding
from verdictd.daemon.client.blocking import Client
from verdictd.daemon.host.agents import AGENT_CLIS
from verdictd.daemon.host.ecosystems import propose
from verdictd.daemon.host.git.command import GitError
from verdictd.daemon.host.git.worktree import WorkTree, committed_in
from verdictd.daemon.host.home import Home, SetupError
from verdictd.daemon.host.plaintext import visible
from verdictd.daemon.onboarding import wiring
from verdictd.daemon.services.callers import in_main_work_tree
from verdictd.daemon.wording.events import Span
from verdictd.protocol.review.results import Gate

_OUTPUT_LINES_SHOWN = 25
_NOT_THE_PERSON = "Only the person can set a project's checks, and VERDICTD_TOKEN is not theirs. Nothing was changed."
_OTHER_COMMANDS = "Give your own with `verdictd init --setup COMMAND --check COMMAND`."


class Walkthrough:
    def __init__(self, *, takes_all: bool) -> None:
        self._takes_all = takes_all
        self._home = Home.from_environment()

    def run(self, folder: Path | None, name: str | None, given: dict[str, list[str]]) -> None:
        root = _root(folder)
        with connect() as client:
            become_person(client, "verdictd init", may_choose=True)
            if client.call("whereabouts")["caller_kind"] != "user":
                raise SetupError(_NOT_THE_PERSON)
            project, root = self._register(client, root, name, is_named=folder is not None)
            self._settle_policy(client, project, root, given)
        is_wired = self._wire(root)
        say("\nNext:")
        hints(('add "What you want done" --ai', "write a task, then ask an agent to take it"), ("status", "follow it"))
        sys.exit(not is_wired)

    def _agrees(self, question: str) -> bool:
        return self._takes_all or click.confirm(visible(question), default=True)

    def _agrees_in_person(self, question: str) -> bool:
        """Ask a question that `--yes` does not answer."""
        if self._takes_all:
            say(question, Span(" No: `--yes` does not cover this.", "warning"))
        return not self._takes_all and click.confirm(visible(question), default=False)

    def _register(self, client: Client, root: Path, name: str | None, *, is_named: bool) -> tuple[str, Path]:
        here = root if is_named else Path.cwd()
        for match in client.call("resolve_project", path=str(here))["matches"]:
            known = Path(match["root_path"])
            theirs, top, folder = (Path(in_main_work_tree(each) or each) for each in (known, root, here))
            if theirs == top or (theirs.is_relative_to(top) and folder.is_relative_to(theirs)):
                if name not in (None, match["name"]):
                    raise SetupError(f"{known} is already the project {match['name']}. Leave `--name` out.")
                if not match["is_confirmed"]:
                    client.call("register_project", name=match["name"], root_path=str(known))
                say(f"Project {match['name']}: {known}")
                return match["name"], known
        name = name or re.sub(r"[^a-z0-9]+", "-", root.name.lower()).strip("-") or "project"
        for match in client.call("resolve_project", name=name)["matches"]:
            taken = f"The project {name} is at {match['root_path']}."
            if match["name"] == name and not self._agrees_in_person(f"{taken} Has it moved here?"):
                raise SetupError(f"{taken} Give this one another name with `--name`.")
        # With `force`, a name or a folder that merely resembles another project's is no obstacle.
        client.call("register_project", name=name, root_path=str(root), force=True)
        say(f"Registered the project {name}: {root}")
        return name, root

    def _settle_policy(self, client: Client, project: str, root: Path, given: dict[str, list[str]]) -> None:
        before = client.call("get_policy", project=project)["policy"]
        review = before["review"] | ({} if before["review"]["checks"] else _proposal(root, given)) | given
        policy = before | {"review": review}
        for label, commands in (("setup", review["setup"]), ("check", review["checks"])):
            for command in commands:
                say(f"  {label}: {command}")
        if not review["checks"]:
            say(f"No test command was found in HEAD, so only a task's own checks will run. {_OTHER_COMMANDS}")
        elif not self._agrees("Try them on a fresh checkout of HEAD?"):
            raise SetupError(f"The policy was not changed. {_OTHER_COMMANDS}")
        else:
            say("Running them: setup with the network, checks without it unless the policy allows it…")
        trial = client.call("try_policy", project=project, policy=policy)
        if trial["gate"] is not None:
            excused = self._judge(msgspec.convert(trial["gate"], Gate), is_sandboxed=trial["is_sandboxed"])
            review["known_failures"] = list(dict.fromkeys([*review["known_failures"], *excused]))
        say()
        for finding in trial["reviewers"]:
            show_finding(finding)
        is_unfit = "reviewers" in given and any(finding["state"] == "problem" for finding in trial["reviewers"])
        if is_unfit and not self._agrees_in_person("That reviewer cannot work yet. Use it all the same?"):
            raise SetupError("The policy was not changed. Fix that reviewer, or name another.")
        if policy == before:
            say("The policy stays as it is.")
        elif self._agrees("Save these checks and this reviewer as the project's policy?"):
            client.call("set_policy", project=project, policy=policy)
            say("The policy is saved in the journal, where no agent can edit it. `verdictd policy` shows it.")

    def _judge(self, gate: Gate, *, is_sandboxed: bool) -> list[str]:
        """Show how the trial went. Gives the failing tests that the person wants to go on with."""
        for run in gate.runs:
            outcome = Span("passed", "good") if run.is_green else Span("FAILED", "bad")
            say("  ", outcome, f" in {run.seconds:.1f} s: {run.summary}")
            if not run.is_green:
                prose("\n".join(run.output.splitlines()[-_OUTPUT_LINES_SHOWN:]), "faint", indent=6)
        if not (gate.cannot_run or gate.returns or gate.red_baseline):
            say(f"They work on HEAD, {'in the sandbox' if is_sandboxed else 'with the sandbox off'}.")
            return []
        for problem in [gate.cannot_run] if gate.cannot_run else [*gate.returns, *gate.red_baseline]:
            say(problem.partition("\n")[0])
        red = [run for run in gate.runs if not run.is_green]
        if red and not gate.cannot_run and all(run.failures for run in red):
            failing = list(dict.fromkeys(test for run in red for test in run.failures))
            if self._agrees_in_person(f"List those {len(failing)} as known failures, so that they hold up no task?"):
                return failing
        if not self._agrees_in_person(
            "They do not pass on HEAD, so no task would be accepted without you. Go on with them?"
        ):
            raise SetupError(
                "The checks do not pass on a fresh checkout of HEAD, so the policy was not changed. "
                f"Commit what they need, and run `verdictd init` again. {_OTHER_COMMANDS}"
            )
        return []

    def _wire(self, root: Path) -> bool:
        """Say whether all went well. One CLI's trouble does not hold up the others."""
        say()
        clis = [name for name, cli in AGENT_CLIS.items() if cli.program()]
        if not clis:
            say("No agent CLI is on your PATH. For any other MCP client, the server's command is `verdictd connect`.")
        plans: list[Callable[[], wiring.Change | None]] = [
            *(partial(plan, cli, self._home) for cli in clis for plan in (wiring.add_server, wiring.add_stop_hook)),
            *(partial(wiring.add_section, path) for path in wiring.instruction_files(root, clis)),
        ]
        went_well = True
        for plan in plans:
            try:
                change = plan()
                if change and (self._agrees_in_person if change.is_replacement else self._agrees)(change.question):
                    say(change.make())
            except (SetupError, OSError) as error:
                say(Span(f"Not done: {error}", "bad"), err=True)
                went_well = False
        return went_well


def _root(folder: Path | None) -> Path:
    try:
        work = WorkTree.at(folder or Path.cwd())
    except GitError as error:
        raise SetupError(f"The repository cannot be read: {error}") from None
    if work is None or not work.head():
        raise SetupError("verdictd reviews work in a git repository that has a commit. Run this in one, or make one.")
    # A linked work tree may be removed any day, so the project is its main one.
    is_linked = work.git_dir != work.common_dir and work.common_dir.name == ".git"
    return (work.common_dir.parent if is_linked else work.top) / (work.subfolder if folder else "")


def _proposal(root: Path, given: dict[str, list[str]]) -> dict[str, Any]:
    if given.keys() >= {"setup", "checks"} or not (recipes := propose(committed_in(root))):
        return {}
    say(f"Found {' and '.join(recipe.tool for recipe in recipes)}.")
    return {key: [each for recipe in recipes for each in getattr(recipe, key)] for key in ("setup", "checks", "keep")}
