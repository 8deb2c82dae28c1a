"""What to do next, as commands. The daemon's own advice names MCP tools, which a person cannot type."""

import re
import shlex

from verdictd.daemon.cli.wording import Json

_COMMANDS = {
    "list_tasks with `needs_user`": "inbox",
    "amend_task": "amend",
    "claim_task": "claim",
    "draft_task": "add",
    "drop_task": "drop",
    "get_policy": "policy show",
    "get_task": "show",
    "link_tasks": "link",
    "list_events": "log",
    "list_projects": "projects",
    "list_recurring_tasks": "recurring list",
    "list_artifacts with the kind adr": "adr list",
    "list_tasks": "list",
    "list_tokens": "token list",
    "mark_failed": "fail",
    "register_project": "init",
    "release_task": "release",
    "renew_lease": "renew",
    "request_rework": "rework",
    "resolve_task": "resolve",
    "resume_dispatch": "resume",
    "retry_review": "retry",
    "set_policy": "policy set",
    "submit_report": "report",
    "wait_for_task": "wait",
}
_OPTIONS = ("base", "commit", "criteria_version", "dispute", "evidence", "lease_id", "round", "slug", "workdir")
_PHRASES = {
    **{tool: f"`verdictd {command}`" for tool, command in _COMMANDS.items()},
    **{f"`{name}`": f"--{name.replace('_', '-')}" for name in _OPTIONS},
    "`paths`": "--path",
    "`checks`": "--check",
    "`ai_eligible`": "--ai",
    # These two tools are also plain words.
    "with delegate or claim_task": "with `verdictd claim`",
    "with delegate": "with `verdictd claim`",
    "with accept": "with `verdictd accept`",
    "call accept": "run `verdictd accept`",
    "with the outcome 'done-by-user'": "with --done-by-user",
    "Leave `outcome` out": "Leave --done-by-user out",
}

_JUDGE = (
    ("show {} --diff", "read the work"),
    ("accept {} {seen}", "accept it"),
    ('rework {} "REASON" {seen}', "return it to its author"),
    ('fail {} "REASON"', "close it as failed"),
)
_RESOLVE = (
    ('resolve {} continue "COMMENT"', "draft a successor"),
    ("resolve {} recheck", "review the same work again"),
    ("resolve {} dismiss", "end the matter"),
)
_RETRY = ("retry {}", "review it again")
_TRY_AGAIN = (("resolve {} continue", "have autopilot try afresh"), ("resolve {} dismiss", "keep agents from it"))
_ANSWERS = {
    "rework_limit": _RESOLVE,
    "failed": _RESOLVE,
    "no_verdict": (("doctor", "find what ails the reviewer"), _RETRY, *_JUDGE),
    "no_reviewer": (("policy edit -p {project}", "name a reviewer"), _RETRY, *_JUDGE),
    "cannot_run": (("policy edit -p {project}", "give the checks their `setup` and `copy`"), _RETRY, *_JUDGE),
    "disputed": (("amend {} --edit", "correct the criteria"), _RETRY, *_JUDGE),
    "red_baseline": (("policy edit -p {project}", "list the tests in `known_failures`"), _RETRY, *_JUDGE),
    "budget": (("resume -p {project}", "grant today's budget again"), ("policy edit -p {project}", "raise `per_day`")),
    "cannot_dispatch": (("resume -p {project}", "go on, once that is fixed"), ("doctor", "look for the cause")),
    "task_budget": _TRY_AGAIN,
    "executor_failed": _TRY_AGAIN,
    "not_landed": (
        ("resolve {} recheck", "try the landing again"),
        ("resolve {} continue", "draft a follow-up task"),
        ("resolve {} dismiss", "leave the work off the branch"),
    ),
    "blocker_closed": (("resolve {} dismiss", "go on without the blocker"), ('drop {} "REASON"', "drop it")),
    "abandoned": (
        ("claim {}", "take it yourself"),
        ('fail {} "REASON"', "close it as failed"),
        ("resolve {} dismiss", "leave it for an agent"),
    ),
}
_WITHOUT_PINNED_WORK = ("accept", "rework", "fail", "resolve {} continue", "resolve {} dismiss")
_NEXT = {
    "DRAFT": (("claim {}", "take it"),),
    "DELEGATED": (("claim {}", "take it"),),
    "REPORTED": (("wait {}", "wait for the verdict"), ("log -f --task {}", "watch the checks")),
    "REWORK": (("claim {}", "take it again"),),
}


def for_the_shell(message: str) -> str:
    """A refusal's message with commands and options in place of tools and their arguments."""
    message = message.partition(" This tool takes: ")[0]
    # A policy's keys are quoted as fields, and some are spelt like arguments.
    phrases = f"(?<!field )(?:{'|'.join(map(re.escape, _PHRASES))})"
    message = re.sub(phrases, lambda found: _PHRASES[found[0]], message)
    return re.sub(r"\b[Cc]all(?= `verdictd)", lambda found: "Run" if found[0] == "Call" else "run", message)


def next_steps(task: Json, name: str) -> list[tuple[str, str]]:
    steps: tuple[tuple[str, str], ...]
    if reason := task["needs_user"]:
        steps = _ANSWERS.get(reason, _JUDGE)
        if not task["is_pinned"] and task["status"] in ("REPORTED", "FAILED"):
            steps = tuple(step for step in steps if step[0].startswith(_WITHOUT_PINNED_WORK))
    elif task.get("successor"):
        return [(f"show {shlex.quote(task['successor'])}", "see the task that continues it")]
    else:
        steps = () if task["claimed_by"] or task.get("blocked_by") else _NEXT.get(task["status"], ())
    seen = f"--round {task['round']} --criteria-version {task['criteria_version']}"
    facts = {"project": task["project"], "seen": seen}
    return [(command.format(shlex.quote(name), **facts), meaning) for command, meaning in steps]
