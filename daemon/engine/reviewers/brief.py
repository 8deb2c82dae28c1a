"""What a reviewer is told. The diff can be larger than memory, so the brief is a file. These calls block."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from verdictd.daemon.engine.briefs import LINE_CHARS_MAX, brief_template
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.secrets.hiding import HidingStream
from verdictd.protocol.jobs import Job
from verdictd.protocol.review.results import Gate
from verdictd.protocol.review.verdict import FORM

# With a command's output beside it, a page stays under the size at which any of the CLIs cuts a tool's result.
_PAGE_BYTES_MAX = 22_000
_PAGE_LINES_MAX = 1000
_REQUIRED_PAGES = 10
_DIFF_HEADING = b"## Diff"


def _render(block: str, **values: Any) -> Iterator[str]:
    template = brief_template(__package__)
    return template.blocks[block](template.new_context({"form": FORM, **values}))


def instructions(job: Job, pages: Pages | None = None) -> str:
    """Write a reviewer's prompt. It has no text of the author's, since a CLI expands `@path` and `$name` in it."""
    return "".join(_render("instructions", guidance=job.policy.guidance.accept, pages=pages))


def write_brief(run: Run, gate: Gate, path: Path, *, preface: str = "") -> None:
    job, patch = run.job, path.with_suffix(".diff")
    run.store.write_diff(job.pin.base, job.pin.commit, patch)
    keys = run.secrets.keys
    if keys:
        # Before it is quoted, which cuts long lines, and could cut a key in two.
        with patch.rename(path.with_suffix(".raw")).open("rb") as raw, patch.open("wb") as clean:
            stream = HidingStream(keys, clean.write)
            shutil.copyfileobj(raw, stream)
            stream.close()
        path.with_suffix(".raw").unlink()
    job = replace(job, report=keys.hide_text(job.report))
    with path.open("w", encoding="utf-8", errors="replace") as brief:
        brief.write(preface)
        brief.writelines(_render("material", job=job, gate=keys.hide_in(gate), diff=_quoted_lines(patch)))
    patch.unlink()


def _quoted_lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        goes_on = False
        for piece in iter(partial(file.readline, LINE_CHARS_MAX), ""):
            # Escaped, since a bare carriage return could make code look like a line of the diff.
            text = "␤".join(piece.removesuffix("\n").removesuffix("\r").splitlines())
            yield f"{'>…' if goes_on else '> '}{text}"
            goes_on = not piece.endswith("\n")


class Pages:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._starts = [0]
        end, lines, diff_page = 0, 0, 1
        with path.open("rb") as brief:
            for line in brief:
                if lines == _PAGE_LINES_MAX or end + len(line) - self._starts[-1] > _PAGE_BYTES_MAX:
                    self._starts.append(end)
                    lines = 0
                if line.startswith(_DIFF_HEADING):
                    diff_page = len(self._starts)
                end, lines = end + len(line), lines + 1
        self.count = len(self._starts)
        self.required = min(self.count, max(diff_page + 1, _REQUIRED_PAGES))
        """An acceptance needs this many read. No model could hold every page of a huge diff."""
        self._starts.append(end)

    def read(self, page: int) -> str:
        start, end = self._starts[page - 1 : page + 1]
        with self._path.open("rb") as brief:
            brief.seek(start)
            text = brief.read(end - start).decode()
        then = f"Go on with page {page + 1}." if page < self.count else "That is all of it."
        return f"{text}\n\n[Page {page} of {self.count} of the brief. {then}]"
