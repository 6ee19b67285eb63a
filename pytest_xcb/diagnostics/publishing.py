"""Publishing tests."""

from pytest_xcb.diagnostics.core import Code

PUBLISH_NO_CANDIDATE = Code(
    "PUBLISH_NO_CANDIDATE",
    "The run has no such attempt with accepted tests.",
    "Check `--attempt` or `--contract` against the run's report. A rejected answer is never published.",
)
PUBLISH_AMBIGUOUS = Code(
    "PUBLISH_AMBIGUOUS",
    "The run has tests for several contracts.",
    "Choose with `--contract NAME` or `--attempt ID`.",
)
PUBLISH_NOT_QUALIFIED = Code(
    "PUBLISH_NOT_QUALIFIED",
    "The candidate is not qualified.",
    "Make a new attempt, or keep its good tests with `--sound-only`.",
)
PUBLISH_SOURCE_CHANGED = Code(
    "PUBLISH_SOURCE_CHANGED",
    "The source has changed since the run, so its verdict is about other code.",
    "Run `xcb refresh`, then make a new attempt.",
)
PUBLISH_OUTSIDE_PROJECT = Code(
    "PUBLISH_OUTSIDE_PROJECT",
    "The destination is not in the project that holds the contract.",
    "Give `--to` one of its folders, such as `tests`.",
)
PUBLISH_WOULD_OVERWRITE = Code(
    "PUBLISH_WOULD_OVERWRITE",
    "This file exists already, and publishing never overwrites one.",
    "Choose another name with `--as NAME`, or another folder.",
)
PUBLISH_NAME_INVALID = Code(
    "PUBLISH_NAME_INVALID",
    "This is no name for a test module.",
    "Give `--as` letters, digits and underscores, as in `test_parser_edges`.",
)
PUBLISH_FAILS_IN_PLACE = Code(
    "PUBLISH_FAILS_IN_PLACE",
    "The tests do not pass in their new place, so nothing was written.",
    "Choose a folder where their imports and fixtures work, or use `--as NAME` if the name is taken.",
)
PUBLISH_HOLDS_SECRET = Code(
    "PUBLISH_HOLDS_SECRET",
    "This file holds a value from a file that Git ignores, or from a secret variable.",
    "Make the test import the value or use a made-up one, and judge it again with `--xcb-candidate`.",
)
PUBLISH_NOTHING_LEFT = Code(
    "PUBLISH_NOTHING_LEFT",
    "No test is left once the unsound or idle ones are dropped.",
    "Make a new attempt.",
)
PUBLISH_STILL_UNSOUND = Code(
    "PUBLISH_STILL_UNSOUND",
    "What is left after dropping tests was judged again, and is not sound.",
    "Read the report of the new run under `reports/`. The tests may depend on each other or on chance.",
)
PUBLISH_DETECTIONS_LOST = Code(
    "PUBLISH_DETECTIONS_LOST",
    "The smaller set of tests no longer catches these faults.",
    "Publish without `--minimal`.",
)
PUBLISH_NOT_EDITABLE = Code(
    "PUBLISH_NOT_EDITABLE",
    "Tests cannot be dropped from this file: its syntax is too new or too deeply nested for LibCST.",
    "Upgrade LibCST, or remove the tests by hand and judge the rest with `--xcb-candidate`.",
)
