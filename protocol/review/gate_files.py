"""Which of the changed files judge the work rather than make it: tests, runner files and agent instructions."""

import posixpath
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from verdictd.protocol.policy import ReviewPolicy

_TESTS = """
    test tests __tests__ spec specs e2e testdata fixtures __fixtures__ __mocks__ __snapshots__ test.* tests.* test_*
    test-*.*js test-*.ts *_test.* *_tests.* *-test.*js *.test.* *.test-d.* *.spec.* *_spec.* *Test.java *Tests.java
    *.snap *.golden *.expected expected.* expected_*
"""
_RUNNERS = """
    conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py setup.cfg setup.py
    pyproject.toml uv.toml uv.lock poetry.lock Pipfile* *requirements*.txt .python-version .coveragerc mypy.ini
    .mypy.ini ruff.toml .ruff.toml .flake8 .pylintrc pyrightconfig.json sitecustomize* usercustomize* *.pth *.pyc
    entry_points.txt .venv venv
    package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.* yarn.lock
    .yarn .yarnrc* .npmrc bun.lock* bunfig.toml deno.json* node_modules jest.config.* jest.setup.* setupTests.*
    vitest.* vite.config.* .mocharc* ava.config.* .taprc karma.conf.* playwright.config.* .babelrc* babel.config.*
    tsconfig*.json .eslintrc* .eslintignore eslint.config.* biome.json* .nycrc* .c8rc* turbo.json nx.json
    Cargo.toml Cargo.lock .cargo build.rs nextest.toml rust-toolchain* clippy.toml go.mod go.sum go.work
    pom.xml .mvn mvnw *.gradle *.gradle.kts gradlew Gemfile* Rakefile .rspec phpunit.xml* CMakeLists.txt
    [Mm]akefile GNUmakefile *.mk [Jj]ustfile Taskfile.y*ml .pre-commit-config.yaml .gitattributes
    *test*.sh check*.sh check.py ci.sh run*test*.* **/scripts/*test* **/scripts/*check*
"""
_INSTRUCTIONS = """
    AGENTS.md AGENTS.override.md AGENT.md CLAUDE.md CLAUDE.local.md GEMINI.md copilot-instructions.md *.instructions.md
    .agents .claude .codex .cursor .gemini .opencode .windsurf .cursorrules .clinerules .windsurfrules .mcp.json
    opencode.json opencode.jsonc
"""
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "iniconfig", "py", "coverage", "nose2", "tox", "nox", "mypy", "ruff"}
_TOP_MODULE = re.compile(r"(?:src/)?(\w+)(?:\.py|/__init__\.py|/__main__\.py)")

_DEFINED_IN = {
    "make": ("[Mm]akefile", "GNUmakefile", "*.mk"),
    "just": ("[Jj]ustfile",),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json", ".npmrc")),
}
_LAUNCHER = re.compile(r"\w+=.*|-.*|\d+|!|env|exec|time|timeout|uv|uvx|poetry|run|npx|if|then|else|do")
_SILENCING = re.compile(r"\d?>\s*/dev/null|\d?>&\d")
_INTERPRETER = re.compile(r"(.*/)?(\.|source|(ba|da|z)?sh|python[\d.]*|node|tsx|deno|bun|ruby|perl|php)")
_TOOLS_THAT_RUN_NO_TESTS = re.compile(
    r"true|false|:|test|\[|echo|printf|exit|cd|ls|cat|[ef]?grep|diff|cmp|touch|mkdir|chmod|sleep|git"
    r"|ruff|mypy|pyright|flake8|black|eslint|prettier|tsc|shellcheck|gofmt"
)


class Globs:
    """As in .gitignore: one with no slash matches at any depth, and a folder stands for all that is in it."""

    def __init__(self, globs: Iterable[str]) -> None:
        globs = [glob.rstrip("/") for glob in globs]
        self._names = _any_of(_glob_pattern(glob) for glob in globs if "/" not in glob)
        self._paths = _any_of(f"{_glob_pattern(glob)}(?:/.*)?" for glob in globs if "/" in glob)

    def __contains__(self, path: str) -> bool:
        return any(map(self._names.fullmatch, path.split("/"))) or self._paths.fullmatch(path) is not None


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(patterns) or "(?!)", re.DOTALL)


