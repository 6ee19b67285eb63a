"""Lends pytest-xdist's workers to a scan. xdist starts and ends them, and the scan gives them their runs."""

import dataclasses
import os
from collections.abc import Callable, Generator
from typing import Any

import pytest

from pytest_xcb.diagnostics.exercise import WORKER_UNREACHABLE
from pytest_xcb.plugin.errors import usage_errors
from pytest_xcb.plugin.options import SCAN_CHANNEL, SHELL
from pytest_xcb.plugin.run_context import RunContext
from pytest_xcb.plugin.scanning import read_subject
from pytest_xcb.reporting.wording import count
from pytest_xcb.runner.pool import Runner
from pytest_xcb.scan.serving import serve
from pytest_xcb.scan.spreading import Workers
from pytest_xcb.scan.subject import Subject
from pytest_xcb.scan.worker import Worker
from pytest_xcb.scan.worker_messages import Join

_SHELL = "xcb_shell"
_LOCAL_SPEC = {"popen", "id", "execmodel"}


class ScanController:
    """A pytest plugin that runs the scan's item in this process, with a channel to each worker."""

    def __init__(self, config: pytest.Config, workers: Workers) -> None:
        self._config, self._workers = config, workers

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self) -> Generator[None, None, None]:
        from execnet.gateway_bootstrap import HostNotFound  # It comes with xdist, which is optional.

        given = self._config.invocation_params
        if set(self._config.option.tx) != {"popen"}:
            self._config.invocation_params = dataclasses.replace(given, args=_without_paths(self._config))
        try:
            return (yield)
        except (HostNotFound, OSError, EOFError):
            with usage_errors():
                raise WORKER_UNREACHABLE.error() from None
        finally:
            self._config.invocation_params = given

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        chosen = {name for name, value in vars(node.gateway.spec).items() if value and name != "_spec"}
        is_local = chosen <= _LOCAL_SPEC
        node.workerinput[SCAN_CHANNEL] = channel = node.gateway.newchannel()
        if is_local and SHELL in self._config.stash:  # It inherits them as the conftests have left them.
            node.workerinput[_SHELL] = [tuple(map(os.fsencode, v)) for v in self._config.stash[SHELL].items()]
        worker = Worker(node.gateway.id, channel, lambda: node.channel.isclosed(), is_local=is_local)
        self._workers.all.append(worker)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        try:
            for item in session.items:
                self._config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        finally:
            for worker in self._workers.all:
                worker.close()
        return True

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        shares = (f"{worker.name} made {count(worker.runs, 'run')}" for worker in self._workers.all)
        terminalreporter.line(f"Workers: {', '.join(shares)}")


def _without_paths(config: pytest.Config) -> tuple[str, ...]:
    """xdist refuses to give a remote worker a word that names a file here. The scan sends the tests."""
    words: list[str] = []
    for word in map(str, config.invocation_params.args):
        if not os.path.exists(word.partition("::")[0]):
            words.append(word)
        elif word not in config.option.file_or_dir and words:
            words[-1] += f"={word}" if words[-1].startswith("--") else word
    if config.inipath:
        words.append(f"--config-file={os.path.relpath(config.inipath, config.invocation_params.dir)}")
    return tuple(words)


class ScanWorker:
    """A pytest plugin that makes a scan's runs in place of collecting and running tests."""

    def __init__(self, config: pytest.Config, context: Callable[[], RunContext]) -> None:
        self._config, self._context = config, context
        self._received = vars(config)["workerinput"]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool:
        serve(self._received[SCAN_CHANNEL], self._start)
        return True

    def _start(self, order: Join) -> tuple[Subject, Runner]:
        if shell := self._received.get(_SHELL):
            self._config.stash[SHELL] = {os.fsdecode(n): os.fsdecode(v) for n, v in shell}
        context = self._context()
        places = [context.project / place for place in order.places]
        return read_subject(context, order.tests, order.invocation, places), context.runner(jobs=1)
