"""The tutorial's files and commands, as a new user would save and type them."""

import re
import subprocess
from pathlib import Path

from tests.support.scans import environment

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_each_command_prints_what_the_tutorial_shows(tmp_path):
    commands = 0
    for before, kind, block in re.findall(r"(.*?)^```(\w+)\n(.*?)^```", TUTORIAL.read_text(), re.S | re.M):
        if kind == "python":
            with (tmp_path / re.findall(r"`(\w+\.py)`", before)[-1]).open("a") as file:
                file.write(block)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.M):
            done = subprocess.run(
                command.split(), cwd=tmp_path, env=environment(), capture_output=True, text=True
            )
            assert done.returncode == ("not qualified" in shown), done.stdout + done.stderr
            assert [line for line in shown.splitlines() if line.strip() not in done.stdout] == [], done.stdout
            commands += 1
    assert commands == TUTORIAL.read_text().count("\n$ ")
    assert (tmp_path / "first-run" / "report.html").exists()