def _glob_pattern(glob: str) -> str:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.findall(r"\*\*/?|\[\w+\]|.", glob.removeprefix("./").lstrip("/"))
    return "".join(wildcards.get(part) or (part if len(part) > 1 else re.escape(part)) for part in parts)


TESTS, RUNNERS, INSTRUCTIONS = (Globs(globs.split()) for globs in (_TESTS, _RUNNERS, _INSTRUCTIONS))


class Changes(Struct, frozen=True, kw_only=True):
    """The changed paths by their part in a check, from the top of the repository."""

    every: Mapping[str, str]
    """Each with git's letter for it: A, M, D or T."""
    tests: tuple[str, ...]
    protected: tuple[str, ...]
    """What a second run takes from the base, to see whether the work passes without its own edits to them."""
    source: tuple[str, ...]
    instructions: tuple[str, ...]


def sort_changes(changed: Mapping[str, str], subfolder: str, policy: ReviewPolicy, checks: Sequence[str]) -> Changes:
    by_policy = Globs((*policy.protected, *policy.copy, *policy.keep))
    scripts = {script for command in (*policy.setup, *policy.services, *checks) for script in _scripts(command)}
    named = {posixpath.normpath(word.split("::")[0]) for check in checks for word in _words(check)}
    tests, protected, source = [], [], []
    for path, change in changed.items():
        local = within(subfolder, path)
        is_runner = path in RUNNERS or local in by_policy or (change == "A" and _shadows_a_module(local))
        if path in TESTS and not is_runner:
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
        instructions=tuple(path for path in changed if path in INSTRUCTIONS),
    )


def within(subfolder: str, path: str) -> str:
    """A path from the top of the repository, as the project's commands would name it."""
    return posixpath.relpath(f"/{path}", f"/{subfolder}")


def definitions(command: str, subfolder: str, paths: Iterable[str]) -> list[str]:
    """Those of `paths` that say what the command does: its script, its Makefile or its package.json."""
    globs = Globs(glob for word in _words(command) for glob in _DEFINED_IN.get(word, ()))
    scripts = _scripts(command)
    return [path for path in paths if path in globs or within(subfolder, path) in scripts]


def may_run_tests(command: str) -> bool:
    is_nested = "$(" in command or "`" in command or "VERDICTD_JUNIT" in command
    return is_nested or not all(_TOOLS_THAT_RUN_NO_TESTS.fullmatch(words[0]) for words, _ in _steps(command))


def _shadows_a_module(path: str) -> bool:
    """`python -m pytest` imports from the current folder first."""
    match = _TOP_MODULE.fullmatch(path)
    return bool(match and match[1] != "test" and (match[1] in _RUNNER_MODULES or match[1] in sys.stdlib_module_names))


def _scripts(command: str) -> set[str]:
    """The files whose exit code decides. One whose output is piped on is being judged, and is no judge."""
    scripts, folder = set(), ""
    for (program, *arguments), ending in _steps(command):
        if program == "cd" and arguments:
            folder = posixpath.join(folder, arguments[0])
        elif ending not in ("|", ">", ")"):
            if _INTERPRETER.fullmatch(program):
                program = next((word for word in arguments if not word.startswith("-")), program)
            scripts.add(posixpath.normpath(posixpath.join(folder, program)))
    return scripts


def _steps(command: str) -> list[tuple[list[str], str]]:
    """Each simple command from its program on, with the operator that ends it."""
    steps: list[tuple[list[str], str]] = []
    words: list[str] = []
    for word in (*_words(_SILENCING.sub(" ", command)), ";"):
        if word and not word.strip("();|&>"):
            steps += [(words, word)] if words else []
            words = []
        elif words or not _LAUNCHER.fullmatch(word):
            words.append(word)
    return steps


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command.replace("\\\n", " ").replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:  # A here-document can hold a lone quote.
        return command.split()
