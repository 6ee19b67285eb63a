"""A scan as the one item of a pytest run. The project's tests are collected only in the sandbox."""

import os
from pathlib import Path

import pytest

from pytest_xcb.contracts.tree import project_files
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.plugin.collection import Check
from pytest_xcb.plugin.planning import path_of
from pytest_xcb.plugin.progress import Progress
from pytest_xcb.plugin.workplace import Workplace
from pytest_xcb.scan.mutation import scan_sources
from pytest_xcb.scan.pipeline import Scan
from pytest_xcb.scan.subject import Subject


class Scanning:
    def __init__(self, workplace: Workplace, progress: Progress) -> None:
        self._workplace, self._progress = workplace, progress
        self._config, self._option = workplace.config, workplace.config.option
        if self._option.xcb_since is not None and (self._option.xcb_mutate or self._option.xcb_diff):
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
        scan = Scan(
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

    def _steps(self, scan: Scan) -> None:
        project = self._workplace.project
        subject = Subject(project, project_files(project), self._named_tests(project))
        if scan.mode == "since":
            from pytest_xcb.scan.since import scan_change

            scan_change(scan, subject)
        else:
            places = [path_of(self._config, text) for text in self._option.xcb_mutate or ()]
            scan_sources(scan, subject, places, self._option.xcb_mutant or ())

    def _named_tests(self, project: Path) -> tuple[str, ...]:
        if self._config.args_source != pytest.Config.ArgsSource.ARGS:
            return ()
        parts = [argument.partition("::") for argument in self._config.args]
        return tuple(
            os.path.relpath(path_of(self._config, path).resolve(), project) + separator + rest
            for path, separator, rest in parts
        )
