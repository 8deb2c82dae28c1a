import inspect
import textwrap
from collections import Counter

import pytest

from tests.simulation.model import MOVING, Broken
from tests.simulation.simulation import simulate
from verdictd.actors.dispatcher import Dispatcher
from verdictd.actors.lander import Lander
from verdictd.actors.ledger import Ledger
from verdictd.actors.reviews import Reviews
from verdictd.actors.scheduler import Scheduler
from verdictd.actors.supervisor import Supervisor
from verdictd.actors.task_actor import Message, TaskActor
from verdictd.protocol.review import judgement
from verdictd.protocol.tasks import drafting, leases, links, recurring, verdicts


@pytest.mark.parametrize("first", [0, *(pytest.param(first, marks=pytest.mark.slow) for first in range(30, 300, 30))])
def test_the_promises_hold(first):
    counts = sum(map(simulate, range(first, first + 30)), Counter())
    assert {*MOVING, "LeaseExpired", "LateReportRefused", "ReviewMissed", "WaitChanged", "TaskUnlinked"} <= set(counts)
    assert {"ExecutorRan", "DispatchPaused", "Landed", "LandingChanged"} <= set(counts)


def test_a_seed_gives_the_same_run():
    assert simulate(1) == simulate(1) != simulate(2)


# A function, a piece of its source, what replaces that piece, and the promise that the model must then name.
BREAKS = [
    (leases.taking_event, "if lease := task.holding.lease:", "if False:", "at most one holder"),
    (leases.standing, 'else "earlier"', 'else "latest"', "only the latest holder reports"),
    (leases._renewal, "command.holder_is_connected", "False", "keeps its task"),
    (leases.tick, "now >= lease.expires_at", "True", "until its deadline"),
    (verdicts._require_judge, "has_held(task, actor)", "False", "an author never accepts"),
    (verdicts._require_judge, 'actor.kind != "reviewer"', "False", "an author never accepts"),
    (verdicts._record, "decision.emit(acceptance_note(task, recorded))", "pass", "without its note"),
    (verdicts._send_back, "returns >=", "returns >", "the second return"),
    (drafting.amend, "and is_pinned", "and False", "as they are now"),
    (judgement.judge, "if each.verdict is None]", "if not verdicts]", "clean accept"),
    (judgement._is_answered, "return any(", "return not any(", "clean accept"),
    (links._wait_state, 'else "waiting"', 'else "clear"', "a blocked task is not taken"),
    (links._wait_state, '"stuck" if', '"waiting" if', "stuck in silence"),
    (Supervisor._refuse_cycle, 'command.kind == "blocks"', "False", "no cycle"),
    (Supervisor.resume, "self._actor(task_id)", "pass", "stuck in silence"),
    (Reviews.resume, "store.active_task_ids()", "[]", "stuck in silence"),
    (TaskActor._tick, "clock.now() + _TICK_RETRY", "None", "stuck in silence"),
    (Ledger.once, "self.store.records_with_key(key)", "[]", "takes effect once"),
    (Message.outcome, "shield=True", "shield=False", "takes effect once"),
    (Ledger.execute, "holders[task.id].task = task", "pass", "state is the model's"),
    (Dispatcher._fill, "len(self.runs) < self._executors.running_max", "True", "executors keep to their concurrency"),
    (Dispatcher._follow, "task.dispatch != NOT_DISPATCHED or", "False and", "stuck in silence"),
    (Lander.resume, "self._backlog.owed_landings(None)", "[]", "stuck in silence"),
    (Lander._follow, "task.project not in self._woken", "True", "one task at a time"),
    (links._wait_state, "_AFTER_LANDING[awaited.dispatch.landing]", '"clear"', "a blocker lands first"),
    (recurring.due_at, "not last.is_closed or", "", "one open instance"),
    (Scheduler._follow, "task.links.recurring_id and task.is_closed", "False", "comes again"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("function", "piece", "broken_piece", "promise"), BREAKS)
def test_each_deliberate_break_is_caught(monkeypatch, function, piece, broken_piece, promise):
    source, scope = textwrap.dedent(inspect.getsource(function)), dict(function.__globals__)
    assert piece in source
    exec(source.replace(piece, broken_piece), scope)
    monkeypatch.setattr(function, "__code__", scope[function.__name__].__code__)
    with pytest.raises(Broken, match=promise):
        for seed in range(300):
            simulate(seed)
