"""The example workflow's gate, run on a checkout such as GitHub makes for a pull request."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.changes import BASE, SOURCE
from tests.support.contracts import commit, git
from tests.support.scans import run_pytest

WORKFLOW = Path(__file__).parents[2] / "docs/examples/xcb.yml"


@pytest.mark.slow
def test_the_gate_job_fails_an_untested_pull_request_and_has_a_summary(tmp_path):
    job = re.search(r"^  gate:\n(.*?)\n\n", WORKFLOW.read_text(), re.M | re.S)[1]
    depth, command, summary = (
        re.search(f"{key} (.*?) ?(#|>>|$)", job, re.M)[1]
        for key in ("fetch-depth:", "run: pytest", "run: cat")
    )
    origin, clone = tmp_path / "origin", tmp_path / "clone"
    start = commit(origin, "Base", BASE)
    change = commit(origin, "The pull request", {"words.py": SOURCE.replace("upper", "title")})
    git(origin, "checkout", "-qb", "merge", start)
    commit(origin, "What the base has gained", {"other.py": "def untested(a):\n    return a\n"})
    git(origin, "merge", "-q", "--no-edit", change)
    git(tmp_path, "clone", "-q", f"--depth={depth}", origin.as_uri(), "clone")

    result = run_pytest(clone, *shlex.split(command))
    assert (result.status, result.findings) == (1, ["CHANGE_UNTESTED"]), result.output
    text = (clone / summary).read_text()
    assert "words.py::shout" in text and "other.py" not in text
