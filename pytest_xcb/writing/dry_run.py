"""What `--xcb-write` would send first, and could spend."""

from collections.abc import Iterator, Sequence

from pytest_xcb.reporting.groups import arm_label
from pytest_xcb.reporting.wording import count
from pytest_xcb.roles.writing import Feedback
from pytest_xcb.verdict.scan import MutantJudged
from pytest_xcb.writing.pipeline import WritingContext, briefing_for, survivors_of
from pytest_xcb.writing.split import split


def describe(context: WritingContext, scanned: Sequence[MutantJudged]) -> Iterator[str]:
    plan, survivors = context.plan, survivors_of(scanned)
    if not (survivors or plan.inventor):
        yield "Dry run: no mutant survives, so there would be 0 role invocations."
        return
    groups = split(survivors)
    shown = {fault.id: fault.patch for fault in survivors if groups[fault.id] == "shown"}
    for arm in plan.arms:
        briefing = briefing_for(context.material, arm, context.setup)
        first = [briefing.fault_author(plan.invent, plan.concern)] if arm == plan.inventor else []
        for request in (*first, briefing.author(Feedback(shown))):
            yield f"===== {arm_label(arm)}, {request.role}: instructions =====\n{request.instructions}\n"
            yield f"===== {arm_label(arm)}, {request.role}: prompt =====\n{request.prompt}"
    yield f"{count(len(survivors), 'survivor')}: {len(shown)} shown, {len(survivors) - len(shown)} sealed."
    if plan.inventor:
        yield "The lines of invented faults are sealed too, so the author may be shown other survivors."
    yield (
        f"Dry run: at most {count(plan.most_invocations, 'role invocation')}, of up to "
        f"{context.setup.timeout_ms / 1000:g} s each. No role was called."
    )
