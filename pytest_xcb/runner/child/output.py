"""Keeps what pytest would print of each failure and skip."""

import traceback

import pytest

from pytest_xcb.runner.child.failures import Describer
from pytest_xcb.runner.child.integrity import Integrity

_MOST_TESTS = 500
_MOST_LINES = 60
_LONGEST_LINE = 400


class OutputMeter:
    """A pytest plugin that keeps what pytest prints, by test or by uncollectable file."""

    def __init__(self, describer: Describer, integrity: Integrity) -> None:
        self._describer, self._integrity = describer, integrity
        self._failed: dict[str, str] = {}
        self._skipped: dict[str, str] = {}

    def finish(self) -> dict[str, dict[str, str]]:
        return {"failed": self._failed, "skipped": self._skipped}

    def failed_to_start(self, name: str, error: BaseException) -> None:
        """With the project's own frames only."""
        frames = [
            f
            for f in traceback.extract_tb(error.__traceback__)
            if f.filename.startswith(self._describer.root)
        ]
        lines = [line for f in frames for line in (f"{f.filename}:{f.lineno}: in {f.name}", f"    {f.line}")]
        lines += (f"E   {line}" for line in "".join(traceback.format_exception_only(error)).splitlines())
        self._keep(self._failed, name, ["\n".join(lines)])

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        vars(config.option).update(tbstyle="short", fulltrace=False, showlocals=False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._note(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._note(report)

    def _note(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        if report.failed:
            sections = (f"{f' {title} ':-^72}\n{text}" for title, text in report.sections)
            self._keep(self._failed, self._integrity.current, [report.longreprtext, *sections])
        elif report.skipped and isinstance(report.longrepr, tuple):
            self._keep(self._skipped, self._integrity.current, [report.longrepr[2]])

    def _keep(self, texts: dict[str, str], name: str, parts: list[str]) -> None:
        if len(texts) < _MOST_TESTS:
            texts.setdefault(name, "\n".join(_shortened(self._describer.scrub(part)) for part in parts))


def _shortened(text: str) -> str:
    lines = [line[:_LONGEST_LINE] for line in text.splitlines()]
    if (surplus := len(lines) - _MOST_LINES) > 0:
        lines[_MOST_LINES // 3 : _MOST_LINES // 3 + surplus] = [f"[{surplus} lines left out]"]
    return "\n".join(lines)
