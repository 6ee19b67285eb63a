"""An attempt's figures as properties of its JUnit test case."""

from pytest_xcb.diagnostics import printable
from pytest_xcb.reporting.document import attempt_entry
from pytest_xcb.verdict.facts import Attempt


def properties(attempt: Attempt) -> list[tuple[str, str]]:
    """Named like the keys of `report.json`, after `xcb_`. What is unknown or does not apply is left out."""
    entry = attempt_entry(attempt)
    values = {
        "attempt": entry.id,
        "contract": entry.contract,
        "provider": entry.provider,
        "evidence": entry.evidence,
        "model": entry.model,
        "effort": entry.effort,
        "prompts": entry.prompts,
        "author_tools": entry.author_tools or None,
        "min_detection": entry.min_detection if entry.min_detection < 1 else None,
        "observed_only": entry.observed_only or None,
        "retest": entry.retest or None,
        "sandbox": entry.sandbox.backend if entry.sandbox else None,
        "qualified": entry.qualified,
        "diagnostic": entry.diagnostic.code if entry.diagnostic else None,
        "role_invocations": entry.role_invocations,
        "fault_opportunities": entry.fault_opportunities,
        "qualified_detections": entry.qualified_detections,
        "partial_observations": entry.partial_observations,
        "newly_caught": len(entry.newly_caught) if entry.open_faults else None,
    }
    return [(f"xcb_{name}", _text(value)) for name, value in values.items() if value is not None]


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else printable(str(value))
