"""Steps for the mock model that the tests of reviewers and of executors share."""

from tests.agents.mock_model import Say, Use

READ = Use("review", "run", {"page": 1})
OWN_SHELL = {
    "claude": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("run_shell_command", "command"),
    "opencode": ("bash", "command"),
}


def rules(verdict, *findings):
    def answer(request):
        if request.cli in ("claude", "codex"):
            return Say({"verdict": verdict, "evidence": "I read it", "architecture": "none", "findings": findings})
        listed = "\n".join(findings) or "none"
        return Say(f"Done.\n\n**Verdict:** {verdict}\nevidence: I read it\narchitecture: none\nfindings: {listed}")

    return answer


def shell(cli, command):
    tool, field = OWN_SHELL[cli]
    return Use(None, tool, {field: command} | ({"description": "edit"} if cli == "opencode" else {}))
