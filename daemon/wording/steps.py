"""Steps as commands that a person can type."""

import shlex
from typing import Any

from verdictd.protocol.inbox import actions
from verdictd.protocol.refusals import Refused, Step

_COMMANDS = {
    "accept": "accept {task} {seen}",
    "amend_task": "amend {task} --edit",
    "delegate": "claim {task}",
    "doctor": "doctor",
    "draft_task": "add",
    "drop_task": 'drop {task} "REASON"',
    "get_policy": "policy show",
    "get_task": "show {task}",
    "list_artifacts": "adr list",
    "list_projects": "projects",
    "list_recurring_tasks": "recurring list",
    "list_tasks": "list",
    "list_tokens": "token list",
    "mark_failed": 'fail {task} "REASON"',
    "record_artifact": "call record_artifact",
    "register_project": "init",
    "request_rework": 'rework {task} "REASON" {seen}',
    "resolve_task": "resolve {task} {choice}",
    "resume_dispatch": "resume -p {project}",
    "retry_review": "retry {task}",
    "set_policy": "policy edit -p {project}",
    "submit_report": "report {task}",
    "task_diff": "show {task} --diff",
    "wait_for_task": "wait {task}",
}
_OPTIONS = {"paths": "--path", "outcome=done-by-user": "--done-by-user"}


def command_for(step: Step, *, task: str = "TASK", project: str = "NAME", seen: str = "") -> str:
    if step.passing and step.passing[0] == "needs_user":
        return "inbox"
    choice = 'continue "COMMENT"' if step.choice == "continue" else step.choice
    return _COMMANDS[step.tool].format(task=shlex.quote(task), project=project, seen=seen, choice=choice).strip()


def for_the_shell(refusal: Refused) -> str:
    def sentence(step: Step) -> str:
        options = [_OPTIONS.get(name, f"--{name.replace('_', '-')}") for name in step.passing if name != "needs_user"]
        return step.sentence(step.tool and f"run `verdictd {command_for(step)}`", options)

    return " ".join([refusal.problem, *map(sentence, refusal.steps)])


def next_steps(task: dict[str, Any], name: str) -> list[tuple[str, str]]:
    """List the commands for a task as the tools give it, each with what it does."""
    if reason := task["needs_user"]:
        seen = f"--round {task['round']} --criteria-version {task['criteria_version']}"
        steps = [each.step for each in actions(reason, task["status"], is_pinned=task["is_pinned"])]
        return [(command_for(step, task=name, project=task["project"], seen=seen), step.to) for step in steps]
    if task.get("successor"):
        return [(f"show {shlex.quote(task['successor'])}", "see the task that continues it")]
    if task["claimed_by"] or task.get("blocked_by"):
        return []
    name = shlex.quote(name)
    if task["status"] == "REPORTED":
        return [(f"wait {name}", "wait for the verdict"), (f"log -f --task {name}", "watch the checks")]
    return [(f"claim {name}", "take it")] if task["status"] in ("DRAFT", "DELEGATED", "REWORK") else []
