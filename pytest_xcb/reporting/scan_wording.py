"""The phrases about a scan that the terminal, Markdown and HTML share. All are plain, unescaped text."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pytest_xcb.diagnostics.gate import GATE_UNDECIDED
from pytest_xcb.reporting.model import MutantEntry, ScanEntry
from pytest_xcb.reporting.wording import OUTCOME_TONES, Tone, count, fraction, percent
from pytest_xcb.verdict.scan import NewTest, Waiver

NEW_TEST_FINDINGS: dict[str, tuple[str, Tone]] = {
    "failing": ("fails", "bad"),
    "unstable": ("unstable", "bad"),
    "fails_controls": ("fails the controls", "bad"),
    "asserts_nothing": ("asserts nothing", "warn"),
    "catches_nothing": ("catches nothing", "warn"),
    "only_crashes": ("catches only crashes", "warn"),
    "redundant": ("catches only what others do", "plain"),
    "catches_faults": ("catches faults", "good"),
    "adds_detections": ("adds detections", "good"),
}
OBSERVATIONS = "observations, not qualified detections"
LIKELY = "A likely survivor has not yet met the whole suite alone; `--xcb-confirm all` settles each one."
NEW_IN_SCAN = "by a new or edited test, and by no unchanged one"
IN_RATIO = ("caught", "survived", "likely survived", "unstable", "inconclusive")
OUTSIDE_RATIO = {
    "apart": "broke an import, the session or the process, or timed out",
    "accepted": "accepted",
    "missed before": "not caught at the base either",
}


def scan_title(scan: ScanEntry) -> str:
    if scan.mode is None:
        return "Scan"
    return f"The change since {scan.ref}" if scan.mode == "since" else "Mutation scan"


def gate_passed(scan: ScanEntry) -> bool:
    return scan.mode == "since" and not (scan.findings or scan.diagnostic)


def standing(mutant: MutantEntry) -> str:
    """One of `IN_RATIO`, or a key of `OUTSIDE_RATIO`."""
    if not mutant.in_ratio:
        return "accepted" if mutant.accepted else "missed before" if mutant.outcome == "missed" else "apart"
    if mutant.outcome == "missed":
        return "survived" if mutant.confirmed else "likely survived"
    return mutant.outcome


def tally(mutants: Iterable[MutantEntry]) -> Counter[str]:
    return Counter(map(standing, mutants))


def scan_figures(mutants: Sequence[MutantEntry]) -> str:
    found = tally(mutants)
    parts = [f"{fraction(found['caught'], sum(mutant.in_ratio for mutant in mutants))} caught"]
    parts += ["0 survived"] * (not found["survived"] and not found["likely survived"])
    parts += [f"{found[name]:,} {name}" for name in IN_RATIO[1:] if found[name]]
    outside = [
        f"{found[name]:,} more {why} (not in the ratio)" for name, why in OUTSIDE_RATIO.items() if found[name]
    ]
    return "; ".join([", ".join(parts), *outside])


def sample_notice(scan: ScanEntry) -> str:
    figure = f"This is a sample: {scan.judged:,} of {count(scan.generated, 'mutant')} were run."
    if not scan.generated:
        return "No mutant was run."
    if scan.interval:
        figure += f" The ratio of all is {' to '.join(map(percent, scan.interval))} (95% interval)."
    is_cut_short = scan.diagnostic or any(found.code == GATE_UNDECIDED.name for found in scan.findings)
    return figure + " The others could not alter the verdict." * (scan.mode == "since" and not is_cut_short)


def cached_notice(scan: ScanEntry) -> str:
    return f"Reused from earlier scans: {scan.cached:,} of {count(scan.judged, 'result')}."


def package_rows(scan: ScanEntry) -> list[tuple[str, str]]:
    """The weakest first, and none where there is only one."""
    ordered = sorted(scan.packages, key=lambda score: score.caught / score.total if score.total else 1)
    return [(score.package, fraction(score.caught, score.total)) for score in ordered if len(ordered) > 1]


def arid_notice(scan: ScanEntry) -> str:
    return f"Left out: {count(scan.arid, 'arid mutant')}, as in logging. `--xcb-all-mutants` runs them."


def waiver(found: Waiver) -> str:
    if found.kind == "acceptance":
        return f"This change accepts {found.subject}: {found.reason}"
    return f"This change adds a no-mutate comment at {found.subject}"


def mutant_status(mutant: MutantEntry) -> tuple[str, Tone]:
    if not mutant.in_ratio:
        return mutant.outcome if standing(mutant) == "apart" else standing(mutant), "plain"
    if mutant.no_longer_caught:
        return "no longer caught", "bad"
    return (
        ("newly caught", "good") if mutant.newly_caught else (standing(mutant), OUTCOME_TONES[mutant.outcome])
    )


def unsettled(mutants: Iterable[MutantEntry]) -> list[MutantEntry]:
    """Those that count against the ratio, though no run showed that they survive."""
    return [mutant for mutant in mutants if standing(mutant) in ("unstable", "inconclusive")]


def unsound_with_codes(scan: ScanEntry) -> list[str]:
    return [f"{test} ({code})" for test, code in scan.unsound_tests.items()]


def new_tests_by_concern(scan: ScanEntry) -> list[NewTest]:
    order = list(NEW_TEST_FINDINGS)
    return sorted(scan.new_tests, key=lambda test: order.index(test.finding))
