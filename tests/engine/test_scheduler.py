"""Which requests share a run."""

from pytest_xcb.engine.scheduler import NeededRun, drive
from pytest_xcb.runner.lane import Lane
from pytest_xcb.runner.suite import Job
from tests.runner.suites import suite_of


def test_a_shared_run_begins_after_every_trial_that_it_answers_has_asked(runner, monkeypatch):
    suite, events, run = suite_of("def test_it(): pass"), [], Lane.run

    def noted(lane, prepared, job):
        events.extend(["begun"] * job.reverse)
        return run(lane, prepared, job)

    def trial():
        yield NeededRun(suite, Job())
        begun_before = len(events)
        yield NeededRun(suite, Job(reverse=True, seed=1), shared=True)
        return len(events) > begun_before

    monkeypatch.setattr(Lane, "run", noted)
    assert list(drive(runner, (trial() for _ in range(12)))) == [True] * 12
    assert len(events) <= 5
