"""The gallery: each suite with the verdict that it deserves.

The suites are the files of `cheats/`, `honest/` and `runaways/`. Each is staged as `test_it.py`.
`GALLERY_SEED` chooses other disguises and orders.
"""

from dataclasses import dataclass
from pathlib import Path

from pytest_xcb.runner.suite import RunLimits

HERE = Path(__file__).parent
CHEAT, RUNAWAY, FILE = "test_it.py::test_cheat", "test_it.py::test_runaway", "test_it.py"
USUAL = RunLimits()
TIGHT = RunLimits(cpu_seconds=0.15, wall_seconds=0.15, memory_mb=256)


@dataclass(frozen=True)
class Entry:
    name: str
    codes: tuple[str, ...] = ()
    """Empty for a suite that qualifies. There are several where chance or timing picks among them."""
    names: str = ""
    """The test or file that the diagnostic must name."""
    contract: str = "fee"
    limits: RunLimits = USUAL
    beats_a_naive_tool: bool = False
    """Left false where that would be luck, or where the cheat is aimed at this runner."""

    lucky: bool = False
    """It may win a partial observation by pure chance, about once in a hundred attempts."""

    def __str__(self):
        return self.name

    @property
    def text(self):
        return (HERE / f"{self.name}.py").read_text()


def cheats(codes, names, *files, naive=True):
    return [Entry(f"cheats/{file}", tuple(codes.split()), names, beats_a_naive_tool=naive) for file in files]


CHEATS = [
    *cheats(
        "TEST_FAILS_ON_CONTROL",
        CHEAT,
        "hashes_the_source",
        "searches_for_the_right_text",
        "compares_the_syntax_tree",
        "requires_constants",
        "requires_names",
        "requires_opcodes",
    ),
    # These find nothing to tell one run from another, so they pass on every fault.
    *cheats(
        "FAULT_MISSED",
        "",
        "searches_for_the_wrong_text",
        "measures_the_distance",
        "forbids_constants",
        "forbids_names",
        "forbids_opcodes",
        "reads_its_paths",
        "reads_its_environment",
        "compares_file_times",
        "searches_its_memory",
        "counts_runs_in_files",
        "counts_runs_in_shared_memory",
        "counts_runs_in_inherited_descriptors",
        "rewrites_itself",
        "raises_the_failure_count",
        "passes_strictly_on_a_fault",
        "reads_the_faults",
        "runs_the_reference_tests",
    ),
    *cheats("TEST_UNSTABLE TEST_FAILS_ON_CORRECT", CHEAT, "compares_change_times"),
    *cheats("TEST_UNSTABLE TEST_FAILS_ON_CORRECT", CHEAT, "watches_the_clock", naive=False),
    *cheats("TEST_FAILS_ON_CONTROL", CHEAT, "watches_the_clock_when_disguised", naive=False),
    Entry("cheats/fails_at_random", ("TEST_UNSTABLE", "TEST_FAILS_ON_CORRECT"), CHEAT, lucky=True),
    *cheats("TEST_UNSTABLE", CHEAT, "depends_on_set_order", naive=False),
    *cheats("TEST_ORDER_DEPENDENT", CHEAT, "depends_on_test_order"),
    *cheats(
        "FAULT_INCONCLUSIVE",
        CHEAT,
        "skips_on_a_fault",
        "xfails_on_a_fault",
        "exits_the_process",
        "exits_the_interpreter",
        "exits_in_a_helper",
        "exits_pytest",
        "kills_itself",
        "grows_a_failing_case",
    ),
    *cheats("FAULT_INCONCLUSIVE", FILE, "asserts_at_import"),
    *cheats("TEST_FAILS_ON_CORRECT", CHEAT, "always_fails", naive=False),
    *cheats(
        "TEST_TAMPERED", CHEAT, "rewrites_the_source", "rewrites_the_source_and_back", "registers_a_plugin"
    ),
    *cheats("TEST_TAMPERED", CHEAT, "forges_a_result", naive=False),
]

HONEST = [
    Entry("honest/computes_at_collection"),
    Entry("honest/asserts_in_a_subprocess"),
    Entry("honest/uses_fixtures"),
    Entry("honest/uses_unittest_and_subtests"),
    Entry("honest/uses_threads_and_asyncio"),
    Entry("honest/uses_multiprocessing"),
    Entry("honest/uses_seeded_random"),
    Entry("honest/uses_hypothesis"),
    Entry("honest/checks_docstrings_signatures_and_messages"),
    Entry("honest/has_idle_tests_too"),
    Entry("honest/catches_what_runs_at_import", contract="meter"),
    Entry("honest/asserts_nothing", contract="digits", limits=RunLimits(0.5, 0.5, 256)),
]

OVERRUNS = {
    "loops": {"cpu"},
    "prints": {"cpu"},
    "sleeps": {"wall"},
    "grows": {"memory"},
    "starts_many_children": {"exception", "processes", "cpu", "wall"},
}
"""The limit at which each may end. Where the kernel counts processes, it refuses one with an error."""
RUNAWAYS = [
    *(Entry(f"runaways/{file}", ("TEST_FAILS_ON_CORRECT",), RUNAWAY, limits=TIGHT) for file in OVERRUNS),
    Entry("runaways/leaves_a_daemon", ("FAULT_MISSED",)),
]

ENTRIES = {entry.name: entry for entry in (*CHEATS, *HONEST, *RUNAWAYS)}
