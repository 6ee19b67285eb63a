"""Lets a search's short runs start from checkpoints, for as long as no test can tell them from new runs."""

from collections.abc import Callable
from dataclasses import replace

from pytest_xcb.engine.clean_runs import CleanRuns
from pytest_xcb.engine.scheduler import Trial
from pytest_xcb.runner.bytecode import precompiled
from pytest_xcb.runner.servers import can_have_checkpoints
from pytest_xcb.runner.suite import Job, Mode


class Checkpoints:
    """Chooses where short runs fork. The runner uses an earlier point where it cannot use that one."""

    def __init__(self, clean: CleanRuns, mode: Mode, passes: Callable[[Job], Trial[bool]]) -> None:
        self.in_use = mode != "cold" and can_have_checkpoints(clean.suite)
        slow = clean.reach and clean.reach.slow_setup
        self._warm_up = slow if slow and slow in clean.sound else None
        self._passes = passes
        self._passed: set[tuple[str, ...] | None] = set()

    def for_finding(self, job: Job, *, at_import: bool) -> Job:
        if not self.in_use:
            return job
        (mutated,), overlay = job.overlay, precompiled(job.overlay)
        # A mutant that warns as it is compiled must be imported, under the project's own filters.
        if at_import or len(overlay) == len(job.overlay):
            return replace(job, overlay=overlay, checkpoint="import", mutated=mutated)
        return replace(job, overlay=overlay, checkpoint="tests", mutated=mutated, warm_up=self._warm_up)

    def passes_unchanged(self, alone: Job, *, overran: bool) -> Trial[bool]:
        """Whether a test passes with no mutant: the first time as `alone` runs it, and then as it was found.

        An overrun is not repeated by a deciding run, so for that it must always pass as it was found.
        """
        if not alone.checkpoint:
            return (yield from self._passes(alone))
        if alone.only not in self._passed:
            if not (yield from self._passes(alone)):
                self.in_use &= not (yield from self._passes(replace(alone, checkpoint=None)))
                return False
            self._passed.add(alone.only)
            if not overran:
                return True
        quick = replace(alone, checkpoint="tests", mutated="", collect_less=True, warm_up=self._warm_up)
        if (yield from self._passes(quick)):
            return True
        if (yield from self._passes(replace(alone, checkpoint=None))):
            self.in_use, self._warm_up = self.in_use and bool(quick.warm_up), None
        return False
