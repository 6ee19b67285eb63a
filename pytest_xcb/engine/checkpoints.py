"""Lets a search's short runs start from checkpoints, for as long as no test can tell them from new runs."""

from collections.abc import Callable
from dataclasses import replace

from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.scheduler import Sharing, Trial
from pytest_xcb.runner.bytecode import precompiled
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.servers import can_have_checkpoints
from pytest_xcb.runner.suite import Job
from pytest_xcb.verdict.results import RunResult


class Checkpoints:
    """Chooses where short runs fork. The runner uses an earlier point where it cannot use that one."""

    def __init__(
        self, clean: CleanRuns, runner: Runner, run: Callable[[Job, Sharing], Trial[Finished]]
    ) -> None:
        self.in_use = runner.mode != "cold" and can_have_checkpoints(clean.suite, runner.sandbox)
        slow = clean.reach and clean.reach.slow_setup
        self._warm_up = slow if slow and slow in clean.sound else None
        self._run = run
        self._passed: set[tuple[str, ...] | None] = set()

    def for_finding(self, job: Job, *, at_import: bool) -> Job:
        """The job with its checkpoint. `at_import` asks for one from before the mutated file is opened."""
        if not self.in_use:
            return job
        (mutated,), overlay = job.overlay, precompiled(job.overlay)
        # A mutant that warns as it is compiled has no cache file. The project's own filters must judge it.
        has_no_cache_file = len(overlay) == len(job.overlay)
        if at_import or has_no_cache_file:
            return replace(job, overlay=overlay, checkpoint="import", mutated=mutated)
        return replace(job, overlay=overlay, checkpoint="tests", mutated=mutated, warm_up=self._warm_up)

    def decide(self, job: Job) -> Trial[RunResult]:
        """A test's run with the mutant. If its checkpoint may hold a time, the test must pass there later."""
        finished = yield from self._run(job, "never")
        if (name := finished.ageing_checkpoint) and not finished.result.passed:
            unchanged = replace(job, overlay={}, checkpoint=None, mutated="", forks_from=name)
            later = yield from self._run(unchanged, "may wait")
            if not (later.result.passed and later.ageing_checkpoint == name):
                finished = yield from self._run(replace(job, checkpoint=None), "never")
        return finished.result

    def passes_unchanged(self, alone: Job, sharing: Sharing) -> Trial[bool]:
        """Whether a test passes with no mutant. If it does only without checkpoints, they are given up.

        The first time shows that it needs no other test. Later it shows only that nothing has broken since,
        as a disk that is full, and for that the latest checkpoint will do.
        """
        if not alone.checkpoint:
            return (yield from self._passes(alone, sharing))
        if alone.only not in self._passed:
            if (yield from self._passes(alone, sharing)):
                self._passed.add(alone.only)
                return True
            if (yield from self._passes(replace(alone, checkpoint=None))):
                self.in_use = False
            return False
        quick = replace(alone, checkpoint="tests", mutated="", collect_less=True, warm_up=self._warm_up)
        if (yield from self._passes(quick, sharing)):
            return True
        if (yield from self._passes(replace(alone, checkpoint=None))):
            if quick.warm_up:
                self._warm_up = None  # It is the likelier cause.
            else:
                self.in_use = False
        return False

    def _passes(self, unchanged: Job, sharing: Sharing = "if queued") -> Trial[bool]:
        return (yield from self._run(unchanged, sharing)).result.passed
