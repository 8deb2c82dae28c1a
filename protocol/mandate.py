"""Which tasks autopilot may hand to an executor."""

from verdictd.protocol.inbox import PASSING_REASONS
from verdictd.protocol.policy import DispatchPolicy
from verdictd.protocol.task import Task


def awaits_executor(task: Task) -> bool:
    is_offered = task.ai_eligible or task.dispatch.requested_executor is not None
    return is_offered and task.is_ready and (task.inbox is None or task.inbox.reason in PASSING_REASONS)


def may_dispatch(task: Task, policy: DispatchPolicy) -> bool:
    is_mandated = policy.executor is not None and (task.is_offered_by_person or policy.agent_tasks)
    return awaits_executor(task) and (is_mandated or task.dispatch.requested_executor is not None)
