"""Where a role's deadline comes from, and what the model and the user are told of it."""

import re
import threading
from types import SimpleNamespace

import pytest

from pytest_xcb.contracts.settings import parse_settings
from pytest_xcb.plugin import progress
from pytest_xcb.qualify.plan import Setup
from pytest_xcb.verdict import facts
from tests.support import contracts
from tests.support.accounts import raises
from tests.support.projects import Project
from tests.support.standin import PLAN, Answer, StandIn, Text, roles

SETTINGS = "contracts/fees/contract.toml"


def project_with(tmp_path, line):
    return Project(tmp_path, {SETTINGS: f"{contracts.FEES[SETTINGS]}\n{line}\n"})


@pytest.mark.parametrize(
    ("line", "options", "seconds", "sizes"),
    [
        ("", [], 60, [3000, 6000, 1000]),
        ("timeout_ms = 600000", [], 600, [12288, 24576, 1000]),
        ("timeout_ms = 600000", ["--xcb-timeout-ms=60000"], 60, [3000, 6000, 1000]),
        ("timeout_ms = 600000", ["-o", "xcb_timeout_ms=120000"], 120, [6000, 12000, 1000]),
    ],
)
def test_a_dry_run_gives_the_deadline_the_sizes_and_a_warning(tmp_path, line, options, seconds, sizes):
    output = project_with(tmp_path, line).pytest("--xcb-execute", "--xcb-dry-run", *options).output
    assert f"fees: {seconds} s for each role." in output
    assert [int(size) for size in re.findall(r"answer of about (\d+) bytes", output)] == sizes
    assert ("too short" in output and "--xcb-timeout-ms 120000" in output) == (seconds < 120)


@pytest.mark.parametrize("value", ["0", "-1", "1.5", '"2m"', "true", str(2**31)])
def test_a_contracts_deadline_must_be_a_count_of_milliseconds(value):
    with raises("CONTRACT_INVALID") as refusal:
        parse_settings(f'sources = ["a.py"]\ntimeout_ms = {value}'.encode(), "contract.toml")
    assert "timeout_ms" in refusal.value.diagnostic.detail


def test_claude_is_told_to_call_its_answer_tool_and_gets_the_contracts_deadline(home, tmp_path):
    def obey(request):
        """A model that takes the rules at their word calls no tool unless they name it."""
        rules = "".join(part["text"] for part in request.body["system"])
        return Answer(PLAN) if "`StructuredOutput`" in rules and "Use no tools" not in rules else Text("{}")

    project = project_with(tmp_path, "timeout_ms = 400000")
    project.commit()
    with StandIn(roles({"conftest.py": ""}, architect=obey)) as server:
        options = "--xcb-provider=claude", "--xcb-author-tools", "--xcb-endpoint", server.url
        run = project.pytest("--xcb-execute", *options)
    assert [answer["audit"]["timeout_ms"] for answer in run.facts("answered")] == [400_000, 400_000]
    assert "`StructuredOutput`" in run.facts("launched")[1]["instructions"]
    assert "xcb: fees, claude: waiting for the architect, 0 s used, 400 s left" in run.output


def test_the_time_of_a_running_role_is_shown_again_until_it_answers(monkeypatch):
    clock, lines, shown = SimpleNamespace(monotonic=lambda: 0.0), [], threading.Event()

    def write(self, text):
        lines.append(text)
        if "45 s used" in text:
            shown.set()

    monkeypatch.setattr(progress, "time", clock)
    monkeypatch.setattr(progress, "_LOG_CLOCK_SECONDS", 0.001)
    monkeypatch.setattr(progress.Progress, "_write", write)
    monkeypatch.setenv("TERM", "dumb")
    display = progress.Progress(SimpleNamespace(getoption=lambda *_: 0), Setup(author_timeout_ms=300_000))
    display.on_fact(facts.Started("fees", facts.Arm("codex", "native", author_tools=True), 1, ""), "a")
    display.on_fact(facts.Launched("author", "", "", {}), "a")
    clock.monotonic = lambda: 45.0
    assert shown.wait(60)
    display.on_fact(facts.Answered("author", 45.0), "a")
    clock.monotonic = lambda: 99.0
    threading.Event().wait(0.05)
    display.close()
    assert lines[-1] == "xcb: fees, codex: waiting for the author, 45 s used, 255 s left\n"
