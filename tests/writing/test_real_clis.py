"""`pytest --xcb-write --xcb-execute`, with both real CLIs against the stand-in."""

import subprocess
import sys

from tests.support import contracts, vendors
from tests.support.standin import Answer, StandIn
from tests.support.writing import FEW_MUTANTS, PROJECT, Written, checks_of, fault, files, functions_in

WITNESS = "import rates\n\n\ndef test_unseen():\n    assert rates.sea() == 74\n"
WRONG = "import rates\n\n\ndef test_wrong():\n    assert rates.air() == 1234\n"


def script(request):
    if request.role == "fault_author":
        return Answer({"faults": [fault("unseen-sea", "74", "7919", WITNESS)]})
    if "test_wrong" not in request.text:
        return Answer(files(WRONG))
    return Answer(files(checks_of("sea", *functions_in(request.text))))


def test_both_clis_go_through_the_loop_and_no_request_holds_sealed_material(monkeypatch, tmp_path):
    vendors.install(monkeypatch, tmp_path)
    project, output = contracts.write(tmp_path / "project", PROJECT), tmp_path / "run"
    options = ["--xcb-write", "rates.py", "--xcb-execute", "--xcb-invent=1", f"--xcb-output={output}"]
    options += [f"--xcb-provider={provider}" for provider in vendors.PROVIDERS]
    with StandIn(script) as server:
        command = [sys.executable, "-m", "pytest", *options, *FEW_MUTANTS, f"--xcb-endpoint={server.url}"]
        done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("xcb publish") == 2
    assert "may not be a model at all" in done.stdout

    run = Written(output)
    keys = ("provider", "evidence", "rounds", "role_invocations")
    assert [tuple(entry[key] for key in keys) for entry in run.report["writing"]] == [
        ("codex", "custom-endpoint", 2, 3),
        ("claude", "custom-endpoint", 2, 2),
    ]
    for entry in run.report["writing"]:
        assert entry["shown"]["after"] == entry["shown"]["total"] > 0
        assert 0 < entry["sealed"]["after"] < entry["sealed"]["total"]
        assert entry["invented"] == {"before": 0, "after": 1, "total": 1}
        assert [bug["assertion"] for bug in entry["suspected_bugs"]] == ["assert rates.air() == 1234"]

    authors = [request for request in server.requests if request.role == "author"]
    assert {request.provider for request in authors} == set(vendors.PROVIDERS)
    assert all(mutant["patch"].rstrip() in r.text for r in authors for mutant in run.group("shown"))
    sealed = [*run.sealed_material(), "test_unseen", "return 7919"]
    assert [text for request in server.requests for text in sealed if text in request.text] == []
