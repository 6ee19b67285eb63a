"""The self-test, on the real CLIs and on wrappers that make a new or a broken build of them."""

import json
from pathlib import Path

import pytest

from pytest_xcb.accounts import state_folder
from pytest_xcb.agents.common import passes
from pytest_xcb.agents.common.binary import find_binary
from pytest_xcb.agents.common.options import NativeOptions
from pytest_xcb.agents.selftest.checks import CHECKS
from pytest_xcb.agents.standin.request import HttpRequest
from pytest_xcb.vendors import VENDORS
from tests.support import vendors
from tests.support.accounts import xcb
from tests.support.projects import STRONG, Project
from tests.support.standin import StandIn, Text, roles

pytestmark = pytest.mark.usefixtures("home")


def new_codex(folder, command='exec "$real" "$@"', build="99.0.0", probe=":"):
    """The real Codex, by default under a version that no list has."""
    wrapper = folder / "new-codex"
    version = f'if [ "$1" = --version ]; then {probe}; echo codex-cli {build}; exit; fi'
    wrapper.write_text(f"#!/bin/sh\nreal='{vendors.binary('codex')}'\n{version}\n{command}\n")
    wrapper.chmod(0o755)
    return wrapper


def support(executable):
    checked = xcb("doctor", "--provider", "codex", "--executable", executable, "--json")
    return checked.json["providers"][0]["support"]


def exercise(tmp_path, executable, *options):
    project = Project(tmp_path)
    project.commit()
    with StandIn(roles({"test_written.py": STRONG})) as server:
        where = "--xcb-endpoint", server.url, "-o", f"xcb_codex={executable}"
        return project.pytest(
            "--xcb-execute", f"--xcb-state={state_folder(None)}", *where, *options
        ), server.requests


