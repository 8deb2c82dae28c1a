"""Which tasks autopilot may hand to an executor."""

from verdictd.protocol.policy import DispatchPolicy
from verdictd.protocol.tasks.task import Task


def is_wanted(task: Task) -> bool:
    return task.offer.ai_eligible or task.dispatch.requested_executor is not None


def is_held_back(task: Task) -> bool:
    return task.inbox is not None and task.inbox.reason != "abandoned"


def awaits_executor(task: Task) -> bool:
    return is_wanted(task) and task.is_ready and not is_held_back(task)


def may_dispatch(task: Task, policy: DispatchPolicy) -> bool:
    is_mandated = policy.executor is not None and (task.offer.is_by_person or policy.agent_tasks)
    return awaits_executor(task) and (is_mandated or task.dispatch.requested_executor is not None)
