"""`--xcb-write` as the one item of a pytest run, and its dry run."""

import os
import shlex
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from pytest_xcb.diagnostics import Diagnostic, printable
from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.plugin.arms import plugin_providers
from pytest_xcb.plugin.planning import RunPlan, path_of
from pytest_xcb.plugin.progress import Progress
from pytest_xcb.plugin.run_context import RunContext
from pytest_xcb.plugin.scanning import Scanning
from pytest_xcb.project.catalog import REPORTS
from pytest_xcb.receipts import AnyFact
from pytest_xcb.reporting.groups import arm_label
from pytest_xcb.scan.mutation import scan_sources
from pytest_xcb.scan.pipeline import ScanState
from pytest_xcb.source.recursion import deep_recursion
from pytest_xcb.verdict.scan import MutantJudged
from pytest_xcb.writing.dry_run import describe
from pytest_xcb.writing.pipeline import (
    MaybeUntested,
    WritingContext,
    WritingRun,
    is_only_likely,
    survivors_of,
)
from pytest_xcb.writing.plan import DEFAULT_ROUNDS, WritingPlan
from pytest_xcb.writing.preparation import prepare_target


def _writing_plan(config: pytest.Config, run: RunPlan) -> WritingPlan:
    option = config.option
    plan = WritingPlan(
        run.arms, option.xcb_rounds or DEFAULT_ROUNDS, option.xcb_invent or 0, option.xcb_concern or ""
    )
    if plan.invent and not plan.inventor:
        detail = "The baseline invents no faults. Add --xcb-execute, or a plugin's --xcb-provider."
        raise codes.OPTIONS_INVALID.error("--xcb-invent", detail=detail)
    if plan.concern and not plan.invent:
        raise codes.OPTIONS_INVALID.error("--xcb-concern", detail="It aims the faults of --xcb-invent N.")
    if option.xcb_max_invocations is not None and option.xcb_max_invocations < plan.most_invocations:
        detail = f"This run can take {plan.most_invocations}. Raise it, or lower --xcb-rounds."
        raise codes.OPTIONS_INVALID.error("--xcb-max-invocations", detail=detail)
    return plan


class WritingTests(Scanning):
    """A pytest plugin: a scan, and then new tests for its survivors."""

    name = "write"

    def __init__(self, context: RunContext, progress: Progress) -> None:
        super().__init__(context, progress)
        self._plan = _writing_plan(self._config, context.plan)
        self._run: WritingRun | None = None
        self._results: list[MutantJudged] | None = None
        """`None` where the budget left it open whether there is anything to write."""

    def _scan(self) -> None:
        results = self._scanned()
        assert self._run is not None
        self._run.write(results)
        ends = (author.known.ended for author in self._run.authors)
        if problems := dict.fromkeys(str(ended.stopped) for ended in ends if ended and ended.stopped):
            pytest.fail("\n\n".join(problems), pytrace=False)

    def _scanned(self) -> list[MutantJudged]:
        super()._scan()
        if self._results is None:
            detail = "It ran out too early in the scan, so no role was called. Raise it, or name fewer tests."
            raise codes.OPTIONS_INVALID.error("--xcb-budget", detail=detail)
        return self._results

    def _steps(self, scan: ScanState) -> None:
        places = [path_of(self._config, text) for text in self._option.xcb_write]
        plain, run = self._subject(places), self._run_context.plan
        subject = MaybeUntested(plain.project, plain.tests, plain.invocation)
        runner = self._run_context.runner()
        self._context = WritingContext(
            run.run_id,
            self._plan,
            run.setup,
            *prepare_target(subject, places, runner),
            runner,
            self._run_context.ledger,
            plugin_providers(self._config),
            list(map(Path, run.outputs)),
            self._progress.say,
            self._run_context.notify,
        )
        if not self._option.xcb_dry_run:
            self._run = WritingRun(self._context)
        scan.confirm_all = True  # "Not caught before" must be true of the whole suite.
        scan_sources(scan, subject, places, self._option.xcb_mutant or ())
        results = list(scan.results.values())
        if survivors_of(results) or not (scan.sampled or any(map(is_only_likely, results))):
            self._results = results

    def preview(self) -> list[str]:
        results = self._scanned()
        return list(describe(self._context, results))

    @pytest.hookimpl(wrapper=True, specname="pytest_terminal_summary")
    def pytest_terminal_summary_last(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, None, None]:
        result = yield
        for line in self._commands():
            terminalreporter.line(printable(line))
        return result

    def _commands(self) -> Iterator[str]:
        if self._run is None:
            return
        project, run = self._run_context.project, self._run_context.plan
        folder = self._typed(Path(run.output) if run.output else project / REPORTS / run.run_id)
        authors = [author.known for author in self._run.authors if author.known.kept.files]
        for author in authors:
            words = ["xcb", "publish", folder, "--to", self._typed(project / self._context.target.tests_dir)]
            words += ["--attempt", author.id] * (len(authors) > 1)
            words += ["--sandbox", "none"] * (run.setup.sandbox == "none")
            yield f"To keep the tests of {arm_label(author.arm)}:" if authors[1:] else "To keep the tests:"
            yield f"  {shlex.join(words)}"

    def _typed(self, path: Path) -> str:
        inside = path.is_relative_to(self._run_context.project)
        return os.path.relpath(path, self._config.invocation_params.dir.resolve()) if inside else str(path)


class _NoLedger:
    """A dry run leaves no receipts."""

    def record(self, fact: AnyFact, attempt: str = "") -> None:
        return None

    def admit(self, attempt: str, most_invocations: int) -> Diagnostic | None:
        return None

    def kept(self, attempt: str) -> None:
        return None


def dry_run(config: pytest.Config, project: Path, plan: RunPlan) -> list[str]:
    """The first prompt needs the survivors, so the scan does run."""
    context, progress = RunContext(config, project, plan, _NoLedger()), Progress(config, plan.setup)
    try:
        with deep_recursion():
            return WritingTests(context, progress).preview()
    finally:
        context.pytest_sessionfinish()
        progress.clear()
        progress.close()
