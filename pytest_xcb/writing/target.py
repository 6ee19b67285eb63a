"""The sources to write tests for, and the copy of the project in which new tests run."""

import os
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_xcb.contracts.ignored_files import needed_to_import
from pytest_xcb.engine.blind import blind_trial
from pytest_xcb.engine.variants import Variants, fresh_seed
from pytest_xcb.masking import Mask
from pytest_xcb.project.layout import module_name
from pytest_xcb.project.mentions import ImportGraph
from pytest_xcb.project.secret_values import mask_of
from pytest_xcb.project.workspace import built_by_install
from pytest_xcb.runner.building import build_suite
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Suite
from pytest_xcb.scan.subject import Subject
from pytest_xcb.source.edits import Edit
from pytest_xcb.source.text import encode_source, split_lines
from pytest_xcb.verdict.results import Run
from pytest_xcb.verdict.scan import MutantJudged
from pytest_xcb.verdict.writing import Judgement

Progress = Callable[[str], None]


@dataclass(frozen=True)
class WritingTarget:
    """The sources that tests are written for, and the folder that those tests go to.

    New tests run here as a contract's candidate does, but beside the project's own test files.
    """

    subject: Subject
    sources: Mapping[str, str]
    tests_dir: str
    disguise: str = "full"
    cold: bool = False

    @cached_property
    def pythonpath(self) -> tuple[str, ...]:
        own = self.subject.suite(list(self.sources)).pythonpath
        return tuple(entry for entry in own if not entry.startswith(".."))

    @cached_property
    def modules(self) -> dict[str, str]:
        return {path: module_name(path, self.pythonpath) for path in self.sources}

    @cached_property
    def mask(self) -> Mask:
        """For all the project's secrets but the strings of a source, which is there to be shown."""
        return mask_of(secret for secret in self.subject.secrets if secret.origin not in self.sources)

    @cached_property
    def _files(self) -> dict[str, bytes]:
        """Of what Git ignores, only what the code needs in order to import: a failure goes to the author."""
        project, invocation = self.subject.project, self.subject.invocation
        asked_for = {*self.sources, *(project.included & project.files.keys())}
        files = project.public_files | {path: project.files[path] for path in asked_for}
        if ignored := files.keys() & project.ignored - asked_for:
            graph = ImportGraph(files, self.pythonpath)
            settings = [os.fsdecode(files.get(invocation.config or "", b"")), *invocation.options]
            named = graph.named(re.findall(r"\w[\w.]*\w", " ".join(settings)))
            code = graph.closure(graph.modules.keys() - ignored | named)
            unneeded = ignored - needed_to_import(ignored, {path: files[path] for path in code})
            files = {path: data for path, data in files.items() if path not in unneeded}
        return built_by_install(project.root, files, tuple(self.sources), self.pythonpath) | files

    def suite(self, files: Mapping[str, str]) -> Suite:
        """With these test files, by their bare names, and no other test."""
        prefix = "" if self.tests_dir == "." else f"{self.tests_dir}/"
        suite = self._suite(files, tuple(self.sources), self.pythonpath)
        return replace(suite, id_prefix=prefix, cold=self.cold)

    def suite_in_place(
        self, files: Mapping[str, str], pythonpath: Sequence[str] = (), beside: Sequence[str] = ()
    ) -> Suite:
        """As the user's pytest would find them: nothing is made importable for them but `pythonpath`.

        The project's test files that `beside` names run with them.
        """
        suite = self._suite(files, (), pythonpath)
        return replace(suite, tests=(*suite.tests, *beside), only_pythonpath=True)

    def path_of(self, name: str) -> str:
        return posixpath.normpath(f"{self.tests_dir}/{name}")

    def _suite(self, files: Mapping[str, str], sources: Sequence[str], pythonpath: Sequence[str]) -> Suite:
        tests = {self.path_of(name): encode_source(text) for name, text in files.items()}
        return build_suite(
            self.subject.project,
            self._files | tests,
            tuple(tests),
            sources=sources,
            pythonpath=pythonpath,
            invocation=self.subject.invocation,
            untrusted=True,
            strict=True,
        )

    def variants(self, faults: Mapping[str, Sequence[Edit]]) -> Variants:
        levels = dict.fromkeys(self.sources, self.disguise)
        return Variants(self.sources, faults, list(faults), levels, fresh_seed())

    def judge(
        self,
        runner: Runner,
        files: Mapping[str, str],
        faults: Sequence[MutantJudged] = (),
        progress: Progress = lambda text: None,
    ) -> Judgement:
        """One blind trial. As in a scan, a fault that only makes a test time out is not caught."""
        variants = self.variants({fault.id: [edit_of(fault, self.sources)] for fault in faults})
        runs: list[Run] = []

        def record(run: Run) -> None:
            runs.append(run)
            if run.purpose == "fault":
                progress(f"fault runs {sum(run.purpose == 'fault' for run in runs)}/{2 * len(faults)}")

        blind_trial(runner, self.suite(files), variants, record, patient=False)
        return Judgement.of(variants.faults, runs, variants.rechecks)


def edit_of(fault: MutantJudged, sources: Mapping[str, str]) -> Edit:
    lines = split_lines(sources[fault.path])
    start = sum(map(len, lines[: fault.line - 1])) + fault.column
    end = sum(map(len, lines[: fault.end_line - 1])) + fault.end_column
    return Edit(fault.path, start, end, fault.replacement)
