"""Which requests share a run."""

from pytest_xcb.engine.scheduler import NeededRun, _Requests, drive
from pytest_xcb.runner.lane import Lane
from pytest_xcb.runner.suite import Job
from tests.runner.suites import suite_of
from tests.support.contracts import write
from tests.support.scans import mutant_id, mutate


def test_a_shared_run_begins_after_every_trial_that_it_answers_has_asked(runner, monkeypatch):
    suite, events, run = suite_of("def test_it(): pass"), [], Lane.run

    def noted(lane, prepared, job):
        events.extend(["begun"] * job.reverse)
        return run(lane, prepared, job)

    def trial():
        yield NeededRun(suite, Job())
        begun_before = len(events)
        yield NeededRun(suite, Job(reverse=True, seed=1), "may wait")
        return len(events) > begun_before

    monkeypatch.setattr(Lane, "run", noted)
    assert list(drive(runner, (trial() for _ in range(12)))) == [True] * 12
    assert len(events) <= 5


def test_the_run_that_vouches_for_a_timeout_is_never_held_back(runner, project, monkeypatch):
    """An outage could be over by then, and nothing runs the mutant again."""
    source = "def wait():\n    while False:\n        pass\n"
    write(project, {"m.py": source, "test_m.py": "import m\ndef test_ends():\n    m.wait()\n"})
    asked, add = [], _Requests.add
    monkeypatch.setattr(_Requests, "add", lambda *given: asked.append(given[1]) or add(*given))
    (mutant,) = mutate(runner, project, "m.py", only=[mutant_id(project, "m.py", "while True:")]).mutants
    assert mutant["reason"] == "timed out"
    assert {request.sharing for request in asked if not request.job.overlay} == {"if queued"}
