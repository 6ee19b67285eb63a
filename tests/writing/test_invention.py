"""`--xcb-invent`, and `xcb faults from-run`."""

import json
import subprocess

import pytest

from pytest_xcb.cli.main import main
from pytest_xcb.contracts.lock import load_locked
from tests.support import contracts
from tests.support.writing import RATES, SOURCE, Script, checks_of, fault, files, write

WITNESS = "import rates\n\n\ndef test_CANARY():\n    assert rates.{}() == {}\n"
AIR, RAIL = WITNESS.format("air", 41), WITNESS.format("rail", 52)
KEPT = [
    fault(
        "doubled-air", "def air():\n    return 41\n", "def air():\n    rate = 7919\n    return rate\n", AIR
    ),
    fault("free-rail", "return 52", "return 7907", RAIL),
]
REFUSED = {
    "does not catch it, so": fault("equivalent", "41", "40 + 1", AIR),
    "TEST_FAILS_ON_CORRECT": fault("wrong-witness", "41", "43", WITNESS.format("air", 43)),
    "occurs 4 times": fault("ambiguous", "return", "yield", AIR),
    "does not compile": fault("broken", "41", "(", AIR),
    "changes no code": fault("comment", "41", "41  # so", AIR),
    "the same as free-rail": fault("twin", "52", "7907", RAIL),
    "another fault has its id": fault("FREE-RAIL", "52", "5", RAIL),
    "its id is not": fault("../escape", "52", "5", RAIL),
    "not one of the sources": fault("elsewhere", "parcel", "box", AIR, "tests/conftest.py"),
    "TEST_SYNTAX": fault("no-witness", "52", "5", "def test("),
    "only 12 were asked for": fault("surplus", "52", "5", RAIL),
}


def test_only_witnessed_faults_are_kept_and_they_are_sealed_and_can_join_a_contract(
    runner, project, monkeypatch, capsys
):
    # The source is saved with a BOM and CRLF, and the project's own tests catch one of the faults.
    saved = b"\xef\xbb\xbf" + SOURCE.replace("\n", "\r\n").encode()
    contracts.write(project, {"rates.py": saved, "tests/test_rates.py": checks_of("rail")})
    script = Script({"faults": [*KEPT, *REFUSED.values()]}, files(checks_of(*RATES)))
    run = write(runner, project, script, invent=12, concern="undercharging")
    inventing, writing = script.requests
    assert (inventing.role, "undercharging" in inventing.instructions) == ("fault_author", True)
    hidden = [*run.sealed_material(), "CANARY", "7919", "7907", "undercharging", "is wrong."]
    assert [text for text in hidden if text in repr(writing) + writing.prompt] == []

    invented = [(m["id"], m["group"], m["outcome"]) for m in run.report["mutants"] if m["invented"]]
    assert invented == [("doubled-air", "sealed", "missed"), ("free-rail", "sealed", "caught")]
    assert {m["group"] for m in run.report["mutants"] if m["line"] == 2} == {"sealed"}
    assert run.entry["invented"] == {"before": 1, "after": 2, "total": 2}
    assert run.entry["sealed"]["total"] == len(run.group("sealed")) - 2
    assert (run.entry["rounds"], run.entry["role_invocations"]) == (1, 2)
    reasons = [refused["reason"] for refused in run.entry["refused_faults"]]
    assert [words for words, reason in zip(REFUSED, reasons, strict=True) if words not in reason] == []
    assert "CANARY" not in json.dumps(run.report)
    for mutant in run.group("sealed"):
        subprocess.run(["git", "apply", "--check"], input=mutant["patch"].encode(), cwd=project, check=True)

    settings = 'sources = ["rates.py"]\nroot = "../.."\nreference = ["tests/test_rates.py"]\n'
    contracts.write(
        project, {"contracts/r/contract.toml": settings, "contracts/r/requirements.md": "Rates.\n"}
    )
    monkeypatch.chdir(project)
    assert main(["faults", "from-run", "r", str(run.folder)]) == 0
    faults = {found.id: found.open for found in load_locked(project, "r").faults}
    assert faults == {"doubled-air": True, "free-rail": False}
    assert "doubled-air: Why doubled-air is wrong." in capsys.readouterr().out


@pytest.mark.slow
def test_a_rejected_fault_author_ends_its_arm_and_leaves_no_fault_for_a_contract(
    runner, project, monkeypatch, capsys
):
    script = Script({"faults": "none"})
    run = write(runner, project, script, invent=1)
    assert (len(script.requests), run.entry["diagnostic"]["code"]) == (1, "ANSWER_INVALID")
    monkeypatch.chdir(contracts.write(project, contracts.FEES))
    assert main(["faults", "from-run", "fees", str(run.folder)]) == 1
    assert "WRITE_NO_INVENTED_FAULTS" in capsys.readouterr().err
