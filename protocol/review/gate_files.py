"""Which of the changed files judge the work rather than make it: tests, runner files and agent instructions."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from verdictd.protocol.globs import Globs
from verdictd.protocol.policy import ReviewPolicy

_INSTRUCTIONS = """
    AGENTS.md AGENTS.override.md AGENT.md CLAUDE.md CLAUDE.local.md GEMINI.md copilot-instructions.md *.instructions.md
    .agents .claude .codex .cursor .gemini .opencode .windsurf .cursorrules .clinerules .windsurfrules .mcp.json
    opencode.json opencode.jsonc
"""

_INSTRUCTION_FILES = Globs(_INSTRUCTIONS.split())
_SILENCING = re.compile(r"\d?>\s*/dev/null|\d?>&\d")


class Changes(Struct, frozen=True, kw_only=True):
    """The changed paths by their part in a check, from the top of the repository."""

    every: Mapping[str, str]
    """Each with git's letter for it: A, M, D or T."""
    tests: tuple[str, ...]
    protected: tuple[str, ...]
    """What a second run takes from the base, to see whether the work passes without its own edits to them."""
    source: tuple[str, ...]
    instructions: tuple[str, ...]


@dataclass(frozen=True)
class FileRules:
    """Sorts files and reads commands by what is known of the toolchains, which the daemon supplies."""

    tests: Globs
    runners: Globs
    shadows_a_runner: Callable[[str], bool]
    defined_in: Mapping[str, Sequence[str]]
    """For a program, globs for the files that say what it does."""
    launcher: re.Pattern[str]
    interpreter: re.Pattern[str]
    run_no_tests: Collection[str]
    code: re.Pattern[str]
    runner_signs: re.Pattern[str]
    inline_assertions: Mapping[str, str]

    def sort_changes(
        self, changed: Mapping[str, str], subfolder: str, policy: ReviewPolicy, checks: Sequence[str]
    ) -> Changes:
        by_policy = Globs((*policy.protected, *policy.copy, *policy.keep))
        scripts = {
            script for command in (*policy.setup, *policy.services, *checks) for script in self._scripts(command)
        }
        named = {posixpath.normpath(word.split("::")[0]) for check in checks for word in _words(check)}
        tests, protected, source = [], [], []
        for path, change in changed.items():
            local = within(subfolder, path)
            is_runner = path in self.runners or local in by_policy or (change == "A" and self.shadows_a_runner(local))
            if path in self.tests and not is_runner:
                tests.append(path)
                # A check that names a new test file asked for it, and could not run without it.
                if not (change == "A" and local in named):
                    protected.append(path)
            elif is_runner or local in scripts:
                protected.append(path)
            else:
                source.append(path)
        return Changes(
            every=changed,
            tests=tuple(tests),
            protected=tuple(protected),
            source=tuple(source),
            instructions=tuple(path for path in changed if path in _INSTRUCTION_FILES),
        )

    def definitions(self, command: str, subfolder: str, paths: Iterable[str]) -> list[str]:
        """Pick those of `paths` that say what the command does: its script, its Makefile or its package.json."""
        globs = Globs(glob for word in _words(command) for glob in self.defined_in.get(word, ()))
        scripts = self._scripts(command)
        return [path for path in paths if path in globs or within(subfolder, path) in scripts]

    def may_run_tests(self, command: str) -> bool:
        is_nested = "$(" in command or "`" in command or "VERDICTD_JUNIT" in command
        return is_nested or not all(words[0] in self.run_no_tests for words, _ in self._steps(command))

    def _scripts(self, command: str) -> set[str]:
        """Give the files whose exit code decides. One whose output is piped on is being judged, and is no judge."""
        scripts, folder = set(), ""
        for (program, *arguments), ending in self._steps(command):
            if program == "cd" and arguments:
                folder = posixpath.join(folder, arguments[0])
            elif ending not in ("|", ">", ")"):
                if self.interpreter.fullmatch(program):
                    program = next((word for word in arguments if not word.startswith("-")), program)
                scripts.add(posixpath.normpath(posixpath.join(folder, program)))
        return scripts

    def _steps(self, command: str) -> list[tuple[list[str], str]]:
        steps: list[tuple[list[str], str]] = []
        words: list[str] = []
        for word in (*_words(_SILENCING.sub(" ", command)), ";"):
            if word and not word.strip("();|&>"):
                steps += [(words, word)] if words else []
                words = []
            elif words or not self.launcher.fullmatch(word):
                words.append(word)
        return steps


def within(subfolder: str, path: str) -> str:
    """A path from the top of the repository, as the project's commands would name it."""
    return posixpath.relpath(f"/{path}", f"/{subfolder}")


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command.replace("\\\n", " ").replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:  # A here-document can hold a lone quote.
        return command.split()
