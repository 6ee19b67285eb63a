"""What the speed benchmarks share: an environment outside the checkout, and a meter for whole commands."""

import contextlib
import ctypes
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
HOME = Path(os.environ.get("XCB_BENCH", Path(tempfile.gettempdir(), "xcb-bench")))
BIN = HOME / "venv" / "bin"
PEERS = ("mutmut==3.10.0", "irradiate==0.4.3", "fermut==0.6.1", "moonbuggy==0.2.0; python_version >= '3.12'")
PINNED = (*PEERS, "freezegun==1.5.5", "flask==3.1.3", "psutil")
PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    output: str


def environment():
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST"))
    }
    return inherited | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "VIRTUAL_ENV": str(BIN.parent)}


def pip(*arguments):
    subprocess.run([BIN / "pip", "-qq", *arguments], env=environment(), check=True)


def install():
    """The checkout as a wheel, beside the peers and nothing else that pytest would load."""
    if not BIN.exists():
        subprocess.run([sys.executable, "-m", "venv", BIN.parent], check=True)
        pip("install", "-c", CHECKOUT / "constraints.txt", CHECKOUT, *PINNED)
    else:
        pip("install", "--force-reinstall", "--no-deps", CHECKOUT)


def measure(command, cwd):
    """Wall time, and the CPU time of every descendant, orphans included."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    cpu, began = _children_cpu(), time.perf_counter()
    argv = [BIN / command[0], *command[1:]]
    done = subprocess.run(argv, cwd=cwd, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    wall = time.perf_counter() - began
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return Cost(wall, _children_cpu() - cpu, done.stdout.decode(errors="replace"))


def measure_run(options, cwd, command=("pytest",)):
    """A pytest run with two workers, and its report."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "run")
        cost = measure([*command, "-q", "--xcb-jobs=2", *options, f"--xcb-output={output}"], cwd)
        if not (output / "report.json").exists():
            raise SystemExit(cost.output)
        return cost, json.loads((output / "report.json").read_text())


def measure_scan(options, cwd):
    """The cost of a whole scan, that of all but confirming its survivors, and its report."""
    cost, report = measure_run(options, cwd, ("python", "-P", CHECKOUT / "benchmarks/timed_scan.py"))
    wall, cpu = map(float, cost.output.split()[-2:])
    return cost, Cost(cost.wall - wall, cost.cpu - cpu, ""), report


def median(costs):
    return Cost(*(statistics.median(getattr(cost, clock) for cost in costs) for clock in ("wall", "cpu")), "")


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
