"""Flags and settings. A flag wins over a setting of the same name."""

import argparse
import re
from typing import Any

import pytest

from pytest_xcb.vendors import DEFAULT_VENDOR, VENDORS

PATH_FLAGS = (
    "--xcb-candidate",
    "--xcb-mutate",
    "--xcb-output",
    "--xcb-prompts",
    "--xcb-resume",
    "--xcb-state",
    "--xcb-write",
)


SHELL = pytest.StashKey[dict[str, str]]()
"""The variables as they were before a plugin or a conftest could change them."""
BEGAN = pytest.StashKey[float]()
"""When the command began, by `time.monotonic`."""
SCAN_CHANNEL = "xcb_scan_channel"
"""In the `workerinput` of a scan's worker."""
XDIST_FLAG = re.compile(r"-n=?(\d*|auto|logical)|--(numprocesses|tx|px|dist|maxprocesses|rsyncdir)(=.*)?")
"""One that says where to run, with its value or before it."""
_GROUPS = {
    "xcb, everyday": "mutate since write candidate provider execute fail-under output",
    "xcb, scans": "diff mutant all-mutants budget confirm no-cache rounds invent concern",
    "xcb, exercises": "dry-run contract attempts model effort prompts author-tools vm account endpoint state "
    "timeout-ms max-invocations",
}
"""The flags as `pytest --help` lists them. The others follow in a last group."""


def exercises(option: argparse.Namespace) -> bool:
    names = ["xcb_execute", "xcb_provider", "xcb_candidate", "xcb_dry_run"]
    names += [] if scans(option) else ["xcb_resume"]
    return not writes(option) and any(getattr(option, name, None) not in (None, False) for name in names)


def writes(option: argparse.Namespace) -> bool:
    return getattr(option, "xcb_write", None) is not None


def scans(option: argparse.Namespace) -> bool:
    names = ("xcb_mutate", "xcb_since", "xcb_diff", "xcb_write")
    return any(getattr(option, name, None) is not None for name in names)


def typed_xdist_flags(config: pytest.Config) -> set[str]:
    """Which of `-n` and `--tx` the command itself has. Those of `addopts` are meant for plain runs."""
    flags = filter(None, (XDIST_FLAG.fullmatch(str(word)) for word in config.invocation_params.args))
    names = {"-n" if flag[2] in (None, "numprocesses") else f"--{flag[2]}" for flag in flags}
    return names & {"-n", "--tx"}


def any_given(option: argparse.Namespace) -> bool:
    given = (value for name, value in vars(option).items() if name.startswith("xcb_"))
    return any(value is not None and value is not False for value in given)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number from 1")
    return int(text)


def _count(text: str) -> int:
    return 0 if text == "0" else _positive(text)


def _number(text: str, most: float, advice: str) -> float:
    try:
        if 0 <= float(text) <= most:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(advice)


def _ratio(text: str) -> float:
    return _number(text, 1, "give a ratio from 0 to 1, such as 0.9")


def _seconds(text: str) -> float:
    return _number(text, 1e7, "give a number of seconds")


def parse_shard(text: str) -> str:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError("give I/N with I from 1 to N, such as 1/2")
    return text


