"""From a reported task to the job that a reviewer gets. Nothing of the author's session goes in."""

from verdictd.daemon.journal import adrs
from verdictd.daemon.journal.journal import Journal
from verdictd.protocol.events import ReportSubmitted, ReworkRequested
from verdictd.protocol.projects.registry import Registry
from verdictd.protocol.review.results import Job, Pin
from verdictd.protocol.tasks.task import Task


def review_job(journal: Journal, registry: Registry, task: Task, pin: Pin | None = None) -> Job:
    """About the reported work, or about `pin`: where an executor starts, or what is to land."""
    reported, returned = journal.latest(task.id, ReportSubmitted), journal.latest(task.id, ReworkRequested)
    pin = pin or task.pin
    assert pin, "a review is owed only for pinned work"
    in_force = registry.policy(task.project)
    return Job(
        task_id=task.id,
        project=task.project,
        root_path=registry.project(task.project).root_path,
        round=task.round,
        title=task.title,
        task_text=journal.task_text(task.id),
        text_by_person=task.text_by == "user",
        checks=task.checks,
        checks_by_person=task.checks_by == "user",
        expects_change=task.expects_change,
        author_hints=(task.executor or "", task.reported_by.name if task.reported_by else ""),
        report=reported.report if reported else "",
        pin=pin,
        policy=in_force.policy,
        policy_version=in_force.version,
        earlier_findings=(returned.reason,) if returned else (),
        adrs=tuple(adrs.for_task(journal.db, task)),
    )
