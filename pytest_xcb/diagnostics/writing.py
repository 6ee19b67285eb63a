"""Writing tests."""

from pytest_xcb.diagnostics.core import Code

WRITE_SOURCE_UNUSABLE = Code(
    "WRITE_SOURCE_UNUSABLE",
    "A new test cannot import this source, so no author was called.",
    "Install what it imports. New tests get only the variables of `--xcb-env`, and no sibling package.",
)
WRITE_TOO_LARGE = Code(
    "WRITE_TOO_LARGE",
    "The sources and fixtures are too large for the author's prompt.",
    "Give `--xcb-write` one module at a time, or raise `xcb_max_prompt_bytes`.",
)
WRITE_NOTHING_KEPT = Code(
    "WRITE_NOTHING_KEPT",
    "The author wrote no sound test.",
    "Read the suspected bugs and dropped tests in the report. Try more `--xcb-rounds`, or another provider.",
    "wrong_test",
)
WRITE_DISTURBS_OTHERS = Code(
    "WRITE_DISTURBS_OTHERS",
    "With this file, the run or the tests of earlier rounds no longer hold, so it was dropped whole.",
    "Nothing, if the other tests suffice. A test file must change no shared state when it is imported.",
    "wrong_test",
)
WRITE_INTERRUPTED = Code(
    "WRITE_INTERRUPTED",
    "The run ended before the sealed faults had been tried.",
    "Run it again for a score. `xcb publish` keeps the tests of the rounds that ended.",
    "interrupted",
)
WRITE_SOURCE_CHANGED = Code(
    "WRITE_SOURCE_CHANGED",
    "The source has changed since the tests were written, so their results are about other code.",
    "Put the source back, or run `pytest --xcb-write` again.",
)
WRITE_ARM_AMBIGUOUS = Code(
    "WRITE_ARM_AMBIGUOUS",
    "The run has tests by several authors.",
    "Choose with `--attempt ID`.",
)
WRITE_NO_INVENTED_FAULTS = Code(
    "WRITE_NO_INVENTED_FAULTS",
    "The run has no invented fault that this contract can take.",
    "Name a run of `pytest --xcb-write PATH --xcb-invent N` on one of the contract's sources.",
)
