"""The gate for a change."""

from pytest_xcb.diagnostics.core import Code

IMPORT_NOT_RUN = "No test runs this changed import. Add one that does, or accept the file by its path."
"""The detail of a `CHANGE_UNTESTED` that has no mutant to show."""
FAILED_AT_BASE = "They failed before the change too."
"""The detail of a `GATE_SUITE_FAILS` for which the change is not to blame."""

CHANGE_UNTESTED = Code(
    "CHANGE_UNTESTED",
    "A changed line has a mutant that no test catches, or no test runs it.",
    "Add a test that fails on the edit shown. If none is needed, run `xcb accept ID --reason TEXT`.",
    "miss",
)
GATE_UNDECIDED = Code(
    "GATE_UNDECIDED",
    "The gate could not check all of this change, so it does not pass.",
    "Do what the line above says, and run the gate again.",
)
FINDING_UNKNOWN = Code(
    "FINDING_UNKNOWN",
    "Nothing in this project has that id.",
    "Copy the id from the gate's output. If the line has changed since, run the gate again.",
)
ACCEPTANCES_UNREADABLE = Code(
    "ACCEPTANCES_UNREADABLE",
    "This line is not an acceptance as `xcb accept` writes it.",
    "After a merge conflict, keep the lines of both sides. Else remove the line, and accept it again.",
)
AGENT_SETTINGS_UNREADABLE = Code(
    "AGENT_SETTINGS_UNREADABLE",
    "The agent's settings are not JSON of the expected shape, so nothing was changed.",
    "Mend the file, and run `xcb integrate` again.",
)
