"""The command that runs one mutant alone."""

import os
import re
import shlex

from pytest_xcb.mutants import Mutant
from pytest_xcb.scan.subject import Subject


def command_for(mutant: Mutant, subject: Subject, *, unconfined: bool) -> str:
    """To be run in the project's folder."""
    folder = subject.invocation.folder

    def from_there(test: str) -> str:
        path, *rest = test.partition("::")
        return os.path.relpath(subject.root / path, subject.root / folder) + "".join(rest)

    python = subject.invocation.python_options
    command = ["python", *python, "-m"] if python else []
    command += ["pytest", f"--xcb-mutate={from_there(mutant.edit.path)}", f"--xcb-mutant={mutant.id}"]
    command += ["--xcb-sandbox=none"] * unconfined
    options = [word for word in subject.invocation.options if not re.fullmatch("-[qv]+", word)]
    words = shlex.join([*command, *options, *map(from_there, subject.tests)])
    return words if folder == "." else f"cd {shlex.quote(folder)} && {words}"