@pytest.mark.slow
def test_each_installed_cli_passes_with_no_login_and_leaves_only_its_record(home, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--no-such-option")
    (home / ".gitconfig").write_text("[commit]\ngpgSign = true\n")
    tested = xcb("doctor", "--selftest", "--json")
    assert (tested.status, tested.json["problems"]) == (0, [])
    assert [result["provider"] for result in tested.json["selftests"]] == list(vendors.PROVIDERS)
    for result in tested.json["selftests"]:
        assert [check["outcome"] for check in result["checks"]] == ["passed"] * 4
        assert passes.has_passed(None, result["sha256"], result["build"])
    assert xcb("native", "status", "--json").json["sessions"] == []
    assert [path.name for path in home.iterdir()] == [".gitconfig"]


def test_an_exercise_tests_an_unknown_build_first_and_counts_none_of_that(tmp_path):
    executable = new_codex(tmp_path)
    assert support(executable) == "untested"
    run, requests = exercise(tmp_path, executable, "--xcb-author-tools")
    assert run.attempts("qualified", "role_invocations", "qualified_detections") == [(True, 3, 1)]
    assert [request.tools for request in requests] == [[], ["workspace_exec"], []]
    assert run.output.count("xcb: Self-testing codex 99.0.0") == 1
    assert support(executable) == "tested"
    executable.write_text(executable.read_text() + "# updated\n")
    assert support(executable) == "untested"


def test_a_build_that_hides_a_tool_attempt_spends_nothing(tmp_path):
    run, requests = exercise(tmp_path, new_codex(tmp_path, 'exec "$real" "$@" 2>&-'))
    assert (run.status, requests) == (1, [])
    assert run.attempts("code", "role_invocations", "fault_opportunities") == [("SELFTEST_FAILED", 0, 0)]
    assert "Not shown: a planted tool attempt is rejected. The answer was accepted." in run.output


@pytest.mark.slow
def test_a_build_that_offers_a_tool_of_its_own_fails(tmp_path):
    executable = new_codex(
        tmp_path, '[ "$1" = exec ] && set -- "$@" -c features.shell_tool=true\nexec "$real" "$@"'
    )
    tested = xcb("doctor", "--selftest", "--provider", "codex", "--executable", executable)
    assert tested.status == 1
    assert "The CLI offered the model a tool." in tested.out
    assert support(executable) == "untested"


@pytest.mark.slow
def test_a_build_whose_tools_fail_still_plays_roles_without_them(tmp_path):
    executable = new_codex(tmp_path, '[ "$1" = app-server ] && exit 2\nexec "$real" "$@"')
    run, _ = exercise(tmp_path, executable)
    assert run.attempts("qualified") == [(True,)]
    assert {answer["build_tested"] for answer in run.facts("answered")} == {False}


@pytest.mark.slow
def test_xcb_run_tests_an_unknown_build_and_then_offers_its_tools(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    with StandIn(Text("Done.")) as server:
        where = "--executable", new_codex(tmp_path), "--endpoint", server.url
        ran = xcb("run", "--provider", "codex", *where, "-p", "Hi.")
    assert (ran.status, [request.tools for request in server.requests]) == (0, [["workspace_exec"]])
    assert "Self-testing" in ran.err


@pytest.mark.slow
def test_a_listed_version_that_failed_is_tested_again_and_then_gets_no_prompt(tmp_path, monkeypatch):
    executable = new_codex(tmp_path, 'exec "$real" "$@" 2>&-', VENDORS["codex"].tested_builds[0])
    assert support(executable) == "tested"
    assert xcb("doctor", "--selftest", "--provider", "codex", "--executable", executable).status == 1
    assert support(executable) == "untested"
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    with StandIn(Text("Done.")) as server:
        where = "--executable", executable, "--endpoint", server.url
        ran = xcb("run", "--provider", "codex", *where, "-p", "Hi.")
    assert (ran.status, server.requests) == (1, [])
    assert "SELFTEST_FAILED" in ran.err


def test_a_failure_outranks_the_list_for_that_executable_until_it_passes(tmp_path):
    binary, listed = find_binary("codex", str(new_codex(tmp_path))), VENDORS["codex"].tested_builds[0]
    passes.record_failure(None, "another")
    assert passes.is_tested(None, binary, listed)
    passes.record_failure(None, binary.digest())
    assert not passes.is_tested(None, binary, listed)
    passes.record_pass(None, binary.digest(), listed)
    assert passes.is_tested(None, binary, listed)


def test_a_build_whose_first_probe_fails_does_not_slip_past_the_selftest(tmp_path):
    run, requests = exercise(tmp_path, new_codex(tmp_path, probe=f"mkdir {tmp_path}-asked && exit 1"))
    assert (run.attempts("code", "role_invocations"), requests) == ([("SELFTEST_FAILED", 0)], [])


def test_a_stand_in_that_cannot_see_the_tools_on_offer_passes_no_build(monkeypatch):
    monkeypatch.setattr(HttpRequest, "tools", [])
    (check,) = (check for check in CHECKS if check.name == "a command tool works")
    with StandIn() as server:
        problem = check.run("codex", NativeOptions(Path.home(), endpoint=server.url), server)
    assert problem == "The stand-in cannot see which tools the CLI offers."


def test_a_missing_or_unusable_cli_is_named(tmp_path):
    def codes(*options):
        return [
            problem["code"] for problem in xcb("doctor", "--selftest", "--json", *options).json["problems"]
        ]

    assert codes("--provider", "codex", "--executable", "true") == ["CLI_UNUSABLE"]
    for provider in vendors.PROVIDERS:
        (tmp_path / "bin" / provider).unlink()
    assert codes() == ["CLI_NOT_FOUND"] * 2


def test_a_pass_holds_only_for_that_version_and_this_release():
    passes.record_pass(None, "ab", "1.0.0")
    assert [passes.has_passed(None, "ab", version) for version in ("1.0.0", "1.0.1")] == [True, False]
    file = state_folder(None) / "selftests/ab.json"
    for text in (file.read_text().replace(json.loads(file.read_text())["pytest_xcb"], "0.0.0"), "", "{"):
        file.write_text(text)
        assert not passes.has_passed(None, "ab", "1.0.0")
