"""A scan as the one item of a pytest run. The project's tests are collected only in the sandbox."""

import time
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.scans import SCAN_TESTS_INVALID
from pytest_xcb.plugin.caching import open_store
from pytest_xcb.plugin.invocation import plain_invocation
from pytest_xcb.plugin.items import Check
from pytest_xcb.plugin.options import BEGAN, writes
from pytest_xcb.plugin.planning import path_of
from pytest_xcb.plugin.progress import Progress
from pytest_xcb.plugin.run_context import RunContext
from pytest_xcb.project.invocation import Invocation
from pytest_xcb.project.model import Project
from pytest_xcb.scan.mutation import scan_sources
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.scan.reuse import Reuse
from pytest_xcb.scan.spreading import Workers
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict.scan import Scan


class Scanning:
    """A pytest plugin that collects the scan in place of the tests."""

    name = "scan"
    resumed: Scan | None = None

    def __init__(self, context: RunContext, progress: Progress) -> None:
        self._run_context, self._progress = context, progress
        self._config, self._option = context.config, context.config.option
        self._shown = ""
        self.workers = Workers(progress.note)
        choosing = self._option.xcb_mutate or self._option.xcb_diff or self._option.xcb_mutant
        if self._option.xcb_since is not None and choosing:
            raise codes.OPTIONS_INVALID.error("--xcb-since", detail="It chooses its own mutants.")
        if "" in (self._option.xcb_since, self._option.xcb_diff):
            raise codes.REF_UNKNOWN.error(detail="The revision is empty.")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        item = Check.from_parent(session, name=self.name, nodeid=f"xcb::{self.name}", check=self._scan)
        session.items, session.testscollected = [item], 1
        self._config.hook.pytest_collectreport(report=pytest.CollectReport("", "passed", None, [item]))
        self._config.hook.pytest_collection_finish(session=session)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._shown:
            terminalreporter.section("xcb: on the unchanged source")
            terminalreporter.line(self._shown)

    def _scan(self) -> None:
        context, option = self._run_context, self._option
        index, _, count = (option.xcb_shard or "1/1").partition("/")
        # Written tests are scored on these survivors, so all is run anew, and no sealed one is shown.
        is_plain, budget = not writes(option), option.xcb_budget
        reuse = Reuse(open_store(self._config) if is_plain else None, self.resumed)
        if budget is not None:
            began = self._config.stash.get(BEGAN, time.monotonic())
            context.deadline = self._progress.deadline = began + budget
            budget = max(context.deadline - time.monotonic(), 0.0)
        scan = ScanState(
            mode="since" if option.xcb_since else "mutate",
            runner=context.runner,
            recorder=context.ledger,
            ref=option.xcb_since or option.xcb_diff,
            budget_seconds=budget,
            shard=(int(index), int(count)),
            reuse=reuse,
            workers=self.workers,
            on_survivor=self._progress.show_survivor if is_plain else lambda result: None,
            on_cache_miss=self._progress.note,
            confirm_all=option.xcb_confirm == "all",
            services=context.settings.services,
            all_mutants=option.xcb_all_mutants,
            progress=self._progress.count_mutants,
        )
        try:
            scan.run(self._steps)
        finally:
            self._shown = scan.shown
            self._progress.end_scan()
        if scan.findings:
            pytest.fail("\n\n".join(map(str, scan.findings)), pytrace=False)

    def _steps(self, scan: ScanState) -> None:
        sources = [path_of(self._config, text) for text in self._option.xcb_mutate or ()]
        subject = self._subject(sources)
        self.workers.begin(subject, sources)
        if scan.mode == "since":
            from pytest_xcb.gate.check import check_change

            check_change(scan, subject, fail_under=self._option.xcb_fail_under)
        else:
            is_gate = self._option.xcb_fail_under is not None
            scan_sources(scan, subject, sources, self._option.xcb_mutant or (), is_gate=is_gate)

    def _subject(self, sources: Sequence[Path]) -> Subject:
        tests, invocation = plain_invocation(self._config, self._run_context.project)
        subject = read_subject(self._run_context, tests, invocation, sources)
        places = [test.partition("::")[0] for test in subject.tests]
        if missing := [place for place in places if not subject.has(place)]:
            raise SCAN_TESTS_INVALID.error(*(p.rpartition("/")[2] if p[:2] == ".." else p for p in missing))
        # New tests must import the source before the project has any setting for that.
        return subject.all_importable() if writes(self._option) else subject


def read_subject(
    context: RunContext, tests: tuple[str, ...], invocation: Invocation, sources: Sequence[Path]
) -> Subject:
    also = [*sources, *(context.project / test.partition("::")[0] for test in tests)]
    return Subject(Project.read(context.project, context.settings, also=also), tests, invocation)
