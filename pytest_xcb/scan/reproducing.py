"""The command that runs one mutant alone."""

import os
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from pytest_xcb.masking import MASK
from pytest_xcb.mutants import Mutant
from pytest_xcb.project.secret_options import secret_parts
from pytest_xcb.project.secret_values import replace_all
from pytest_xcb.scan.subject import Subject

_OUTPUT_PLACE = re.compile(
    "--(junit-?xml|basetemp|html|report-log|alluredir|log-file|cov-report|json-report-file)"
)
_ABSOLUTE_PATH = re.compile(r"(?:^|(?<=[=:,])|(?<=^-\w))(/+[^/,]+)[^,]*")


def command_for(mutant: Mutant, subject: Subject, *, unconfined: bool) -> str:
    """To be run in the project's folder."""
    folder = subject.invocation.folder

    def from_there(test: str) -> str:
        path, *rest = test.partition("::")
        return _relative(path, subject.root, folder) + "".join(rest)

    python = subject.invocation.python_options
    by_python = python or subject.invocation.started_as == "python -m pytest"
    command = ["python", *python, "-m"] if by_python else []
    command += ["pytest", f"--xcb-mutate={from_there(mutant.edit.path)}", f"--xcb-mutant={mutant.id}"]
    command += ["--xcb-sandbox=none"] * unconfined
    words = shlex.join([*command, *shareable_options(subject), *map(from_there, subject.tests)])
    return words if folder == "." else f"cd {shlex.quote(folder)} && {words}"


@lru_cache(maxsize=256)
def _relative(path: str, root: Path, folder: str) -> str:
    return os.path.relpath(root / path, root / folder)


def shareable_options(subject: Subject) -> Iterator[str]:
    """Without those that only concern output. Secrets and this machine's paths are masked."""
    for previous, word in pairwise(("", *subject.invocation.options)):
        is_output = _OUTPUT_PLACE.fullmatch(word.partition("=")[0]) or _OUTPUT_PLACE.fullmatch(previous)
        if not (is_output or re.fullmatch("-[qv]+", word)):
            secrets = (*secret_parts(previous, word), *(secret.value for secret in subject.secrets))
            yield _ABSOLUTE_PATH.sub(_masked_path, replace_all(word, dict.fromkeys(secrets, MASK)))


def _masked_path(found: re.Match[str]) -> str:
    """A value such as `/api/v1` is no path of this machine. Those into the project are relative by now."""
    return MASK if os.path.exists(found[1]) and found[0] != os.devnull else found[0]
