"""A built-in agent CLI as a reviewer: started in an empty folder, with our tool as its only view of the work."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread
from msgspec.structs import replace

from verdictd.daemon.engine.checkout import Checkout
from verdictd.daemon.engine.reviewers.brief import Pages, instructions, write_brief
from verdictd.daemon.engine.reviewers.tool import ReviewTool
from verdictd.daemon.engine.run import Run
from verdictd.daemon.host.agents.base import AgentCli, Failure, Start, fenced_folder
from verdictd.daemon.host.agents.logins import LentLogin, lend_login
from verdictd.daemon.host.agents.transcript import read_transcript, run_into
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.sandbox.process import Child
from verdictd.daemon.host.tail import Tail
from verdictd.protocol.review.results import Gate, Opinion
from verdictd.protocol.review.verdict import NoVerdict, parse_verdict

_ERRORS_KEPT_BYTES = 4000


@dataclass(frozen=True)
class AgentReviewer:
    name: str
    cli: AgentCli
    program: str
    model: str | None
    passed_env: Sequence[str]

    async def judge(self, run: Run, work: Checkout, gate: Gate) -> Opinion:
        folder = Path(tempfile.mkdtemp(dir=run.folder, prefix="agent-"))
        await to_thread.run_sync(write_brief, run, gate, folder / "brief.md")
        brief = await to_thread.run_sync(Pages, folder / "brief.md")
        tool, errors, printed = ReviewTool(brief, work), Tail(_ERRORS_KEPT_BYTES), folder / "printed"
        async with tool.serving(folder) as tool_command:
            try:
                start = await to_thread.run_sync(self._prepare, run, folder)
                async with lend_login(self.cli, start, run.secrets) as login:
                    launch = await to_thread.run_sync(self.cli.as_reviewer, start, tool_command)
                    empty = await to_thread.run_sync(fenced_folder, folder / "fence")
                    prompt = instructions(run.job, brief).encode()
                    child = Child(launch.argv, empty, launch.env, run.config.review.timeout_s, prompt)
                    exit_code = await run_into(printed, child, errors)
            except (SetupError, OSError) as error:
                problem = f"{self.cli.name} cannot start. {error}"
            else:
                problem = ""
        if problem:
            return Opinion(reviewer=self.name, problem=problem)
        opinion, answer = await to_thread.run_sync(self._read, printed, exit_code, errors.text, tool, login)
        said = f"\n$ {self.name}  # reviewer\n{errors.text}{answer}\n"
        run.log(run.secrets.hide(said.encode(errors="replace")))
        return opinion

    def _prepare(self, run: Run, folder: Path) -> Start:
        for name in ("home", "tmp"):
            (folder / name).mkdir()
        return Start(
            program=self.program,
            model=self.model,
            env=self.cli.environment(self.passed_env) | {"TMPDIR": str(folder / "tmp")},
            own_home=folder / "home",
            timeout_s=run.config.review.timeout_s,
        )

    def _read(
        self, printed: Path, exit_code: int | None, errors: str, tool: ReviewTool, login: LentLogin
    ) -> tuple[Opinion, str]:
        answer, usage = read_transcript(self.cli, printed, exit_code, errors, self.model)
        opinion = Opinion(reviewer=self.name, commands=tool.record, usage=usage)
        if isinstance(answer, Failure):
            answer = login.weigh(answer)
            problem = self.cli.explain(answer)
            return replace(opinion, problem=problem, is_outage=answer.kind == "outage"), problem
        try:
            if tool.blindness:
                raise NoVerdict(tool.blindness)
            verdict = parse_verdict(answer)
            if verdict.verdict == "accept" and tool.unread:
                raise NoVerdict(f"it accepted without reading page {tool.unread[0]} of the brief")
        except NoVerdict as problem:
            return replace(opinion, problem=str(problem)), answer
        return replace(opinion, verdict=verdict), answer
