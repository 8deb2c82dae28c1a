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
from verdictd.daemon.host.agents.transcript import run_agent
from verdictd.daemon.host.home import SetupError
from verdictd.daemon.host.sandbox.process import Child
from verdictd.protocol.review.results import Gate, Opinion
from verdictd.protocol.review.verdict import NoVerdict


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
        tool, timeout_s = ReviewTool(brief, work), run.config.review.timeout_s

        def prepare() -> Start:
            for name in ("home", "tmp"):
                (folder / name).mkdir()
            env = self.cli.environment(self.passed_env) | {"TMPDIR": str(folder / "tmp")}
            return Start(self.program, self.model, env, folder / "home", timeout_s)

        def child() -> Child:
            launch, prompt = self.cli.as_reviewer(start, tool_command), instructions(run.job, brief).encode()
            return Child(launch.argv, fenced_folder(folder / "fence"), launch.env, timeout_s, prompt)

        async with tool.serving(folder) as tool_command:
            try:
                start = await to_thread.run_sync(prepare)
                answer, usage, _, errors = await run_agent(self.cli, start, run.secrets, child)
            except (SetupError, OSError) as error:
                return Opinion(reviewer=self.name, problem=f"{self.cli.name} cannot start. {error}")
        said = self.cli.explain(answer) if isinstance(answer, Failure) else answer
        run.log(run.secrets.hide(f"\n$ {self.name}  # reviewer\n{errors}{said}\n".encode(errors="replace")))
        opinion = Opinion(reviewer=self.name, commands=tool.record, usage=usage)
        if isinstance(answer, Failure):
            return replace(opinion, problem=said, is_outage=answer.kind == "outage")
        try:
            return replace(opinion, verdict=await to_thread.run_sync(tool.verdict_in, answer))
        except NoVerdict as problem:
            return replace(opinion, problem=str(problem))
