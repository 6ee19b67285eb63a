"""Takes the user's own pytest as far as the fork point, and hands each run to a `RunLoop`."""

import gc
import os
import socket
import sys
import tempfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import get_args

import pytest

from pytest_xcb.pytest_internals import spare_installed_plugins
from pytest_xcb.runner.child import forks, switches
from pytest_xcb.runner.child.protocol import ABANDONED, Boot, CheckpointKind, Events, ForkPoint, RunRequest
from pytest_xcb.runner.child.run_loop import RunLoop


class Startup:
    """A pytest plugin. It forks once installed plugins are imported, before any conftest is loaded."""

    def __init__(self, boot: Boot, control: socket.socket) -> None:
        self._boot, self._control = boot, control
        self._root, self._stage = os.path.abspath(boot["root"]), os.path.abspath(boot["stage"])
        self._run: RunLoop | None = None

    def main(self) -> int:
        plugins: list[object] = [self]
        if self._boot["fork_point"] == "never":
            self._begin(*forks.accept(forks.receive(self._control)))
            self._control.close()
        elif self._boot["fork_point"] in get_args(CheckpointKind):
            from pytest_xcb.runner.child.checkpoint import Checkpoint

            request, events = forks.accept(forks.receive(self._control))
            events.redirect(Events(os.open(os.devnull, os.O_WRONLY)))
            run = self._begin(request, events)
            plugins.append(checkpoint := Checkpoint(self._boot, self._control, request, run.resume))
            run.selection.after_collection = checkpoint.after_collection
        else:
            # Staged folders all have one time, so listings cached by it would stay empty in every fork.
            for folder in (path for path in sys.path if path.startswith(self._stage)):
                with suppress(OSError):
                    os.utime(folder)
        if self._boot["fork_point"] not in ("start", "never"):
            spare_installed_plugins(pytest.Config)
        self._fork_at("start")
        try:
            status = int(pytest.main(list(self._boot["arguments"]), plugins=plugins))
        except BaseException:
            if self._run is None:
                raise
            status = 1  # As Python exits when an error at the session's end gets past pytest.
        return self._run.finish(status) if self._run else ABANDONED

    def _fork_at(self, point: ForkPoint) -> None:
        if self._boot["fork_point"] == point:
            self._begin(*forks.serve(self._control))
            # The import system remembers what a folder held, and those of the stage have changed.
            for known in [path for path in sys.path_importer_cache if path.startswith(self._stage)]:
                del sys.path_importer_cache[known]

    def _begin(self, request: RunRequest, events: Events) -> RunLoop:
        gc.enable()
        _discard_output()
        tempfile.tempdir = os.environ["TMPDIR"]  # Python's own probe would give the folder this run's time.
        self._run = RunLoop(request, events, self._root, self._stage)
        return self._run

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        """pytest prints these and exits. A run's output is discarded, so they are sent as an event."""
        try:
            yield
        except Exception as error:
            if self._run is not None:
                self._run.failed_to_start(error)
            raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_parse(self) -> Generator[None, object, object]:
        with self._reporting_errors():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: pytest.Config, parser: pytest.Parser, args: list[str]
    ) -> Generator[None, None, None]:
        self._fork_at("conftests")
        assert self._run is not None
        switches.SteadyHypothesis().install()  # Ahead of pytest's own import hook, which is there by now.
        early = early_config.known_args_namespace
        args += self._run.test_arguments
        early.file_or_dir = self._run.with_test_arguments(early.file_or_dir)
        switches.set_options(early, self._run.request)
        yield
        switches.drop_unknown_options(parser, args, self._run.request)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        assert self._run is not None
        switches.set_options(config.option, self._run.request)
        self._run.register(config)
        with self._reporting_errors():
            return (yield)


def _discard_output() -> None:
    """Up to here stderr went to the controller, to explain a failed start. Tests get no such channel.

    Opened anew, because the flags of an inherited descriptor would carry state from run to run.
    """
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in range(3):
        os.dup2(nowhere, standard)
    os.close(nowhere)
