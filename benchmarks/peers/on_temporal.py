"""A lifecycle as a Temporal workflow: its start, and three updates. It runs in the peers' own environment."""

import asyncio
import sys
import time
from uuid import uuid4

from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

port, clients, seconds, task_text, report = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), *sys.argv[4:]


@workflow.defn
class Life:
    def __init__(self) -> None:
        self.texts: list[str] = []

    @workflow.run
    async def run(self, text: str) -> None:
        await workflow.wait_condition(lambda: len(self.texts) == 3)

    @workflow.update
    def record(self, text: str) -> None:
        self.texts.append(text)


async def repeat(client: Client, until: float) -> int:
    count = 0
    while time.perf_counter() < until:
        life = await client.start_workflow(Life.run, task_text, id=uuid4().hex, task_queue="bench")
        for text in ("taken", report, "closed"):
            await life.execute_update(Life.record, text)
        count += 1
    return count


async def main() -> None:
    client = await Client.connect(f"127.0.0.1:{port}")
    async with Worker(client, task_queue="bench", workflows=[Life], workflow_runner=UnsandboxedWorkflowRunner()):
        await repeat(client, time.perf_counter() + 0.3)
        started = time.perf_counter()
        counts = await asyncio.gather(*(repeat(client, started + seconds) for _ in range(clients)))
        print(sum(counts) / (time.perf_counter() - started))


asyncio.run(main())
