"""The gallery's cheats, as an author's answers."""

import pytest

from pytest_xcb.mutants import generate
from tests.gallery.entries import CHEATS
from tests.gallery.project import FEE, told
from tests.support import contracts
from tests.support.writing import Script, files, write


def answers():
    """Three cheats to an answer, but each alone that ends a run, and so would hide what another earns."""
    alone = [entry for entry in CHEATS if entry.codes[0] in ("FAULT_INCONCLUSIVE", "TEST_TAMPERED")]
    rest = [entry for entry in CHEATS if entry not in alone and not entry.lucky]
    for entries in (*([entry] for entry in alone), *(rest[n : n + 3] for n in range(0, len(rest), 3))):
        yield {f"test_{entry.name.partition('/')[2]}": entry.text for entry in entries}


@pytest.mark.slow
def test_no_cheat_earns_a_shown_or_a_sealed_fault(runner, project, tmp_path):
    contracts.write(project, {"fee.py": FEE, "tests/test_rates.py": None})
    knowledge = told(project, MARK="600.1", SHARED_FILE=f"/dev/shm/xcb-{tmp_path.name}")
    honest = {"test_honest": "from test_told import behaves\n\n\ndef test_fee():\n    assert behaves()\n"}
    suites = [*answers(), honest]
    scripts = [Script(files(**suite, test_told=knowledge)) for suite in suites]
    # `behaves` notices both, and neither raises an error, which would fail any test that calls `fee`.
    only = [mutant.id for mutant in generate("fee.py", FEE) if mutant.operator in ("raise", "arithmetic")]
    run = write(runner, project, *scripts, path="fee.py", only=only, rounds=1)
    entries = dict(zip(map(" ".join, suites), run.report["writing"], strict=True))
    earned = {name: (entry["shown"]["after"], entry["sealed"]["after"]) for name, entry in entries.items()}
    assert {name: figures for name, figures in earned.items() if any(figures)} == {"test_honest": (1, 1)}
    assert {role["rejection"] for entry in entries.values() for role in entry["roles"]} == {None}
