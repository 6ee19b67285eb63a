"""One attempt on the page. Without its receipts, only what `report.json` holds is shown."""

from collections.abc import Iterator, Sequence

from pytest_xcb.diagnostics import judging
from pytest_xcb.reporting import wording
from pytest_xcb.reporting.document import catching_failures, fault_results, verdict_of
from pytest_xcb.reporting.html import parts
from pytest_xcb.reporting.html.listing import candidate_files, source_files
from pytest_xcb.reporting.html.matrix import matrix
from pytest_xcb.reporting.html.tags import Content, Html, tag
from pytest_xcb.reporting.model import AttemptEntry, FaultEntry, RoleEntry
from pytest_xcb.reporting.wording import Tone, count
from pytest_xcb.verdict.facts import Attempt
from pytest_xcb.verdict.results import Failure

_FAULTS_OPENED = 3
_UNSOUND_DETAILED = 20
_ORDER = ("missed", "unstable", "inconclusive", "not_run", "caught")


def attempt_row(entry: AttemptEntry, facts: Attempt | None, is_open: bool) -> Html:
    code = entry.diagnostic.code if entry.diagnostic else ""
    note = " · ".join(filter(None, [wording.attempt_figures(entry), code, wording.duration(entry.seconds)]))
    body: list[Content] = [parts.diagnostic(entry.diagnostic) if entry.diagnostic else None]
    if facts:
        body += [_unsound(entry, facts), _detections(entry, facts), _files(entry, facts)]
    body += [_roles(entry), tag("h4", "Conditions"), parts.facts_list(_conditions(entry))]
    return parts.row(wording.status(entry), wording.attempt_name(entry), note, body, is_open=is_open)


def _unsound(entry: AttemptEntry, facts: Attempt) -> Iterator[Content]:
    clean = [run.result for run in facts.runs if run.clean]
    if broken := next((result for result in clean if result.ending != "complete" and result.error), None):
        yield tag("h4", "What ended a run of the correct source"), tag("pre.output", broken.error)
    if not entry.unsound_tests:
        return
    yield tag("h4", "Unsound tests, which earn nothing")
    tests = list(entry.unsound_tests)
    for test in tests[:_UNSOUND_DETAILED]:
        code = entry.unsound_tests[test]
        why = getattr(judging, code).message if hasattr(judging, code) else code
        if code == judging.TEST_FAILS_ON_CORRECT.name:
            why = "Fails on the correct source: a wrong test or a real bug."
        cases = (result.tests.get(test) for result in clean)
        found = next((case.failure for case in cases if case and case.failure), None)
        yield tag(
            "div.case",
            tag("p", tag("code", test)),
            tag("p.why", why),
            parts.failure(found) if found else None,
        )
    if rest := tests[_UNSOUND_DETAILED:]:
        yield parts.fold(count(len(rest), "more unsound test"), parts.names(rest, None))


def _detections(entry: AttemptEntry, facts: Attempt) -> Iterator[Content]:
    faults = (*entry.faults, *entry.open_faults)
    if not faults or not facts.inputs:
        return
    if any(fault.outcome != "not_run" for fault in faults):
        yield tag("h4", "Which test caught which fault"), matrix(faults, "fault")
        yield _idle_tests(faults, verdict_of(facts).soundness.sound)
    patches = {fault.id: fault.patch for fault in facts.inputs.faults}
    results = fault_results(facts)
    sections = (("Faults", entry.faults), ("Open faults, outside every ratio", entry.open_faults))
    for title, members in sections:
        items = [
            _fault(
                fault,
                _status(fault, entry, is_open=members is entry.open_faults),
                patches[fault.id],
                catching_failures(fault, results),
                is_open=len(faults) <= _FAULTS_OPENED
                or (fault.outcome == "missed" and index < _FAULTS_OPENED),
            )
            for index, fault in enumerate(sorted(members, key=lambda fault: _ORDER.index(fault.outcome)))
        ]
        if items:
            yield tag("h4", title), parts.rows(items, "fault")


def _status(fault: FaultEntry, entry: AttemptEntry, is_open: bool) -> tuple[str, Tone]:
    if fault.outcome != "caught":
        return fault.outcome.replace("_", " "), wording.OUTCOME_TONES[fault.outcome]
    if not (entry.newly_caught if is_open else entry.qualified or entry.partial_observations):
        return "caught, but void", "plain"
    if is_open:
        return "newly caught", "good"
    return ("caught", "good") if entry.qualified else ("caught, partial", "warn")


