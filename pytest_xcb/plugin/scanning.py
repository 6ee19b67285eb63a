"""A scan as the one item of a pytest run. The project's tests are collected only in the sandbox."""

import os
from collections.abc import Iterator

import pytest

from pytest_xcb.contracts.staging import project_files
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.diagnostics.scans import SCAN_TESTS_INVALID
from pytest_xcb.plugin.collection import Check
from pytest_xcb.plugin.planning import path_of
from pytest_xcb.plugin.progress import Progress
from pytest_xcb.plugin.run_context import RunContext
from pytest_xcb.scan.mutation import scan_sources
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.scan.subject import Subject


class Scanning:
    def __init__(self, workplace: RunContext, progress: Progress) -> None:
        self._workplace, self._progress = workplace, progress
        self._config, self._option = workplace.config, workplace.config.option
        choosing = self._option.xcb_mutate or self._option.xcb_diff or self._option.xcb_mutant
        if self._option.xcb_since is not None and choosing:
            raise codes.OPTIONS_INVALID.error("--xcb-since", detail="It chooses its own mutants.")
        if "" in (self._option.xcb_since, self._option.xcb_diff):
            raise codes.REF_UNKNOWN.error(detail="The revision is empty.")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        item = Check.from_parent(session, name="scan", nodeid="xcb::scan", check=self._scan)
        session.items, session.testscollected = [item], 1
        self._config.hook.pytest_collectreport(report=pytest.CollectReport("", "passed", None, [item]))
        self._config.hook.pytest_collection_finish(session=session)
        return True

    def _scan(self) -> None:
        workplace, option = self._workplace, self._option
        scan = ScanState(
            mode="since" if option.xcb_since else "mutate",
            runner=workplace.runner,
            recorder=workplace.books,
            ref=option.xcb_since or option.xcb_diff,
            budget_seconds=option.xcb_budget,
            progress=self._progress.count_mutants,
        )
        scan.run(self._steps)
        if scan.findings:
            pytest.fail("\n\n".join(map(str, scan.findings)), pytrace=False)

    def _steps(self, scan: ScanState) -> None:
        project = self._workplace.project
        subject = Subject(project, project_files(project), tuple(self._tests()), tuple(self._selectors()))
        places = [test.partition("::")[0] for test in subject.tests]
        if missing := [place for place in places if not subject.has(place)]:
            raise SCAN_TESTS_INVALID.error(*(p.rpartition("/")[2] if p[:2] == ".." else p for p in missing))
        if scan.mode == "since":
            from pytest_xcb.scan.since import scan_change

            scan_change(scan, subject)
        else:
            sources = [path_of(self._config, text) for text in self._option.xcb_mutate or ()]
            scan_sources(scan, subject, sources, self._option.xcb_mutant or ())

    def _tests(self) -> Iterator[str]:
        if self._config.args_source == pytest.Config.ArgsSource.ARGS:
            for path, separator, rest in (argument.partition("::") for argument in self._config.args):
                yield self._in_project(path) + separator + rest

    def _selectors(self) -> Iterator[str]:
        """The command line's own choice among the tests. The runner reads `addopts` itself."""
        option, configured = self._option, set(self._config.getini("addopts"))
        given = [
            *((flag, text, text) for flag, text in (("-k", option.keyword), ("-m", option.markexpr)) if text),
            *(("--deselect", test, test) for test in option.deselect or ()),
            *(("--ignore", path, self._in_project(path)) for path in option.ignore or ()),
            *(("--ignore-glob", pattern, pattern) for pattern in option.ignore_glob or ()),
        ]
        for flag, text, value in given:
            if configured.isdisjoint((text, f"{flag}{text}", f"{flag}={text}")):
                yield from (flag, value)
        if getattr(option, "doctestmodules", False) and "--doctest-modules" not in configured:
            yield "--doctest-modules"

    def _in_project(self, path: str) -> str:
        return os.path.relpath(path_of(self._config, path).resolve(), self._workplace.project)
