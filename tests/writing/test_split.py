import random
from collections import Counter

import pytest
from msgspec.structs import replace

from pytest_xcb.writing.split import split
from tests.support import records


def mutant(id, line, end_line=None, path="a.py"):
    return replace(records.mutant(0, path=path, line=line), id=id, end_line=end_line or line)


@pytest.mark.parametrize("seed", range(10))
def test_faults_that_share_a_line_share_a_side_and_the_sides_are_about_equal(seed):
    chance = random.Random(seed)
    places = [(chance.choice(["a.py", "b.py"]), chance.randrange(1, 60)) for _ in range(80)]
    mutants = [mutant(f"m{n}", at, at + (n % 9 == 0), path) for n, (path, at) in enumerate(places)]
    groups = split(mutants)
    sides = {(m.path, line, groups[m.id]) for m in mutants for line in range(m.line, m.end_line + 1)}
    assert len(sides) == len({side[:2] for side in sides})
    sizes = Counter(groups.values())
    assert abs(sizes["sealed"] - sizes["shown"]) <= 1
    assert split(mutants[::-1]) == groups != split(mutants, seed=1)


def test_an_invented_fault_seals_its_lines_and_a_single_line_is_sealed():
    mutants = [mutant(f"m{line}", line) for line in range(1, 5)]
    groups = split(mutants, [mutant("invented", 2, 4)])
    assert [id for id, side in groups.items() if side == "shown"] == ["m1"]
    assert split(mutants[:1]) == {"m1": "sealed"}
