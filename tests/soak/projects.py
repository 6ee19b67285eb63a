"""Seeded projects, and the check of a scan's verdicts against plain pytest on each patched file."""

import json
import os
import random
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from string import Template

import pytest

from tests.soak.features import FEATURES
from tests.support.contracts import write

OPTIONS = ("--xcb-confirm=all", "--xcb-all-mutants")
# Importing pytest is all that a fork saves here. Each child starts it, and ends as Python ends.
PLAIN_PYTEST = """
import json, os, signal, sys, pytest
for line in sys.stdin:
    if not (child := os.fork()):
        os.setpgrp()
        for standard in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), standard)
        signal.setitimer(signal.ITIMER_PROF, 3)
        sys.exit(pytest.main(json.loads(line)))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@dataclass(frozen=True)
class Project:
    folder: Path
    source: str
    typed: tuple[str, ...]
    names: tuple[str, ...]


def generate(folder, seed, names=None):
    chance = random.Random(seed)
    if names is None:
        weights = [feature.weight for feature in FEATURES.values()]
        names = list(dict.fromkeys(chance.choices(list(FEATURES), weights, k=4)))
    features = [FEATURES[name] for name in names]
    a, b, c = (chance.randrange(low, low + 7) for low in (2, 12, 22))
    scope = chance.choice(["function", "class", "module", "package", "session"])

    def filled(text):
        kept = [line for line in text.split("\n") if not line.endswith("#?") or chance.random() < 0.6]
        return Template("\n".join(kept)).substitute(a=a, b=b, c=c, ab=a + b, a2=2 * a, scope=scope)

    source, tests = chance.choice([("m.py", "."), ("src/m.py", "tests"), ("m.py", "tests")])
    # pytest finds a configuration beside the tests only if they are named.
    config = chance.choice([".", tests])
    modules = ["import pytest\nimport m\n"] * 2
    for feature in features:
        modules[chance.randrange(2)] += filled(feature.tests)
    plugins = [f"-p {feature.plugin}" for feature in features if feature.plugin]
    settings = [
        "[pytest]",
        f"pythonpath = {os.path.relpath(os.path.dirname(source) or '.', config)}",
        f"addopts = {' '.join([*plugins, *(feature.addopts for feature in features)])}",
        *(feature.settings for feature in features),
    ]
    files = {
        source: "".join(filled(feature.source) for feature in features),
        f"{tests}/test_one.py": _with_bodies(modules[0]) + "def test_idle():\n    pass\n",
        f"{tests}/test_two.py": _with_bodies(modules[1]),
        f"{tests}/conftest.py": "import pytest\n" + "".join(filled(feature.conftest) for feature in features),
        f"{config}/pytest.ini": "\n".join(settings),
        "setup.py": "",
    }
    typed = (tests, *(feature.typed for feature in features if feature.typed))
    return Project(write(folder, files), source, typed, tuple(names))


def _with_bodies(module):
    """A function may have lost all its lines."""
    return re.sub(r"\(\):\n(?!    )", "():\n    pass\n", module)


def wrong_verdicts(project, python=sys.executable, options=OPTIONS):
    """How many mutants were judged, and a line for each verdict that plain pytest contradicts."""
    variables = {
        "PATH": os.environ["PATH"],
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    output = project.folder.with_name(f"{project.folder.name}-run")
    command = ["-p", "xcb", f"--xcb-mutate={project.source}", f"--xcb-output={output}", *options]
    where = {"cwd": project.folder, "env": variables, "text": True}
    scan = subprocess.run([python, "-Pm", "pytest", *command, *project.typed], capture_output=True, **where)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, "-Pc", PLAIN_PYTEST], **pipes, **where) as server:

        def plain(*tests):
            arguments = ["-xq", "--tb=native", *(tests or project.typed[:1]), *project.typed[1:]]
            print(json.dumps(arguments), file=server.stdin, flush=True)
            return int(server.stdout.readline())

        assert plain() == 0, f"{project} fails under plain pytest"
        if scan.returncode:
            return 0, [f"refused: {scan.stdout[-600:]}{scan.stderr[-600:]}"]
        mutants = json.loads((output / "report.json").read_text())["mutants"]
        wrong = [m for m in mutants if not _agrees(project, m, plain)]
    return len(mutants), [f"{m['outcome']} ({m['reason']}) {m['id']}\n{m['patch']}" for m in wrong]


def _agrees(project, mutant, plain):
    source = project.folder / project.source
    original = source.read_bytes()
    subprocess.run(["git", "apply"], input=mutant["patch"], text=True, cwd=project.folder, check=True)
    try:
        if mutant["outcome"] == "caught":
            return (
                plain(mutant["caught_by"][0]) == pytest.ExitCode.TESTS_FAILED
                or plain() == pytest.ExitCode.TESTS_FAILED
            )
        return mutant["outcome"] != "unstable" and (plain() == 0) == (mutant["outcome"] == "missed")
    finally:
        source.write_bytes(original)
