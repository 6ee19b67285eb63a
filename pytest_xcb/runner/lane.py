"""A stage, its fork servers and one hash seed. A lane makes one run at a time."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_xcb.project.surroundings import Entry, Folder
from pytest_xcb.runner.bytecode import Libraries
from pytest_xcb.runner.child.protocol import ForkPoint
from pytest_xcb.runner.dependences import UNKNOWN, Dependences, OpenedFiles, dependences_of
from pytest_xcb.runner.environment import environment, jail
from pytest_xcb.runner.lookups import HiddenLookup, HiddenLookups
from pytest_xcb.runner.prepared import Prepared, ServerKey
from pytest_xcb.runner.process import PytestProcess
from pytest_xcb.runner.servers import Server, Servers, can_have_checkpoints
from pytest_xcb.runner.stage import Stage, Tree, tree_of
from pytest_xcb.runner.suite import Job, RunLimits, TimeLimits
from pytest_xcb.runner.transcript import Transcript
from pytest_xcb.runner.turns import turn
from pytest_xcb.sandbox.launcher import Sandbox
from pytest_xcb.sandbox.policy import Jail
from pytest_xcb.verdict.results import RunResult

_FILES_WORTH_A_WATCH = 16


@dataclass(frozen=True)
class Finished:
    """A run's result, with how its process was started and what it measured."""

    result: RunResult
    fork_point: ForkPoint
    measured: dict[str, Any] | None = None
    refused: tuple[str, ...] = ()
    """The addresses to which it could not connect."""
    used: Dependences | None = None
    """Of a run that was observed."""
    hidden: tuple[HiddenLookup, ...] = ()
    """Of a job with `lookups`."""
    ageing_checkpoint: str = ""
    """The name of its checkpoint, if that may hold a time. A test may then fail only because it is old."""


