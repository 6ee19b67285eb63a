"""The phrases that the terminal, Markdown and HTML share. All return plain, unescaped text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from pytest_xcb.reporting.model import AttemptEntry, Comparison, Group, Share
from pytest_xcb.verdict.facts import Started

Tone = Literal["good", "bad", "warn", "plain"]

CAUSES = {
    "miss": "a missed fault",
    "wrong_test": "a wrong test",
    "reviewer": "the reviewer",
    "format": "format",
    "deadline": "deadline",
    "host": "host",
    "drift": "drift",
    "interrupted": "interrupted",
    "setup": "setup",
}
FAILURE_KINDS = {
    "assertion": "an assertion",
    "exception": "an unexpected exception",
    "fixture": "a fixture error",
    "cpu": "the CPU limit",
    "memory": "the memory limit",
    "processes": "the process limit",
    "wall": "the time limit",
}
OUTCOME_TONES: dict[str, Tone] = {
    "caught": "good",
    "missed": "bad",
    "unstable": "warn",
    "inconclusive": "warn",
    "not_run": "plain",
}
PARTIAL = "caught by attempts that did not qualify; not in the ratio"
NEWLY_CAUGHT = "open faults, which no reference test catches; outside every ratio"
OBSERVED_ONLY = "Observed only: with no reference tests, nothing can qualify."

_WIDEST_LINE = 400


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def some(names: Iterable[str], shown: int = 5) -> str:
    """The first few distinct names, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    listed = ", ".join(distinct[:shown])
    return f"{listed} and {len(distinct) - shown:,} more" if len(distinct) > shown else listed


def clip(text: str) -> str:
    return text if len(text) <= _WIDEST_LINE else f"{text[:_WIDEST_LINE]}..."


def percent(ratio: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    value = min(max(ratio * 100, 0.1), 99.9) if 0 < ratio < 1 else ratio * 100
    return f"{value:.1f}".removesuffix(".0") + "%"


def fraction(part: int, whole: int) -> str:
    return f"{part}/{whole} ({percent(part / whole)})" if whole else "0/0 (nothing to count)"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def tokens(reported: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {kind.replace('_', ' ')}" for kind, number in reported.items())


def status(attempt: AttemptEntry) -> tuple[str, Tone]:
    if attempt.qualified:
        return "qualified", "good"
    if attempt.setup_error:
        return "setup error", "bad"
    if attempt.observed_only:
        return "observed only", "warn" if attempt.passed else "bad"
    return "not qualified", "bad"


def attempt_name(attempt: AttemptEntry | Started) -> str:
    return attempt.contract if attempt.repeat == 1 else f"{attempt.contract} #{attempt.repeat}"


def attempt_figures(attempt: AttemptEntry) -> str:
    parts = []
    if attempt.qualified:
        parts.append(f"{attempt.qualified_detections}/{attempt.fault_opportunities} faults caught")
    elif attempt.fault_opportunities:
        partial = attempt.partial_observations
        parts.append(f"0/{attempt.fault_opportunities} qualified, {partial} partial")
    if attempt.open_faults:
        parts.append(
            f"{len(attempt.newly_caught)} of {count(len(attempt.open_faults), 'open fault')} newly caught"
        )
    return ", ".join(parts)


def group_tone(group: Group) -> Tone:
    if group.statistics.failures:
        return "warn" if group.qualified_attempts else "bad"
    return "warn" if group.observed_only else "good"


def group_effort(group: Group, attempts: Sequence[AttemptEntry]) -> str:
    parts = [f"{group.qualified_attempts:,} of {count(group.attempts, 'attempt')} qualified"]
    if group.setup_errors:
        parts.append(count(group.setup_errors, "setup error"))
    parts += [count(group.role_invocations, "role invocation"), duration(group.seconds)]
    return ", ".join([*parts, *confinement(attempts)])


def confinement(attempts: Sequence[AttemptEntry]) -> list[str]:
    """What kept the tests, and the provider, from the faults."""
    found = {
        "sandbox": some(attempt.sandbox.backend for attempt in attempts if attempt.sandbox),
        "provider isolation": some(role.isolation for a in attempts for role in a.roles if role.isolation),
    }
    return [f"{name} {value}" for name, value in found.items() if value]


def group_statistics(group: Group) -> Iterator[tuple[str, str]]:
    """Each figure with its own label."""
    found = group.statistics
    if group.fault_opportunities:
        yield "Detection ratio, all attempts", _estimate(found.detection)
        yield "Detection ratio without host errors", _estimate(found.without_host_errors)
        yield "Faults that sound tests caught, whatever the verdict", _estimate(found.caught_by_sound_tests)
    if found.failures:
        yield (
            "Why attempts failed",
            ", ".join(f"{CAUSES[c]} ({n:,})" for c, n in found.failures.items()),
        )
    if len(found.pass_k) > 1:
        every = found.pass_k[0].contracts
        values = [
            f"k={p.k} {percent(p.value)}" + (f" ({count(p.contracts, 'contract')})" * (p.contracts != every))
            for p in found.pass_k
        ]
        yield "pass^k (k repeats all qualify)", ", ".join(values)


def _estimate(share: Share) -> str:
    figure = fraction(share.count, share.total)
    if share.interval is None:
        return f"{figure}, interval: too few to tell"
    return f"{figure}, 95% interval {percent(share.interval[0])} to {percent(share.interval[1])}"


def conclusion(comparison: Comparison) -> str:
    return {
        "first_better": f"{comparison.first} is ahead",
        "alike": "no difference beyond 10 points",
        "too_few_to_tell": "too few to tell",
    }[comparison.conclusion]


def comparison_figures(comparison: Comparison) -> str:
    interval = ""
    if comparison.interval:
        interval = (
            f" (95% interval {comparison.interval[0] * 100:+.0f} to {comparison.interval[1] * 100:+.0f})"
        )
    p_value = "< 0.001" if comparison.sign_test_p < 0.001 else f"= {comparison.sign_test_p:.3f}"
    shared = count(len(comparison.pairs), "shared contract")
    return (
        f"{comparison.difference * 100:+.1f} points{interval} over {shared};"
        f" ahead on {comparison.wins}, behind on {comparison.losses}; sign test p {p_value}"
    )


def hunk_lines(patch: str) -> list[str]:
    """A patch from its first hunk on. Only a newline ends a line: a form feed in the source does not."""
    lines = patch.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return lines[next((index for index, line in enumerate(lines) if line.startswith("@@")), 0) :]


def changed_lines(patch: str, shown: int = 4) -> list[str]:
    """The first few removed lines, and the first few added ones."""
    changed = [clip(line.expandtabs(4)) for line in hunk_lines(patch) if line.startswith(("+", "-"))]
    if len(changed) <= 2 * shown:
        return changed
    # A mutant keeps the number of lines, by adding empty ones.
    kept = [line for sign in "-+" for line in [each for each in changed if each[0] == sign != each][:shown]]
    return [*kept, f"... {count(len(changed) - len(kept), 'more line')}"]
