import pytest

from pytest_xcb.authoring.drafting import init
from pytest_xcb.authoring.history import from_git
from pytest_xcb.budget import Budget
from pytest_xcb.contracts.lock import load_locked
from tests.support.contracts import SOURCE, TESTS, commit, contents, git, patch, refused, write

FEATURE = "\n\ndef waived(amount):\n    return not fee(amount)\n"


@pytest.fixture
def history(tmp_path):
    """A project in a folder of its repository, whose module was moved after its first fixes."""
    shas = {}

    def record(subject, files):
        shas[subject] = commit(tmp_path, subject, {f"app/{name}": text for name, text in files.items()})

    buggy = SOURCE.replace("> 100", ">= 100")
    record("Start", {"fees.py": buggy.replace("amount // 10", "round(0.5)"), "pyproject.toml": ""})
    record("Fix the rate", {"fees.py": buggy.replace("amount // 10", "int(amount * 0.1)")})
    record("Tidy up", {"fees.py": buggy})
    record("Let 100 go free", {"fees.py": SOURCE.replace("Prices", "Fees"), "tests/test_fees.py": TESTS})
    record("Fix a typo", {"fees.py": SOURCE.replace("Prices", "All fees")})
    current = SOURCE.replace("Prices", "All fees") + FEATURE
    record("Add waived", {"fees.py": current, "tests/test_waived.py": "def test_nothing(): pass"})
    record("Move to src", {"fees.py": None, "src/fees.py": current})
    record("Fix waived", {"src/fees.py": current.replace("not fee(amount)", "fee(amount) == 0")})
    project = tmp_path / "app"
    init(project, "fees", [project / "src/fees.py"], [f"{project}/tests/test_fees.py"], [])
    return project, shas


def test_a_search_recovers_the_bug_and_explains_every_other_commit(history, select):
    project, shas = history
    frozen = from_git(select(project), [], 200)
    assert frozen.faults == [f"git-{shas['Let 100 go free'][:10]}"]
    contract = load_locked(project, "fees")
    source = contract.sources["src/fees.py"]
    assert contract.faults[0].apply(contract.sources)["src/fees.py"] == source.replace("> 100", ">= 100")
    assert {note.id[11:]: note.reason.split(",")[0] for note in frozen.passed_over} == {
        "Fix waived": "the reference tests do not catch it",
        "Move to src": "it changes no code of the sources",
        "Add waived": "it adds a function or a parameter",
        "Fix a typo": "it changes no code of the sources",
        "Tidy up": "it changes no test",
        "Fix the rate": "its lines have been rewritten since",
        "Start": "it has no parent here: it is the first commit",
    }
    before = contents(project)
    again = from_git(select(project), [f"{shas['Tidy up']}..{shas['Fix a typo']}"], 200)
    assert [note.reason for note in again.passed_over][1:] == ["it is a fault already"]
    assert contents(project) == before


def test_a_search_that_runs_out_of_time_says_how_far_it_got_and_loses_nothing(history, select):
    project, shas = history
    seconds = iter([0] * 6 + [300])  # The time for reading is over after five commits.
    frozen = from_git(select(project), [], 200, Budget(1000, lambda: next(seconds)))
    assert frozen.faults == [f"git-{shas['Let 100 go free'][:10]}"]
    assert f"after the newest 5 of 8 commits, at {shas['Tidy up'][:10]}" in frozen.searched
    before = contents(project)
    with refused("BUDGET_TOO_SHORT"):
        from_git(select(project), [], 200, Budget(0))
    assert contents(project) == before


@pytest.mark.parametrize("revision", ["nonsense", "--all", "HEAD:app"])
def test_an_unknown_revision_is_named(history, select, revision):
    with refused("REVISION_UNKNOWN", revision):
        from_git(select(history[0]), [revision], 200)


def test_a_named_commit_that_gives_no_fault_is_an_error_with_its_reason(history, select):
    project, shas = history
    before = contents(project)
    with refused("NO_FAULT_FOUND", "Fix a typo: it changes no code"):
        from_git(select(project), [shas["Fix a typo"]], 200)
    assert contents(project) == before


def test_a_named_commit_whose_bug_is_a_fault_under_another_name_is_no_error(history, select):
    project, shas = history
    source = (project / "src/fees.py").read_text()
    write(project, {"faults/fees/edge.patch": patch("> 100", ">= 100", source, "src/fees.py")})
    frozen = from_git(select(project), [shas["Let 100 go free"]], 200)
    assert frozen.faults == ["edge"]
    assert [note.reason for note in frozen.passed_over] == ["it is the same as the fault edge"]


def test_old_code_that_needs_a_name_which_is_gone_is_not_brought_back(project, select):
    source = "contracts/fees/fees.py"
    old = "LIMIT = 99\n" + SOURCE.replace("> 100", "> LIMIT")
    commit(project, "Start", {source: old})
    fix = commit(project, "Fix the limit", {source: "LIMIT = 99\n" + SOURCE})
    commit(project, "Tidy up", {source: SOURCE, "faults/fees/boundary.patch": None})
    with refused("NO_FAULT_FOUND", "`LIMIT`, which is gone"):
        from_git(select(project), [fix], 200)


def test_a_shallow_clone_says_why_it_has_no_past(history, select, tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    git(clone, "clone", "-q", "--depth=1", history[0].parent.as_uri(), ".")
    write(clone / "app", {name: data for name, data in contents(history[0]).items() if data})
    with refused("NO_FAULT_FOUND", "shallow"):
        from_git(select(clone / "app"), [], 200)


def test_outside_a_repository_there_is_no_history(project, select):
    with refused("REVISION_UNKNOWN", "no repository"):
        from_git(select(project), [], 200)
