"""What weakens this report's evidence, and what no such evidence shows. Every format prints these."""

from collections.abc import Iterator, Sequence

from pytest_xcb.reporting.model import AttemptEntry, RunEntry, ScanEntry, WritingEntry
from pytest_xcb.reporting.shard_checks import exercise_shard
from pytest_xcb.reporting.wording import count, some

_STRONGEST_DISGUISE = "full"


def cautions(
    runs: Sequence[RunEntry],
    attempts: Sequence[AttemptEntry],
    scans: Sequence[ScanEntry],
    writing: Sequence[WritingEntry],
) -> Iterator[str]:
    """What is particular to these runs."""
    sandboxes = dict.fromkeys([*(a.sandbox for a in attempts), *(scan.sandbox for scan in scans)])
    chosen = [run.settings.get("sandbox") for run in runs]
    if "none" in [*chosen, *(sandbox.backend for sandbox in sandboxes if sandbox)]:
        yield "Sandbox: none. Tests ran unconfined, so they could read the faults and reach the network."
    for gap in dict.fromkeys(gap for sandbox in sandboxes if sandbox for gap in sandbox.gaps):
        yield f"Sandbox gap: {gap}"
    for ending in ("interrupted", "killed"):
        if cut := [run.id for run in runs if run.ending == ending]:
            yield f"{ending.capitalize()} before the end: run {some(cut)}."
    yield from _of_shards(runs, scans)
    yield from _of_providers([*attempts, *writing])
    yield from _of_controls(attempts)
    if weaker := [
        path for entry in writing if entry.disguise != _STRONGEST_DISGUISE for path in entry.sources
    ]:
        yield f"Weaker disguise, so a test that inspects the source is harder to expose: {some(weaker)}."
    if retests := [attempt.contract for attempt in attempts if attempt.retest]:
        yield f"Retest: {some(retests)} had been run before."
    if twins := len(attempts) - len({attempt.id for attempt in attempts}):
        yield f"{count(twins, 'attempt')} started in more than one resumed run; each start is counted."


def shards_present(runs: Sequence[RunEntry]) -> dict[int, set[int]]:
    """Of exercises: for each number of shards, those that ran."""
    present: dict[int, set[int]] = {}
    for number, total in filter(None, map(exercise_shard, runs)):
        present.setdefault(total, set()).add(number)
    return present


def _of_shards(runs: Sequence[RunEntry], scans: Sequence[ScanEntry]) -> Iterator[str]:
    """A shard whose job died leaves no report, and would otherwise vanish from the joined figures."""
    for total, numbers in [*shards_present(runs).items(), *((s.shard_count, {*s.shards}) for s in scans)]:
        if len(numbers) < total:
            yield f"Shards are missing: of {total}, this report has only {some(map(str, sorted(numbers)))}."


def _of_providers(attempts: Sequence[AttemptEntry | WritingEntry]) -> Iterator[str]:
    if custom := [attempt.provider for attempt in attempts if attempt.evidence == "custom-endpoint"]:
        yield f"Custom endpoint: {some(custom)} talked to another server, which may not be a model at all."
    roles = [(attempt.provider, role) for attempt in attempts for role in attempt.roles]
    if untested := [
        f"{name} {role.build or 'unknown'}" for name, role in roles if role.build_tested is False
    ]:
        yield f"Untested build: pytest-xcb has not been tested with {some(untested)}."
    if audited := [name for name, role in roles if role.isolation == "audited"]:
        yield (
            f"Provider isolation audited, not enforced: the OS did not keep {some(audited)} from the faults"
            " and reference tests."
        )


def _of_controls(attempts: Sequence[AttemptEntry]) -> Iterator[str]:
    controls = [(attempt.contract, attempt.controls) for attempt in attempts if attempt.controls]
    if dropped := [f"{name} ({some(found.dropped)})" for name, found in controls if found.dropped]:
        yield f"Dropped controls, which the reference tests failed: {some(dropped)}."
    weaker = [
        f"{name} ({path}: {level})"
        for name, found in controls
        for path, level in found.disguise.items()
        if level != _STRONGEST_DISGUISE
    ]
    if weaker:
        yield f"Weaker disguise, so a test that inspects the source is harder to expose: {some(weaker)}."


def limits(
    attempts: Sequence[AttemptEntry], scans: Sequence[ScanEntry], writing: Sequence[WritingEntry]
) -> Iterator[str]:
    """What the evidence does not show."""
    evidence = {attempt.evidence for attempt in attempts} | {entry.evidence for entry in writing}
    if writing:
        yield "New tests pin down what the source does today, right or wrong. Read them before you keep them."
        yield "Sealed faults are of the same kinds as the shown ones, and may lie on the next line."
    if attempts:
        yield "Catching these faults does not show that the tests catch others, or that the source is right."
        yield (
            "A result on one contract is not a leaderboard, shows no learning, and says nothing of an agent's"
            " MCP permissions."
        )
    if evidence & {"native", "custom-endpoint"}:
        yield "The model named was asked for. Which model answered, and what was billed, are unverified."
        yield "Token counts are as reported by the CLI: not an invoice, and not a count of requests."
        yield (
            "An audit of events is not proof of what a process could read, and hashing a CLI does not"
            " identify the programs it starts."
        )
    if "baseline" in evidence:
        yield "The baseline author is no model. It records what the source does, not what it should do."
    if evidence & {"supplied", "plugin"}:
        yield "Who wrote supplied or plugin tests, and whether they had seen the faults, is unknown."
    if any(attempt.observed_only for attempt in attempts):
        yield "Without reference tests, nothing shows that a contract's faults can be caught at all."
    if scans:
        yield "A scan's figures are observations of the project's own tests, never qualified detections."
        yield "A surviving mutant may behave just like the original, in which case no test can catch it."
    yield "The sandbox is the operating system's, not a virtual machine."
