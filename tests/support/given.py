"""The rules alone: given these commands, this one causes these events or that refusal."""

from datetime import timedelta

from tests.support.memory import AUTHOR, START, USER, draft_command, report_command, result, take_command
from verdictd.protocol import commands as cmd
from verdictd.protocol import events as ev
from verdictd.protocol.decide import decide
from verdictd.protocol.identity import REVIEW
from verdictd.protocol.projects.registry import Registry
from verdictd.protocol.tasks.decision import Decision, NeedsOthers
from verdictd.protocol.tasks.task import Status

ID = "app/a"


class Given:
    def __init__(self):
        self.tasks, self.records, self.now, self.registry = {}, [], START, Registry()
        self.register(ev.ProjectRegistered(name="app", root_path="/work"))

    def register(self, event):
        self.registry.apply(ev.Record(task_id="_general", event=event, at=self.now, actor=USER.actor, via="cli"))

    @property
    def task(self):
        return self.tasks[ID]

    def do(self, command, origin=AUTHOR, task_id=ID):
        """The types of the events that the command causes."""
        self.now += timedelta(seconds=1)
        held = [task_id]
        while True:
            decision = Decision(task_id, {each: self.tasks.get(each) for each in held}, origin, self.now, self.registry)
            try:
                decide(decision, command)
            except NeedsOthers as need:
                held += need.task_ids
            else:
                self.tasks |= decision.tasks
                self.records += decision.records
                return [record.type for record in decision.records]

    def report(self, origin=AUTHOR, **fields):
        return self.do(report_command(self.task, **fields), origin)

    def finish(self, review_result):
        return self.do(cmd.FinishReview(self.task.review.number, review_result, 30), REVIEW)

    @classmethod
    def in_status(cls, status):
        given = cls()
        given.do(draft_command(), USER)
        if status is Status.DROPPED:
            given.do(cmd.DropTask(ID, "not needed"), USER)
        elif status is not Status.DRAFT:
            given.do(take_command())
            if status is not Status.DELEGATED:
                given.report()
            if ruling := {Status.ACCEPTED: "accept", Status.REWORK: "rework", Status.FAILED: "failed"}.get(status):
                given.finish(result(ruling))
        assert given.task.status is status
        return given
