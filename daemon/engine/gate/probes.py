"""The probes. Each asks `Trees` for the runs that it needs, and yields findings. One with no text is dropped.

What the runs mean is decided in protocol/review/.
"""

from collections.abc import AsyncIterator, Iterator, Sequence

from anyio import to_thread

from verdictd.daemon.engine.gate.trees import Trees
from verdictd.daemon.host.ecosystems import FILE_RULES
from verdictd.daemon.host.git.diffs import files_in
from verdictd.protocol.review import comparison
from verdictd.protocol.review.adr import replacement_flags
from verdictd.protocol.review.comparison import listed
from verdictd.protocol.review.observation import Observation
from verdictd.protocol.review.results import Finding
from verdictd.protocol.review.tampering import tampering

Findings = AsyncIterator[Finding]
_DIFF_LINES_MAX = 500_000


async def conditions(trees: Trees) -> Findings:
    run, policy = trees.run, trees.run.job.policy.review
    if trees.commands or policy.setup:
        for glob in (glob for glob, found in run.job.copied.items() if not found):
            yield Finding("remark", "copy", "", f"`copy` names {glob}, which matches no file.")
        if run.config.sandbox == "off":
            yield Finding("remark", "sandbox", "", "The checks ran without a sandbox.")
        elif policy.network:
            yield Finding("remark", "sandbox", "", "The checks could reach the network.")


async def red_checks(trees: Trees) -> Findings:
    known = trees.run.job.policy.review.known_failures
    for first, seen in zip(trees.first_tries, trees.on_work, strict=True):
        command = seen.run.command
        yield Finding("flag", "flaky", command, "" if seen is first else comparison.flakes(first, seen, known))
        if not seen.is_green and seen.run.source == "task":
            yield Finding("return", "red_check", command, comparison.red_task_check(seen))
        elif not seen.is_green:
            if blamed := comparison.blame(seen, await trees.on_base(command), known):
                yield blamed
            if blamed is None or blamed.effect == "flag":
                excuse = f"`{command}` fails only in known failures: {listed(seen.failures)}."
                yield Finding("remark", "known_failures", command, excuse)


async def lost_tests(trees: Trees) -> Findings:
    for seen in filter(_may_have_tests, trees.on_work):
        base = await trees.on_base(command := seen.run.command)
        for text in comparison.lost_tests(seen, base):
            yield Finding("flag", "lost_tests", command, text)
        for text in comparison.blind_spots(seen, base):
            yield Finding("remark", "blind_spot", command, text)


async def edited_judges(trees: Trees) -> Findings:
    """Runs each check with the base's tests and runner files, to see whether it needs the work's edits to them."""
    protected = trees.changes.protected
    for seen in (each for each in trees.on_work if protected and (each.is_green or each.failures)):
        restored = await trees.with_base_tests(command := seen.run.command)
        base = await trees.on_base(command) if _may_have_tests(seen) else None
        redefined = FILE_RULES.definitions(command, trees.run.job.pin.subfolder, protected)
        text = comparison.reliance_on_edits(seen, restored, base, protected)
        yield Finding("flag", "edited_judge", command, text or comparison.redefinition(seen, restored, redefined))


async def idle_tests(trees: Trees) -> Findings:
    changes = trees.changes
    adds_files = any(changes.every[path] == "A" for path in changes.tests)
    for seen in filter(_may_have_tests, trees.on_work if changes.tests else ()):
        base = await trees.on_base(command := seen.run.command)
        if base and comparison.has_new_tests(seen, base, adds_files):
            unfixed = seen if len(changes.tests) == len(changes.every) else await trees.with_base_source(command)
            yield Finding("flag", "idle_tests", command, comparison.idle_tests(seen, base, unfixed) if unfixed else "")


async def tampering_lines(trees: Trees) -> Findings:
    run, code, too_long = trees.run, set(filter(FILE_RULES.code.fullmatch, trees.changes.source)), []

    def changed_lines() -> Iterator[tuple[str, str, str]]:
        run.store.write_diff(run.job.pin.base, run.job.pin.commit, path := run.folder / "gate.diff")
        with path.open(encoding="utf-8", errors="surrogateescape", newline="\n") as diff:
            for file in (each for each in files_in(diff, _DIFF_LINES_MAX) if each.name in code):
                too_long.extend([file.name] * file.is_cut)
                lines = (line for hunk in file.hunks for line in hunk if line.is_added or line.is_removed)
                yield from ((file.name, line.line_type, line.value) for line in lines)

    for text in await to_thread.run_sync(tampering, changed_lines(), FILE_RULES) if trees.runs_tests and code else ():
        yield Finding("flag", "tampering", "", text)
    yield _about_files("tampering", f"Only {_DIFF_LINES_MAX:,} lines were searched of the changes to", too_long)


async def the_change(trees: Trees) -> Findings:
    run, pin = trees.run, trees.run.job.pin
    rewritten, sources = await to_thread.run_sync(lambda: (trees.rewritten_tests(), run.secrets_in(pin)))
    yield _about_files("rewritten_tests", "Test files were changed while the setup or the checks ran", rewritten)
    yield _about_files("secrets", "The work holds the person's secrets, shown as [hidden], from", sources)
    yield _about_files(
        "instructions", "The work changes instructions or settings for agents", trees.changes.instructions
    )
    for text in replacement_flags(run.job.adrs):
        yield Finding("flag", "adr", "", text)
    if old := pin.moved_from:
        yield Finding("flag", "moved_base", "", f"The base moved from {old[:12]} to upstream's {pin.base[:12]}.")


def _about_files(kind: str, opening: str, names: Sequence[str]) -> Finding:
    return Finding("flag", kind, "", f"{opening}: {listed(names)}." if names else "")


def _may_have_tests(seen: Observation) -> bool:
    return seen.tests is not None or bool(seen.unreadable) or FILE_RULES.may_run_tests(seen.run.command)


FOR_EVERY_WORK = (conditions, red_checks)
FOR_REVIEWERS = (lost_tests, edited_judges, idle_tests, tampering_lines, the_change)
"""These are skipped for work that is returned, since it reaches no reviewer."""
