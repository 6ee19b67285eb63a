"""The deadline, the process group, the response file and the builds, with a scripted executable."""

import json
import os
import signal
import threading
import time

import psutil
import pytest

from pytest_xcb.accounts import leases
from pytest_xcb.agents.claude import role as claude_role
from pytest_xcb.sandbox.child import Child
from tests.agents.roleplay import GOOD, invoke, request_for, session_for
from tests.agents.scripted import ENDPOINT, script

pytestmark = pytest.mark.usefixtures("home")

STUBBORN_FAMILY = """
signal.signal(signal.SIGTERM, signal.SIG_IGN)
reader, writer = os.pipe()
if os.fork() == 0:
    os.setsid()
    os.write(writer, b".")
    time.sleep(60)
    os._exit(0)
os.read(reader, 1)
"""


@pytest.fixture
def run(tmp_path):
    def run(provider, on_role="answer()", on_version="pass", version=None, **options):
        return invoke(
            session_for(provider, **script(tmp_path, provider, on_role, on_version, version), **options)
        )

    return run


def survivors(tmp_path):
    found = psutil.process_iter(["cmdline"])
    return [process for process in found if str(tmp_path) in " ".join(process.info["cmdline"] or ())]


def test_the_script_alone_passes(provider, run):
    played = run(provider)
    assert (played.code, played.answered.answer, played.answered.build_tested) == (None, GOOD, True)


def test_the_cli_gets_an_empty_folder_and_only_allowed_variables(provider, run, monkeypatch, home):
    monkeypatch.setenv("UNLISTED_SECRET", "x")
    played = run(
        provider, "import json; print(json.dumps([os.listdir(), dict(os.environ)]), file=sys.stderr)"
    )
    files, environment = json.loads(played.answered.audit["stderr"])
    assert files == []
    assert not {"UNLISTED_SECRET", "XCB_STATE", "PYTEST_CURRENT_TEST"} & environment.keys()
    assert environment["HOME"] != str(home)


def test_the_receipt_says_truly_whether_the_faults_were_out_of_reach(provider, run, tmp_path):
    (fault := tmp_path / "faults" / "a.patch").parent.mkdir()
    fault.write_text("the fault")
    peek = f"try: print(open({str(fault)!r}).read(), file=sys.stderr)\nexcept OSError: pass\nanswer()"
    for sandbox in ("auto", "none"):
        answered = run(provider, peek, hidden=(fault.parent,), sandbox=sandbox).answered
        assert answered.rejection is None
        assert answered.isolation == ("audited" if "the fault" in answered.audit["stderr"] else "enforced")
    assert answered.isolation == "audited"


def test_a_newer_build_runs_and_is_marked_untested(provider, run):
    played = run(provider, version="9.0.0-alpha.1")
    assert (played.code, played.answered.build, played.answered.build_tested) == (
        None,
        "9.0.0-alpha.1",
        False,
    )


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"version": "0.99.0"}, "CLI_TOO_OLD"),
        ({"version": "CANARY"}, "CLI_UNUSABLE"),
        ({"on_version": "sys.exit(3)"}, "CLI_UNUSABLE"),
        ({"on_version": "while True: os.write(1, bytes(65536))"}, "CLI_UNUSABLE"),
        ({"on_version": "time.sleep(60)", "timeout_ms": 300}, "ROLE_DEADLINE"),
    ],
)
def test_a_failed_probe_is_no_invocation(provider, run, options, code):
    played = run(provider, **options)
    assert (played.code, played.launches) == (code, 0)
    assert "CANARY" not in repr(played.answered)


def test_a_file_that_cannot_be_executed_gets_a_code(tmp_path):
    (path := tmp_path / "codex").write_bytes(b"\0not a program")
    path.chmod(0o755)
    assert invoke(session_for("codex", executable=str(path), endpoint=ENDPOINT)).code == "CLI_UNUSABLE"


def test_the_probes_and_the_role_share_one_deadline(run):
    assert (
        run("claude", "time.sleep(0.6); answer()", "time.sleep(0.6)", timeout_ms=1100).code == "ROLE_DEADLINE"
    )


def test_a_result_that_comes_with_the_signal_to_stop_is_late(provider, run):
    late = "signal.signal(signal.SIGTERM, lambda *_: (answer(), os._exit(0))); time.sleep(60)"
    played = run(provider, late, timeout_ms=700)
    assert (played.code, played.answered.answer) == ("ROLE_DEADLINE", None)