class Lane:
    """One worker of a `Runner`."""

    def __init__(
        self,
        folder: Path,
        seed: int,
        *,
        sandbox: Sandbox,
        limits: RunLimits,
        stop: threading.Event,
        libraries: Libraries,
    ) -> None:
        self.lock = threading.Lock()
        """Held during a run."""
        self._stage = Stage(folder)
        self._seed, self._sandbox, self._limits, self._stop = seed, sandbox, limits, stop
        self._servers = Servers(self._start_server, self._start_checkpoint)
        self._staged: tuple[object, Tree] = None, {}
        self._bytecode: tuple[object, dict[str, bytes]] = None, {}
        self._refused: dict[str, None] = {}
        self._hidden: tuple[HiddenLookup, ...] = ()
        self._opened, self._libraries = OpenedFiles(), libraries

    def run(self, prepared: Prepared, job: Job) -> Finished:
        self._refused, self._hidden = {}, ()
        if not can_have_checkpoints(prepared.suite, self._sandbox):
            job = replace(job, checkpoint=None)
        with turn(prepared.key.access, self._stop):
            return self._run(prepared, job)

    def has_checkpoint(self, name: str) -> bool:
        return self._servers.named(name) is not None

    def _run(self, prepared: Prepared, job: Job) -> Finished:
        server = None if job.cold else self._servers.for_run(prepared, job)
        # A random value drawn before the checkpoint could fail a test in all its forks, whatever the mutant.
        if server and _decides_from(server, job) and job.only not in server.passed:
            self._run_from(server, prepared, replace(job, overlay={}, mutated=""))
            if job.only not in server.passed:
                return self._run(prepared, replace(job, checkpoint=None))
        return self._run_from(server, prepared, job)

    def _run_from(self, server: Server | None, prepared: Prepared, job: Job) -> Finished:
        """After a test that overruns, the others go on in another process."""
        full = TimeLimits.ceiling(self._limits)
        known = job.limits or full
        limits = known.at_least(full) if job.patient else known
        transcript, used = Transcript(job, self._limits), Dependences()
        while True:
            reusable = self._run_process(server, prepared, job, limits, transcript)
            if server and (earlier := _from_an_earlier_point(server, job, transcript)):
                return self._run(prepared, earlier)
            if job.observe:
                used |= self._used(server, prepared, job, transcript)
            if changed := self._stage.changed(prepared.staged_sources):
                transcript.end("tampered", f"It changed {changed[0]}.")
            if not transcript.needs_another_process:
                break
            if (overran := next(reversed(transcript.tests))) in known.tests:
                limits = known = known.after_overrun(overran)
            transcript.next_process()
            server = None if job.cold else self._servers.for_run(prepared, job)
        result = transcript.result()
        if server and server.is_checkpoint and not job.overlay:
            (server.passed.add if reusable and result.passed else server.passed.discard)(job.only)
        return Finished(
            result,
            server.fork_point if server else "never",
            transcript.measured,
            tuple(self._refused),
            used if job.observe else None,
            self._hidden,
            server.name if server and server.ready.may_hold_a_time else "",
        )

    def _used(
        self, server: Server | None, prepared: Prepared, job: Job, transcript: Transcript
    ) -> Dependences:
        top, opened = self._stage.project, self._opened.end()
        if server and server.is_checkpoint:
            opened = None if opened is None or not server.opened else opened | server.opened
        used = dependences_of(transcript.observed, opened, str(top), str(top / prepared.key.root))
        names = "\n".join(used.files | used.sought | used.listed | used.scanned)
        has_secret = prepared.mask.in_code(names) != names  # They are stored.
        return UNKNOWN if has_secret else used | Dependences(all_names=job.only is None)

    def _run_process(
        self, server: Server | None, prepared: Prepared, job: Job, limits: TimeLimits, transcript: Transcript
    ) -> bool:
        """Says whether the server can go on."""
        self._lay_out(prepared, job)
        process = server.process if server else self._launch(prepared.key, "never", lookups=job.lookups)
        reusable = False
        try:
            libraries = str(self._libraries.folder) if server and prepared.key.access.own_tests else ""
            request = prepared.request(job, tuple(transcript.tests), libraries)
            reusable = process.run(request, limits, transcript)
            self._libraries.wanted.extend(transcript.compiled if libraries else ())
            self._refused |= dict.fromkeys(map(prepared.mask.in_code, process.refused_addresses()))
            if job.lookups and (record := process.lookups()):
                hidden = HiddenLookups(self._stage, prepared.key, self._jail(prepared.key), self._sandbox)
                self._hidden += hidden.in_record(record)
        finally:
            if not reusable:
                process.close()
                self._servers.forget(process)
        printed = process.last_error.replace(f"{self._stage.project}{os.sep}", "")
        names = prepared.suite.surroundings.variable_names
        transcript.explain(names.in_output(prepared.mask.in_output(printed)))
        return reusable

    def _lay_out(self, prepared: Prepared, job: Job) -> None:
        suite = prepared.suite
        if self._bytecode[0] != (kind := (prepared, job.cold)):
            root = self._stage.project / prepared.key.root
            self._bytecode = kind, prepared.bytecode.files(root) if prepared.bytecode and not job.cold else {}
        caches = self._bytecode[1]
        # For a contract every source is written for every run, so that none looks newer in a fault's.
        fresh = {path: suite.files[path] for path in suite.sources if suite.strict or suite.untrusted}
        fresh |= job.overlay
        added = {path: b"" for path in job.overlay if path not in suite.files and path not in caches}
        if self._staged[0] != (shape := (kind, added)):
            entries = {**suite.surroundings.entries, **suite.files, **added, **caches}
            modes = {prepared.staged(path): mode for path, mode in suite.surroundings.modes.items()}
            staged = {prepared.staged(path): entry for path, entry in entries.items()}
            self._staged = shape, _tree({**prepared.links_inside, **staged}, prepared.key, modes)
        watch = not suite.untrusted and len(suite.files) >= _FILES_WORTH_A_WATCH
        fresh = {prepared.staged(path): data for path, data in fresh.items()}
        home, beside = tree_of(suite.surroundings.home), tree_of(prepared.links_beside)
        self._stage.prepare(self._staged[1], fresh, home=home, beside=beside, watch=watch)
        if job.observe:
            self._opened.begin(self._stage.project_folders())

    def _start_server(self, prepared: Prepared, fork_point: ForkPoint) -> Server | None:
        """It starts on the configuration alone, so it has seen no project code, fault or reference test."""
        self._stage.prepare(_tree({}, prepared.key, {}), {})
        process = self._launch(prepared.key, fork_point)
        ready = process.await_ready()
        return None if ready is None else Server(process, fork_point, ready)

    def _start_checkpoint(self, prepared: Prepared, job: Job) -> Server | None:
        assert job.checkpoint
        self._lay_out(prepared, job)
        process = self._launch(prepared.key, job.checkpoint)
        if (ready := process.await_ready(prepared.request(job, (), str(self._libraries.folder)))) is None:
            return None
        if not self._stage.untouched():  # The next reset would take from the forks what it has written.
            process.close()
            return None
        opened = self._opened.end() if job.observe else None
        only_finds = job.checkpoint == "tests" and job.only is None
        return Server(process, job.checkpoint, ready, opened, only_finds)

    def _jail(self, key: ServerKey) -> Jail:
        access = key.access
        if access.own_tests:
            access = replace(access, readable=(*access.readable, self._libraries.folder))
        return jail(self._stage, key.hidden, self._limits, access, key.root)

    def _launch(self, key: ServerKey, fork_point: ForkPoint, *, lookups: bool = False) -> PytestProcess:
        copy = self._stage.project / key.root if lookups and key.access.root else None
        return PytestProcess(
            key.python_options,
            key.boot(fork_point),
            environment(self._stage, self._seed, key.pythonpath, key.hidden, key.access, key.root, key.top),
            self._stage.project / key.folder,
            replace(self._jail(key), records_lookups_outside=copy),
            self._sandbox,
            self._stop,
        )

    def close(self) -> None:
        self._stage.close()
        self._opened.close()
        self._servers.close()


def _from_an_earlier_point(server: Server, job: Job, transcript: Transcript) -> Job | None:
    """The job to make in its place, if this server has forked too late."""
    if server.fork_point == "tests" and transcript.was_not_swapped:
        return replace(job, warm_up=None) if job.warm_up else replace(job, checkpoint="import")
    if server.only_finds and transcript.overruns:
        # An overrun is a verdict with no further run, so it must be one that a new run would have.
        return replace(job, warm_up=None, checkpoint="import")
    return None


def _decides_from(server: Server, job: Job) -> bool:
    """Whether this is a checkpoint's fork in which a failure would be a kill."""
    return server.is_checkpoint and bool(job.overlay) and not job.collect_less


def _tree(entries: Mapping[str, Entry], key: ServerKey, modes: Mapping[str, int]) -> Tree:
    """With the configuration file, and the folders that pytest is told of."""
    return tree_of({**entries, key.config[0]: key.config[1], **dict.fromkeys(key.folders, Folder())}, modes)
