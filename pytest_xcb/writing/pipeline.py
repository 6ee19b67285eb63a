"""One run of `--xcb-write`: the scan, the invented faults, the split, each arm's rounds, and its score."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from pytest_xcb.diagnostics import Diagnostic, XcbError
from pytest_xcb.diagnostics import writing as codes
from pytest_xcb.project.catalog import REPORTS
from pytest_xcb.project.secret_values import mask_of
from pytest_xcb.qualify.plan import Setup, plan_attempt
from pytest_xcb.qualify.sessions import native_options, open_session, probe_on
from pytest_xcb.receipts import Recorder
from pytest_xcb.reporting.groups import arm_label
from pytest_xcb.role_calls import RoleCallable, RoleCalls
from pytest_xcb.roles.request import RoleRequest
from pytest_xcb.roles.session import RoleSession
from pytest_xcb.roles.writing import Feedback, Material, WritingBriefing
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Suite
from pytest_xcb.scan.subject import Subject
from pytest_xcb.verdict import writing as facts
from pytest_xcb.verdict.facts import Arm
from pytest_xcb.verdict.scan import MutantJudged
from pytest_xcb.writing.files import with_free_names
from pytest_xcb.writing.invention import Invention
from pytest_xcb.writing.keeping import after_scoring, keep_sound
from pytest_xcb.writing.plan import WritingPlan
from pytest_xcb.writing.split import SEED, split
from pytest_xcb.writing.target import Progress, WritingTarget

_LEAST_BASELINE_BYTES = 4096


class MaybeUntested(Subject):
    """A project that need not have any test."""

    def suite(self, sources: Sequence[str], imported: Sequence[str] = ()) -> Suite:
        return replace(super().suite(sources, imported), may_be_empty=True)


def is_only_likely(mutant: MutantJudged) -> bool:
    """A survivor that a budget kept from meeting the whole suite. With no test to meet, it has a `reason`."""
    return mutant.outcome == "missed" and not (mutant.confirmed or mutant.reason)


def survivors_of(mutants: Sequence[MutantJudged]) -> list[MutantJudged]:
    """Those that the project's own tests are known to miss, in the order of the source."""
    missed = [m for m in mutants if m.outcome == "missed" and not (m.accepted or is_only_likely(m))]
    return sorted(missed, key=lambda mutant: (mutant.path, mutant.line, mutant.column, mutant.id))


def briefing_for(material: Material, arm: Arm, setup: Setup) -> WritingBriefing:
    prompts = setup.prompts.get(arm.prompts or "")
    room = setup.max_answer_bytes
    if arm.evidence == "baseline":  # It fills all the room that it has, and people are to read these tests.
        room = min(room, max(_LEAST_BASELINE_BYTES, 2 * sum(map(len, material.sources.values()))))
    return WritingBriefing(
        material,
        arm,
        task=prompts.tasks.get("author") if prompts else None,
        timeout_ms=setup.timeout_ms,
        max_answer_bytes=room,
        max_prompt_bytes=setup.max_prompt_bytes,
    )


@dataclass(frozen=True)
class WritingContext:
    """What the arms of a run share."""

    run_id: str
    plan: WritingPlan
    setup: Setup
    target: WritingTarget
    material: Material
    runner: Runner
    recorder: Recorder
    plugins: Mapping[str, RoleCallable] = field(default_factory=dict)
    outputs: Sequence[Path] = ()
    """What this run and earlier ones wrote outside `reports/`. A provider may not read it."""
    progress: Progress = lambda text: None
    notify: Callable[[str], None] = lambda text: None
    """For a line that must stay, such as the start of a CLI's self-test."""


class WritingRun:
    """Runs the rounds of `--xcb-write` for each arm.

    Making one finds what is wrong with a provider or the prompt's size, before the scan is paid for.
    """

    def __init__(self, context: WritingContext) -> None:
        self._context = context
        self.authors = [_Author(context, arm) for arm in context.plan.arms]

    def write(self, scanned: Sequence[MutantJudged]) -> None:
        context, target = self._context, self._context.target
        invocation = target.subject.invocation
        # Only credentials: later commands run with these options, and need the other values.
        mask = mask_of(secret for secret in target.subject.secrets if secret.certain)
        options = tuple(map(mask.in_code, invocation.options)) if invocation.folder == "." else ()
        record = context.recorder.record
        record(
            facts.WritingStarted(
                dict(target.sources),
                target.tests_dir,
                options,
                target.disguise,
                target.cold,
                context.plan.concern,
            )
        )
        for author in self.authors:
            record(facts.ArmStarted(author.known.arm), author.known.id)
        inventor = next((a for a in self.authors if a.known.arm == context.plan.inventor), None)
        invented = inventor.invent([mutant.id for mutant in scanned]) if inventor else []
        survivors = survivors_of(scanned)
        groups = split(survivors, invented)
        record(facts.Split(SEED, groups))
        shown = [fault for fault in survivors if groups[fault.id] == "shown"]
        sealed = [fault for fault in (*survivors, *invented) if groups[fault.id] == "sealed"]
        for author in self.authors if groups else ():
            author.write(shown)
        # After every arm's rounds: a test that meets a sealed fault could leave it for a later author.
        for author in self.authors:
            author.score(sealed)