def test_waiting_for_the_account_spends_no_deadline(tmp_path):
    session = session_for("claude", **script(tmp_path, "claude"), timeout_ms=2000)
    held = threading.Event()

    def hold():
        with leases.lease(None, leases.resolve_account(None, "claude", None, ENDPOINT), purpose="test"):
            held.set()
            time.sleep(2.1)

    (holder := threading.Thread(target=hold)).start()
    held.wait()
    assert invoke(session).code is None
    holder.join()


def test_a_descendant_that_keeps_the_pipes_open_is_killed_and_the_answer_stands(provider, run, tmp_path):
    assert run(provider, STUBBORN_FAMILY + "answer()").code is None
    assert survivors(tmp_path) == []


def test_a_family_that_ignores_term_is_killed(run, tmp_path):
    assert (
        run("codex", STUBBORN_FAMILY + "print('junk', flush=True); time.sleep(60)").code == "EVENT_MALFORMED"
    )
    assert survivors(tmp_path) == []


def test_an_interruption_joins_the_process_group_and_frees_the_account(tmp_path):
    interrupt = f"os.fork() or time.sleep(60); os.kill({os.getpid()}, signal.SIGUSR1); time.sleep(60)"
    session = session_for("codex", **script(tmp_path, "codex", interrupt), sandbox="none")
    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            session.invoke(request_for(), lambda: None)
    finally:
        signal.signal(signal.SIGUSR1, usual)
    assert (survivors(tmp_path), session.unavailable()) == ([], None)


def test_an_answer_is_rejected_and_the_account_held_without_proof_that_the_cli_is_gone(tmp_path, monkeypatch):
    session = session_for("claude", **script(tmp_path, "claude"))
    join = Child.join

    def lose_the_proof():
        monkeypatch.setattr(Child, "join", lambda *args: join(*args) and False)

    assert session.invoke(request_for(), lose_the_proof).rejection.code == "CLI_NOT_JOINED"
    assert session.unavailable().code == "ACCOUNT_HELD"


def test_claude_hanging_after_its_result_is_stopped_and_the_answer_stands(run, monkeypatch):
    monkeypatch.setattr(claude_role, "LINGER_SECONDS", 0.1)
    assert run("claude", "answer(); time.sleep(60)").code is None


def test_a_cli_that_never_reads_its_prompt_cannot_block_the_deadline(tmp_path):
    session = session_for("claude", **script(tmp_path, "claude", "time.sleep(60)"), timeout_ms=500)
    assert invoke(session, prompt="x" * 500_000).code == "ROLE_DEADLINE"


@pytest.mark.parametrize(
    ("on_role", "code"),
    [
        ("answer(); print('{}')", "EVENT_AFTER_TERMINAL"),
        ("answer(); sys.exit(1)", "CLI_FAILED"),
        ("sys.exit('CANARY')", "CLI_FAILED"),
        ("os.write(1, b'{\"type\"')", "STREAM_TRUNCATED"),
        ("pass", "NO_TERMINAL_SUCCESS"),
        ("while True: os.write(2, bytes(65536))", "STDERR_TOO_LARGE"),
    ],
)
def test_a_misbehaving_cli_is_rejected(provider, run, on_role, code):
    played = run(provider, on_role)
    assert (played.code, played.launches) == (code, 1)
    assert "CANARY" not in repr(played.answered.rejection)


@pytest.mark.parametrize(
    "on_role",
    [
        """answer('{"verdict": "other"}')""",
        "answer(None)",
        "answer(None); os.mkfifo(root + '/response.json')",
        "answer(); os.rename('../response.json', 'real'); os.symlink('work/real', '../response.json')",
    ],
)
def test_codexs_response_file_must_be_a_plain_copy_of_its_last_message(run, on_role):
    assert run("codex", on_role).code == "RESPONSE_MISMATCH"


def test_a_response_file_from_before_the_launch_is_rejected(run):
    played = run("codex", on_version="open(root + '/response.json', 'w').close()")
    assert (played.code, played.launches) == ("RESPONSE_PREEXISTING", 0)


def test_no_role_is_invoked_twice(tmp_path):
    session = session_for("claude", **script(tmp_path, "claude"))
    played = [invoke(session, role) for role in ("architect", "author", "reviewer", "author")]
    assert [(each.code, each.launches) for each in played] == [(None, 1)] * 3 + [("ROLE_BUDGET_SPENT", 0)]
