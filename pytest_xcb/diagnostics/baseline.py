"""The baseline author."""

from pytest_xcb.diagnostics.core import Code

BASELINE_FOUND_NOTHING = Code(
    "BASELINE_FOUND_NOTHING",
    "The baseline author found no call that is quick, repeatable and free of outside effects.",
    "Check that the source imports, and add annotations or docstring examples; or use another provider.",
    "miss",
)