class _Author:
    """One arm. Only `score` is given the sealed faults, and no role is called after it."""

    def __init__(self, context: WritingContext, arm: Arm) -> None:
        self._context = context
        self.known = facts.Authored(plan_attempt(context.run_id, "", arm).id, arm)
        self._briefing = briefing_for(context.material, arm, context.setup)
        self._stopped: Diagnostic | None = None
        self._seconds = 0.0
        if reason := self._session().unavailable():
            raise XcbError(reason)

    def invent(self, taken_ids: Sequence[str]) -> list[MutantJudged]:
        context, kept = self._context, []
        with self._timed():
            if answer := self._ask(self._briefing.fault_author(context.plan.invent, context.plan.concern)):
                invention = Invention(context.target, context.runner, self._briefing.bounds, taken_ids)
                for number, fault in enumerate(invention.check(answer["faults"], context.plan.invent), 1):
                    context.progress(f"invented faults {number}/{len(answer['faults'])}")
                    context.recorder.record(fault)
                    kept += [fault.mutant] if fault.mutant else []
        return kept

    def write(self, shown: Sequence[MutantJudged]) -> None:
        with self._timed():
            for number in range(1, self._context.plan.rounds_of(self.known.arm) + 1):
                before = self.known.kept
                feedback = Feedback({fault.id: fault.patch for fault in shown}, before.files, before.dropped)
                if self._stopped or not (answer := self._ask(self._briefing.author(feedback))):
                    return
                new = with_free_names(self._context.target.subject, self._files_in(answer), before.files)
                kept = keep_sound(self._judge(f"round {number}"), before, new, shown)
                self._record(facts.RoundJudged(number, kept))
                verdicts = self.known.verdicts().values()
                # No further test can catch a fault that makes the earlier ones time out.
                settled = {v.id for v in verdicts if v.caught_by or v.reason == "timed out"}
                shown = [fault for fault in shown if fault.id not in settled]
                if kept.files and not shown:
                    return

    def score(self, sealed: Sequence[MutantJudged]) -> None:
        with self._timed():
            kept = facts.Kept(self.known.kept.files, self.known.kept.tests)
            if kept.files and sealed:
                kept = after_scoring(kept, self._judge("sealed faults")(kept.files, sealed))
            self._record(facts.Scored(kept))
        in_vain = codes.WRITE_NOTHING_KEPT.about() if self.known.rounds and not kept.files else None
        self._record(facts.ArmEnded(round(self._seconds, 3), self._stopped or in_vain))

    def _files_in(self, answer: Mapping[str, Any]) -> dict[str, str]:
        """Masked before they run, so that no kept test holds a secret or needs one."""
        target = self._context.target
        files = {file["path"]: target.mask.in_code(file["content"]) for file in answer["files"]}
        if self.known.arm.evidence == "baseline" and len(target.modules) == 1:
            # It names its one file after the top package, which would not tell two modules' tests apart.
            (module,), (text,) = target.modules.values(), files.values()
            return {f"test_{module.rpartition('.')[2].strip('_').lower()}_baseline.py": text}
        return files

    def _ask(self, request: RoleRequest) -> dict[str, Any] | None:
        """`None` if the role was rejected. Each call has its own session, which allows a role one turn."""
        calls = RoleCalls()
        try:
            calls.use_session(self._session(), self._record, self._context.setup.timeout_ms)
        except XcbError as error:
            self._stopped = error.diagnostic
            return None
        reply = calls.call(calls.answer, request, self._briefing.bounds)
        self._stopped = reply.rejection
        return None if reply.rejection else reply.answer

    def _session(self) -> RoleSession:
        context, arm = self._context, self.known.arm
        root, runner = context.target.subject.root, context.runner
        hidden = [path for path in (root / REPORTS, runner.folder, *context.outputs) if path.exists()]
        native = partial(native_options, arm, context.setup, root, hidden)
        probe = probe_on(context.target.suite, runner)
        return open_session(arm, context.plugins, context.setup.timeout_ms, probe, native, context.notify)

    def _judge(self, stage: str) -> Callable[[Mapping[str, str], Sequence[MutantJudged]], facts.Judgement]:
        context, label = self._context, arm_label(self.known.arm)
        return partial(
            context.target.judge,
            context.runner,
            progress=lambda text: context.progress(f"{label}, {stage}: {text}"),
        )

    def _record(self, fact: Any) -> None:
        self._context.recorder.record(fact, self.known.id)
        self.known.learn(fact)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._seconds += time.monotonic() - began
