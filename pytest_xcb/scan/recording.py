"""Writes a scan's results to its receipts as they come, so that a killed scan loses none."""

from collections.abc import Iterable

from pytest_xcb.receipts import Recorder
from pytest_xcb.verdict.scan import MutantJudged, MutantsWithdrawn, ScanStarted


class ResultLog:
    """Keeps the receipts equal to a scan's results. A later receipt of a mutant replaces an earlier one."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._written: dict[str, MutantJudged] = {}
        self._started: ScanStarted | None = None

    def start(self, started: ScanStarted) -> None:
        if started != self._started:
            self._started = started
            self._recorder.record(started)

    def add(self, result: MutantJudged) -> None:
        if self._written.get(result.id) != result:
            self._written[result.id] = result
            self._recorder.record(result)

    def replace_all(self, results: Iterable[MutantJudged]) -> None:
        wanted = {result.id: result for result in results}
        if withdrawn := tuple(id for id in self._written if id not in wanted):
            self._recorder.record(MutantsWithdrawn(withdrawn))
        for result in wanted.values():
            self.add(result)
        self._written = wanted
