"""A stage, its fork servers and one hash seed. A lane makes one run at a time."""

import os
import sys
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_xcb.runner.bytecode import Bytecode
from pytest_xcb.runner.child.protocol import ForkPoint
from pytest_xcb.runner.environment import environment, jail
from pytest_xcb.runner.prepared import Prepared, ServerKey
from pytest_xcb.runner.process import PytestProcess
from pytest_xcb.runner.settings import CONFIG_FILE
from pytest_xcb.runner.stage import Stage, Tree, tree_of
from pytest_xcb.runner.suite import Job, RunLimits, TimeLimits
from pytest_xcb.runner.transcript import Transcript
from pytest_xcb.sandbox.launcher import Sandbox
from pytest_xcb.verdict.results import RunResult

_SERVERS_KEPT = 3
_FILES_WORTH_A_WATCH = 16


@dataclass(frozen=True)
class Finished:
    result: RunResult
    fork_point: ForkPoint
    measured: dict[str, Any] | None = None


@dataclass(frozen=True)
class _Server:
    process: PytestProcess
    fork_point: ForkPoint
    modules: frozenset[str]


class Lane:
    def __init__(
        self,
        folder: Path,
        seed: int,
        *,
        cold: bool,
        sandbox: Sandbox,
        limits: RunLimits,
        stop: threading.Event,
    ) -> None:
        self._stage = Stage(folder)
        self._seed, self._cold, self._sandbox, self._limits, self._stop = seed, cold, sandbox, limits, stop
        self._servers: dict[ServerKey | Prepared, _Server | None] = {}
        self._staged: tuple[Prepared, Tree] | None = None

    def warm(self, key: ServerKey) -> None:
        if not self._cold and key not in self._servers:
            self._keep(key, self._start_server(key))

    def run(self, prepared: Prepared, bytecode: Bytecode, job: Job) -> Finished:
        allowances = job.allowances or TimeLimits.ceiling(self._limits)
        transcript = Transcript(job.stop_at_failure)
        if self._staged is None or self._staged[0] is not prepared:
            files = {**prepared.suite.files, **bytecode.files(self._stage.project)}
            self._staged = prepared, tree_of(files | {CONFIG_FILE: prepared.key.settings.config.encode()})
        while True:
            fork_point = self._run_process(prepared, job, allowances, transcript)
            if changed := self._stage.changed_sources():
                transcript.end("tampered", f"It changed {changed[0]}.")
            if not transcript.needs_another_process:
                return Finished(transcript.result(), fork_point, transcript.measured)
            allowances = allowances.after_overrun(next(reversed(transcript.tests)))
            transcript.next_process()

    def _run_process(
        self, prepared: Prepared, job: Job, allowances: TimeLimits, transcript: Transcript
    ) -> ForkPoint:
        key, server = self._server_for(prepared, job)
        fork_point = server.fork_point if server else "never"
        self._lay_out(prepared, job)
        order = prepared.order(
            job if fork_point == "collected" else replace(job, swap=None), tuple(transcript.tests)
        )
        process = server.process if server else self._launch(prepared.key, "never")
        # With a project module named like one of the standard library's, warming could import project code.
        if server and job.warmth and prepared.top_modules.isdisjoint(sys.stdlib_module_names):
            process.warm(job.warmth)
        reusable = False
        try:
            reusable = process.run(order, allowances, transcript)
        finally:
            if not reusable:
                process.close()
                if server:
                    del self._servers[key]
        transcript.explain(process.last_error.replace(f"{self._stage.project}{os.sep}", ""))
        return fork_point

    def _lay_out(self, prepared: Prepared, job: Job) -> None:
        assert self._staged is not None
        # Every source is written for every run, so that none looks newer in a fault's.
        sources = {path: prepared.suite.files[path] for path in prepared.suite.sources}
        watch = not prepared.suite.untrusted and len(prepared.suite.files) >= _FILES_WORTH_A_WATCH
        self._stage.prepare(self._staged[1], sources | dict(job.overlay), watch=watch)

    def _server_for(self, prepared: Prepared, job: Job) -> tuple[ServerKey | Prepared, _Server | None]:
        """The furthest-advanced server that gives the same result as a cold process, if any."""
        if job.swap is not None and not self._cold:
            if prepared not in self._servers:
                self._keep(prepared, self._start_collected(prepared))
            if server := self._servers[prepared]:
                return prepared, server
        self.warm(prepared.key)
        server = self._servers.get(prepared.key)
        # A module that the server has already imported would hide the staged one of the same name.
        return prepared.key, server if server and server.modules.isdisjoint(prepared.top_modules) else None

    def _start_server(self, key: ServerKey) -> _Server | None:
        """It starts on an empty tree, so it has seen no project code, fault or reference test."""
        self._stage.prepare({CONFIG_FILE: key.settings.config.encode()}, {})
        for fork_point in (key.settings.fork_point, "start"):
            if server := self._await(self._launch(key, fork_point), fork_point):
                return server
        return None

    def _start_collected(self, prepared: Prepared) -> _Server | None:
        self._lay_out(prepared, Job())
        process = self._launch(prepared.key, "collected")
        events = process.send(prepared.order(Job()))
        try:
            server = self._await(process, "collected")
        finally:
            os.close(events)
        # What collection wrote or started would be gone from every run.
        if server and not (self._stage.untouched() and process.is_alone()):
            process.close()
            return None
        return server

    def _await(self, process: PytestProcess, fork_point: ForkPoint) -> _Server | None:
        modules = None
        try:
            modules = process.await_ready()
        finally:
            if modules is None:
                process.close()
        return None if modules is None else _Server(process, fork_point, modules)

    def _launch(self, key: ServerKey, fork_point: ForkPoint) -> PytestProcess:
        return PytestProcess(
            key.boot(fork_point),
            environment(self._stage, self._seed, key.pythonpath, key.hidden),
            self._stage.project,
            jail(self._stage, key.hidden, self._limits),
            self._sandbox,
            self._stop,
        )

    def _keep(self, key: ServerKey | Prepared, server: _Server | None) -> None:
        self._servers[key] = server
        if len(self._servers) > _SERVERS_KEPT and (oldest := self._servers.pop(next(iter(self._servers)))):
            oldest.process.close()

    def close(self) -> None:
        self._stage.close()
        while self._servers:
            if server := self._servers.popitem()[1]:
                server.process.close()
