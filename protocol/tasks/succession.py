"""A closed task never reopens. A new one takes over its criteria, and the tasks that wait for it."""

from verdictd.protocol import events as ev
from verdictd.protocol.refusals import Refused
from verdictd.protocol.tasks.decision import Decision
from verdictd.protocol.tasks.links import add_link, remove_block


def draft_successor(decision: Decision, successor: str, task_text: str, *, follows_up: str | None = None) -> None:
    task = decision.task
    decision.include([successor, *task.links.blocks])
    if decision.tasks[successor]:
        raise Refused("busy", f"{successor} was drafted just now. Call again.")
    drafted = ev.TaskDrafted(
        project=task.project,
        title=task.title,
        task_text=task_text,
        slug=task.slug,
        checks=task.criteria.checks,
        # It is no agent's own draft, so an agent could otherwise no longer take it.
        ai_eligible=task.offer.ai_eligible or task.is_agent_created,
        priority=task.offer.priority,
        base=None if follows_up else task.criteria.base,
        expects_change=task.criteria.expects_change,
        recurring_id=task.links.recurring_id,
        is_offered_by_person=task.offer.is_by_person,
        text_by=task.criteria.text_by,
        checks_by=task.criteria.checks_by,
        # The old base keeps the stopped work in the diff, where it still has to pass. Autopilot starts afresh.
        base_commit=None if task.is_autopilots else task.work.base_commit,
        follows_up=follows_up,
    )
    decision.emit(drafted, on=successor)
    add_link(decision, successor, task.id, "continues")
    for blocked in task.links.blocks:
        remove_block(decision, task.id, blocked)
        add_link(decision, successor, blocked, "blocks")
