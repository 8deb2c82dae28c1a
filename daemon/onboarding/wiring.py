"""The changes that connect an agent CLI to verdictd. Each is worked out first, and made only when it is agreed."""

import json
import os
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from verdictd.daemon.host.agent_folders import claude_home, codex_home, gemini_home, opencode_config
from verdictd.daemon.host.agents.settings import read_settings
from verdictd.daemon.host.home import VERDICTD, Home, SetupError
from verdictd.daemon.host.textfiles import read_document, read_text, replace_text
from verdictd.daemon.host.usage.records import table_at

_HEADING = "## verdictd"
_SECTION = f"""\
{_HEADING}

Work in this repository counts as done only when verdictd has accepted it. Use its MCP tools:

1. Before you edit, `draft_task` with criteria that a stranger can check, and take it with `delegate`.
   If the person names a task, take that one with `claim_task`.
2. When the work is finished, `submit_report`. If it cannot be done, `mark_failed`.
3. Call `wait_for_task` until the task is closed. If it is returned, take it again, fix the findings and report again.
   If it needs the person, stop and tell them.
"""
_HOOK_ENDING = "verdictd.daemon hook"
_COMMAND_S_MAX = 120


@dataclass(frozen=True)
class Change:
    question: str
    make: Callable[[], str]
    """Says what was done."""
    is_replacement: bool = False
    """It can lose settings of the person's own."""


@dataclass(frozen=True)
class _Hooks:
    folder: Callable[[], Path]
    file: str
    event: str
    afterwards: str = ""


_HOOKS = {
    "claude": _Hooks(claude_home, "settings.json", "Stop"),
    "codex": _Hooks(codex_home, "hooks.json", "Stop", " Codex runs it once you trust it in /hooks."),
    "gemini": _Hooks(gemini_home, "settings.json", "AfterAgent"),
}


def _known_server(cli: str) -> list[object] | None:
    places = {
        "claude": ("mcpServers", [Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")]),
        "codex": ("mcp_servers", [codex_home() / "config.toml"]),
        "gemini": ("mcpServers", [gemini_home() / "settings.json"]),
        "opencode": ("mcp", [opencode_config() / "opencode.jsonc", opencode_config() / "opencode.json"]),
    }
    table, paths = places[cli]
    for path in paths:
        if entry := table_at(read_settings(path), table, "verdictd"):
            command = entry.get("command")
            return command if isinstance(command, list) else [command, *entry.get("args", [])]
    return None


def _own_command(home: Home, name: str) -> list[str]:
    """It depends on neither PATH nor inherited variables, which some clients strip."""
    variables = [f"{variable}={value}" for variable, value in home.variables().items()]
    return [*(["env", *variables] if variables else []), *VERDICTD, name]


def add_server(cli: str, home: Home) -> Change | None:
    program, *arguments = command = _own_command(home, "connect")
    if (known := _known_server(cli)) == command:
        return None
    scope = ["-s", "user"] if cli in ("claude", "gemini") else []
    server = [program, "--", *arguments] if cli == "gemini" else ["--", program, *arguments]
    add = [cli, "mcp", "add", *scope, "verdictd", *server]

    def make() -> str:
        if known and cli == "claude":  # The others replace an entry by themselves.
            _run([cli, "mcp", "remove", *scope, "verdictd"])
        if (done := _run(add)).returncode:
            raise SetupError(f"`{shlex.join(add)}` failed: {(done.stderr or done.stdout).strip()}")
        return f"{cli} has the MCP server. Sessions that are open need a restart to see it."

    question = f"Add the MCP server to {cli}?"
    if known:
        question = f"{cli} has a `verdictd` server with another command. Replace it, and any settings that it has?"
    return Change(f"{question} This runs:\n  {shlex.join(add)}", make, is_replacement=bool(known))


def add_stop_hook(cli: str, home: Home) -> Change | None:
    """Plan the hook for the user's own settings, since its command names this machine's paths."""
    if (hooks := _HOOKS.get(cli)) is None:
        return None
    path, command = hooks.folder() / hooks.file, shlex.join(_own_command(home, "hook"))

    def with_hook() -> object | None:
        settings = read_document(path) if path.exists() and path.stat().st_size else {}
        try:
            groups = settings.setdefault("hooks", {}).setdefault(hooks.event, [])
            present = [hook for group in groups for hook in group.get("hooks", [])]
            ours = [hook for hook in present if hook.get("command", "").endswith(_HOOK_ENDING)]
            if not ours:
                groups.append({"hooks": [{"type": "command", "command": command}]})
            elif ours[0]["command"] == command:
                return None
            else:
                ours[0]["command"] = command
        except AttributeError, TypeError:
            raise SetupError(f"{path} has `hooks` in a form that verdictd does not know.") from None
        return settings

    def make() -> str:
        # Read again, since the CLI may have written to it while the question was open.
        if settings := with_hook():
            replace_text(path, json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
        return f"{path} has the hook.{hooks.afterwards}"

    try:
        is_due = with_hook() is not None
    except SetupError as error:
        raise SetupError(
            f"{error}\nIt was left as it is. Add a {hooks.event} hook by hand that runs: {command}"
        ) from None
    question = f"Add a hook to {path} that reminds {cli}, as it finishes, of a task that it has left open?"
    return Change(question, make) if is_due else None


def instruction_files(root: Path, clis: list[str]) -> list[Path]:
    """Claude Code reads AGENTS.md only where there is no CLAUDE.md, and Gemini CLI reads only GEMINI.md."""
    agents, claude, gemini = (root / name for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md"))
    needs_agents = agents.exists() or not claude.exists() or {"codex", "opencode"} & set(clis)
    wanted = [agents] if needs_agents else []
    return wanted + ([claude] if claude.exists() else []) + ([gemini] if "gemini" in clis else [])


def add_section(path: Path) -> Change | None:
    text = read_text(path) if path.exists() else ""
    if _HEADING in text.splitlines() or (path.name != "AGENTS.md" and "@AGENTS.md" in text):
        return None

    def make() -> str:
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        newline = "\r\n" if text and b"\r\n" in path.read_bytes() else "\n"
        with path.open("a", encoding="utf-8", newline=newline) as file:
            file.write(gap + _SECTION)
        return f"{path.name} has the section. Commit it before the first task, or it counts as that task's work."

    return Change(f"Add a short section to {path.name} that tells agents to take, report and wait?", make)


def _run(argv: list[str]) -> subprocess.CompletedProcess[str]:
    # The person's token is not for an agent CLI to see.
    env = {name: value for name, value in os.environ.items() if name != "VERDICTD_TOKEN"}
    try:
        return subprocess.run(argv, env=env, input="", capture_output=True, errors="replace", timeout=_COMMAND_S_MAX)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"{argv[0]} could not run: {error}") from None