def _fault(
    fault: FaultEntry, status: tuple[str, Tone], patch: str, failures: dict[str, Failure], is_open: bool
) -> Html:
    note, body = fault.reason, [parts.diff(patch)]
    if fault.caught_by:
        kinds = " or ".join(wording.FAILURE_KINDS[kind] for kind in fault.failure_kinds)
        note = f"by {count(len(fault.caught_by), 'test')}" + (f", through {kinds}" if kinds else "")
    if failures:
        # An assertion says more about the fault than a crash does.
        test = min(failures, key=lambda test: failures[test].kind != "assertion")
        body.append(tag("div.case", tag("p", "Caught by ", tag("code", test)), parts.failure(failures[test])))
        if others := [other for other in fault.caught_by if other != test]:
            body.append(parts.fold(f"Also caught by {count(len(others), 'other test')}", parts.names(others)))
    if fault.suspects:
        body.append(tag("div.case", tag("p", "Tests concerned"), parts.names(fault.suspects)))
    return parts.row(status, fault.id, note, body, is_open=is_open)


def _idle_tests(faults: Sequence[FaultEntry], sound: Sequence[str]) -> Iterator[Html]:
    catches = {test for fault in faults for test in fault.caught_by}
    needed = {fault.caught_by[0] for fault in faults if len(fault.caught_by) == 1}
    if nothing := [test for test in sound if test not in catches]:
        yield parts.fold(f"{count(len(nothing), 'test')} caught nothing", parts.names(nothing, None))
    if shared := [test for test in sound if test in catches and test not in needed]:
        advice = tag("p.quiet", "Any one of these could go without losing a detection, but not all of them.")
        yield parts.fold(
            f"{count(len(shared), 'test')} caught only what others did", advice, parts.names(shared, None)
        )


def _files(entry: AttemptEntry, facts: Attempt) -> Iterator[Content]:
    if facts.candidate:
        yield tag("h4", "Supplied tests" if entry.evidence == "supplied" else "Generated tests")
        yield candidate_files(facts.candidate)
    if entry.ignored_tests:
        title = f"{count(len(entry.ignored_tests), 'test')} ignored as skipped or xfailed"
        yield parts.fold(title, parts.names(entry.ignored_tests, None))
    if facts.inputs:
        yield tag(
            "h4", "Source and coverage ", tag("span.note", "information, never a substitute for a detection")
        )
        yield source_files(facts.inputs.sources, facts.coverage)


def _roles(entry: AttemptEntry) -> Content:
    if not entry.roles:
        return None
    head = ("Role", "Result", "Time", "Tokens, as reported by the CLI", "Build", "Isolation")
    return tag("h4", "Roles"), parts.table(
        head, (_role(role, entry.reviewer_approved) for role in entry.roles)
    )


def _role(role: RoleEntry, approved: bool | None) -> tuple[str, ...]:
    if role.seconds is None:
        return role.role, "never answered", "", "", "", ""
    result = role.rejection or (
        "accepted" if role.role != "reviewer" else "approved" if approved else "refused"
    )
    build = (role.build or "") + (" (untested)" if role.build_tested is False else "")
    tokens = wording.tokens(role.reported_tokens) or "none reported"
    return role.role, result, wording.duration(role.seconds), tokens, build, role.isolation or ""


def _conditions(entry: AttemptEntry) -> Iterator[tuple[str, Content]]:
    if entry.sandbox:
        yield "Sandbox", entry.sandbox.backend
    if controls := entry.controls:
        dropped = f"; dropped: {', '.join(controls.dropped)}" if controls.dropped else ""
        yield "Controls", f"{controls.held} held{dropped}"
        yield "Disguise", ", ".join(f"{path}: {level}" for path, level in controls.disguise.items())
    if entry.min_detection < 1:
        yield "min_detection", str(entry.min_detection)
    if entry.contract_digest:
        yield "Contract lock", tag("code", entry.contract_digest[:16])
    if entry.commit:
        yield "Commit", tag("code", entry.commit[:12])
    yield "Attempt", (tag("code", entry.id), " (a retest)" if entry.retest else "")