def declare(parser: pytest.Parser) -> None:
    flags: dict[str, dict[str, Any]] = {}

    def flag(name: str, metavar: str | None, help: str, **more: Any) -> None:
        shape = {"metavar": metavar} if metavar else {"action": "store_true"}
        flags[name] = {"help": help, **shape, **more}

    flag("candidate", "PATH", "qualify a test file or folder from disk", action="append")
    flag("provider", "NAME", f"baseline, {', '.join(VENDORS)} or a plugin's; repeatable", action="append")
    flag("execute", None, f"let the vendors' CLIs call a model (default provider: {DEFAULT_VENDOR})")
    flag("dry-run", None, "print the prompts and the most invocations, and start nothing")
    flag("contract", "NAME", "only this contract; repeatable", action="append")
    flag("attempts", "N", "attempts for each contract and arm (default: 1)", type=_positive)
    flag("model", "[PROVIDER:]MODEL", "the model to ask for; repeatable", action="append")
    flag("effort", "LEVEL", "the reasoning effort to ask for; repeatable", action="append")
    flag("prompts", "DIR", "architect.md, author.md, reviewer.md to use; repeatable", action="append")
    flag("author-tools", None, "let the author run commands in an offline workspace")
    flag("vm", "DRIVER", "run those commands in a lima or qemu guest", choices=("lima", "qemu"))
    flag("account", "ID", "an account from `xcb accounts` (default: the usual login)")
    flag("endpoint", "URL", "point the CLI at this origin, without the user's login")
    flag("state", "DIR", "the state folder (default: XCB_STATE)")
    flag("timeout-ms", "MS", "the deadline of each role (default: the contract's, or 60000)", type=_positive)
    flag("max-invocations", "N", "start no attempt that could take the run past N", type=_count)
    flag("shard", "I/N", "take the Ith of N shares of the mutants or attempts", type=parse_shard)
    flag("resume", "RUN_DIR", "keep that run's results, and go on from there")
    flag("mutate", "PATH", "scan the project's own suite with mutants of this; repeatable", action="append")
    flag("diff", "REF", "mutate only the lines changed since REF")
    flag("mutant", "ID", "with --xcb-mutate: only this mutant; repeatable", action="append")
    flag("all-mutants", None, "also mutate arid code, such as logging and the wording of messages")
    flag("since", "REF", "the gate: fail if the change since REF is untested or loses a detection")
    flag("write", "PATH", "write tests for this source, and score them on sealed faults", action="append")
    flag("rounds", "N", "with --xcb-write: the most calls of the author (default: 3)", type=_positive)
    flag("invent", "N", "with --xcb-write: first have a model write up to N faults", type=_count)
    flag("concern", "TEXT", "what the faults of --xcb-invent should be about")
    flag("budget", "SECONDS", "end a scan by this time, with a random sample", type=_seconds)
    flag("confirm", "all", "run the whole suite on every survivor, however long it takes", choices=("all",))
    flag("no-cache", None, "neither read nor write the cache of results")
    flag("fail-under", "RATIO", "fail unless every summary group, or the scan, reaches this", type=_ratio)
    flag("output", "DIR", "a new folder for the run (default: under reports/)")
    flag("jobs", "N", "test runs at a time (default: the cores, up to 4)", type=_positive)
    flag("env", "NAME[=VALUE]", "pass this variable to the tests; repeatable", action="append")
    flag("service", "ADDRESS", "let tests reach this HOST:PORT or unix socket; repeatable", action="append")
    flag("sandbox", "auto|none", "`none` runs untrusted tests unconfined", choices=("auto", "none"))
    flag("runner", "fork|cold", "`cold` starts pytest anew for each run", choices=("fork", "cold"))
    for title, names in _GROUPS.items():
        for name in filter(flags.__contains__, names.split()):
            parser.getgroup(title).addoption(f"--xcb-{name}", **flags.pop(name))
    for name, shape in flags.items():
        parser.getgroup("xcb, how tests are run").addoption(f"--xcb-{name}", **shape)

    parser.addini("xcb_collect", "whether plain pytest checks the contracts", type="bool", default=True)
    parser.addini("xcb_inherit_env", "whether a scan's tests get the shell's variables", "bool", True)
    parser.addini("xcb_reset", "a shell command that restores the services before each run")
    for name, help in (
        ("env", "variables for the tests, as NAME or NAME=VALUE"),
        ("services", "what tests may connect to, as HOST:PORT or the path of a unix socket"),
        ("include", "large data to copy for each run, and outside paths to show read-only"),
        ("exclude", "files that no test needs"),
    ):
        parser.addini(f"xcb_{name}", help, type="linelist")
    for name, help in (
        ("timeout_ms", "the deadline of each role (default: the contract's, or 60000)"),
        ("max_answer_bytes", "the largest answer of a role (default: 32768)"),
        ("max_prompt_bytes", "the most of a contract that a role is sent (default: 200000)"),
        ("max_tool_calls", "the author's most calls with --xcb-author-tools (default: 20)"),
        ("memory_mb", "the memory of one test run (default: 1024)"),
        ("jobs", "test runs at a time (default: the cores, up to 4)"),
    ):
        parser.addini(f"xcb_{name}", help, type="int", default=None)
    for name, help in (
        ("test_cpu_seconds", "the CPU time of one test on the correct source (default: 20)"),
        ("test_wall_seconds", "how long one test may wait on the correct source (default: 30)"),
    ):
        parser.addini(f"xcb_{name}", help, type="float", default=None)
    for vendor in VENDORS:
        parser.addini(f"xcb_{vendor}", f"the path of the {vendor} executable (default: found on PATH)")
