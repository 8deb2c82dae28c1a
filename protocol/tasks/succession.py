"""A closed task never reopens. A new one takes over its criteria, and the tasks that wait for it."""

from verdictd.protocol import events as ev
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.decision import Decision
from verdictd.protocol.tasks.links import add_link, remove_block


def draft_successor(decision: Decision, successor: str, task_text: str, *, follows_up: str | None = None) -> None:
    task = decision.task
    decision.include([successor, *task.blocks])
    if decision.tasks[successor]:
        raise Refused("busy", f"{successor} was drafted just now. Call again.")
    drafted = ev.TaskDrafted(
        project=task.project,
        title=task.title,
        task_text=task_text,
        slug=task.slug,
        checks=task.checks,
        # It is no agent's own draft, so an agent could otherwise no longer take it.
        ai_eligible=task.ai_eligible or task.is_agent_created,
        priority=task.priority,
        base=None if follows_up else task.base,
        expects_change=task.expects_change,
        recurring_id=task.recurring_id,
        is_offered_by_person=task.is_offered_by_person,
        text_by=task.text_by,
        checks_by=task.checks_by,
        # The old base keeps the stopped work in the diff, where it still has to pass. Autopilot starts afresh.
        base_commit=None if task.dispatch.branch else task.base_commit,
        follows_up=follows_up,
    )
    decision.emit(drafted, on=successor)
    add_link(decision, successor, task.id, "continues")
    for blocked in task.blocks:
        remove_block(decision, task.id, blocked)
        add_link(decision, successor, blocked, "blocks")
