"""The toolchains. Each is one `Ecosystem` record, and the rest of the daemon reads them only through this module."""

import re
from typing import Any

from verdictd.daemon.host.ecosystems.base import Committed, Recipe
from verdictd.daemon.host.ecosystems.node import NODE
from verdictd.daemon.host.ecosystems.others import COMMON, GO, JVM, MAKE, RUBY
from verdictd.daemon.host.ecosystems.python import PYTHON
from verdictd.daemon.host.ecosystems.rust import RUST
from verdictd.protocol.globs import Globs, name_pattern
from verdictd.protocol.review.gate_files import FileRules

ECOSYSTEMS = (PYTHON, NODE, RUST, GO, JVM, RUBY, MAKE, COMMON)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def every(field: str) -> list[str]:
    """Gives the words of one text field of all the records."""
    return [word for each in ECOSYSTEMS for word in getattr(each, field).split()]


def merged(field: str) -> dict[str, Any]:
    return {key: value for each in ECOSYSTEMS for key, value in getattr(each, field).items()}


FILE_RULES = FileRules(
    tests=Globs(every("tests")),
    runners=Globs(every("runner_files")),
    shadows_a_runner=lambda path: any(each.shadows_a_runner(path) for each in ECOSYSTEMS),
    defined_in={program: globs.split() for program, globs in merged("defined_in").items()},
    launcher=re.compile("|".join(every("launchers"))),
    interpreter=re.compile(f"(.*/)?({'|'.join(every('interpreters'))})"),
    run_no_tests=set(every("run_no_tests")),
    code=name_pattern(every("code")),
    runner_signs=re.compile("|".join(sign for each in ECOSYSTEMS for sign in each.runner_signs)),
    inline_assertions=merged("inline_assertions"),
)


def propose(files: Committed) -> list[Recipe]:
    found = [recipe for each in ECOSYSTEMS if (recipe := each.propose(files))]
    found = [recipe for recipe in found if not recipe.is_guess or files.paths.isdisjoint(every("manifests"))]
    return [recipe for recipe in found if not recipe.is_wrapper] or found


def printed_count(output: str) -> int | None:
    """Counts the tests that passed or failed, by the runner's own summary. It gives None if there is none."""
    text, patterns = _COLOUR.sub("", output), (pattern for each in ECOSYSTEMS for pattern in each.counts)
    found = [match.groupdict() for pattern in patterns for match in re.finditer(pattern, text, re.MULTILINE)]
    ran = [int(each["ran"] or 0) for each in found if "ran" in each]
    return sum(ran) - sum(int(each.get("not_run", 0)) for each in found) if ran else None
