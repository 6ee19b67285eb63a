"""Which hidden files may make the tests do less here than under plain pytest.

Libraries and programs look for optional settings all the time, so such a lookup counts only with more
evidence. Any other always counts. What a test would have gone on to do is unknown: it may catch any mutant.
"""

import fnmatch
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pytest_xcb.engine.advice import Advice
from pytest_xcb.project.catalog import PROJECT_MARKERS
from pytest_xcb.project.secret_values import mask_of
from pytest_xcb.runner.lane import Finished
from pytest_xcb.runner.lookups import HiddenLookup
from pytest_xcb.runner.suite import Suite
from pytest_xcb.sandbox.installation import installation_folders

_MOST_NAMED = 5
_ROUTINE = """/proc/* /sys/* /dev/tty /dev/pts* /dev/ptmx /dev/shm* /dev/fd* /dev/std* /dev/log /etc/ld.so.*
    /etc/resolv.conf /etc/host.conf /etc/gai.conf /etc/selinux* /etc/gitattributes */nscd/* */inputrc
    */.inputrc */.editrc */.terminfo* */.pdbrc */.git */.git/* */.gitconfig */.config/git */.config/git/*
    */__pycache__*"""
"""What the C library, Python, pytest and Git look for on every start. Tests have their own of some."""
_IS_ROUTINE = re.compile("|".join(map(fnmatch.translate, _ROUTINE.split()))).match
_SYSTEM_FOLDERS = ("/etc", "/var", "/run", "/dev", "/usr")
_COMMON_FOLDERS = ("lib", "local", "share", "state", "cache", "run", "log", ".cache", ".config", ".local")
_NAMING_FILES = (".py", ".toml", ".ini", ".cfg", ".env", ".sh")


def needed_files(suite: Suite, run: Finished) -> tuple[HiddenLookup, ...]:
    """The first lookup of each, with secrets masked. `run` is of the whole suite, with `Job.lookups`."""
    evidence, mask = _Evidence(suite, run), mask_of(suite.secrets)
    names = suite.surroundings.variable_names
    needed: dict[Path, HiddenLookup] = {}
    for lookup in run.hidden:
        if lookup.real not in needed and evidence.counts(lookup):
            is_shown = lookup.can_be_shown and not any(
                map(lookup.real.is_relative_to, (*suite.hidden, Path("/dev")))
            )
            needed[lookup.real] = replace(
                lookup, written=names.in_output(mask.in_code(lookup.written)), can_be_shown=is_shown
            )
    # A path is resolved folder by folder, and the last step says best what was wanted.
    on_the_way = {folder for path in needed for folder in path.parents}
    return tuple(lookup for path, lookup in needed.items() if path not in on_the_way)


def in_words(lookup: HiddenLookup) -> str:
    return f"{lookup.step or 'a conftest or plugin'} looked for {lookup.written}, which the sandbox hides"


def advice_on(lookup: HiddenLookup) -> Advice:
    cause = f"{lookup.written} is outside the project's copy, and a test looked for it."
    if lookup.can_be_shown:
        return Advice(cause, "xcb_include", lookup.written)
    return Advice(f"{cause} No setting shows it under that name.")


def note_on(needed: Sequence[HiddenLookup]) -> str:
    """The one message of a scan."""
    first, others = needed[0], [lookup.written for lookup in needed[1:_MOST_NAMED]]
    note = f"No survivor is certain: {in_words(first)}."
    if others:
        more = f" and {len(needed) - _MOST_NAMED} more" * (len(needed) > _MOST_NAMED)
        note += f" Also hidden: {', '.join(others)}{more}."
    if first.can_be_shown:
        note += f" Add `xcb_include = {first.written}` to your pytest configuration to show it read-only,"
    else:
        note += " No setting shows it under that name. Have the test find it inside the project,"
    return f"{note} or list it in `xcb_exclude` if no test needs it."


class _Evidence:
    """What the project and one run say about the lookups of that run."""

    def __init__(self, suite: Suite, run: Finished) -> None:
        self._suite, tests = suite, run.result.tests
        self._not_run = {test for test, case in tests.items() if case.status in ("skipped", "xfailed")}
        self._files = {test.partition("::")[0] for test in tests}
        self._files_with_skips = {test.partition("::")[0] for test in self._not_run}
        self._system = (*installation_folders(), *_SYSTEM_FOLDERS)
        root = suite.surroundings.access.root or Path.cwd()
        # Where tools look for settings. A search upwards from the copy also passes the temporary folder.
        self._searched = {*root.parents, Path(os.path.expanduser("~")), Path(tempfile.gettempdir())}

    def counts(self, lookup: HiddenLookup) -> bool:
        target = Path(os.path.realpath(lookup.real))
        if _IS_ROUTINE(str(lookup.real)) or self._is_excluded(lookup):
            return False
        # An editable install leads Python through the real project, whose copy it has already.
        if real := next((folder for folder in self._suite.hidden if target.is_relative_to(folder)), None):
            inner = (path for path in (target, *target.parents) if real in path.parents)
            return any(bytes(path) in self._code for path in inner)
        if system := next((folder for folder in self._system if target.is_relative_to(folder)), None):
            return lookup.step in self._not_run or self._is_named(target.relative_to(system).parts)
        if nearest := next((folder for folder in lookup.real.parents if folder in self._searched), None):
            parts = lookup.real.relative_to(nearest).parts
            if parts[0].startswith(".") or parts[0] in PROJECT_MARKERS:
                return self._may_have_skipped(lookup.step) or self._is_named(parts)
        return True

    def _is_excluded(self, lookup: HiddenLookup) -> bool:
        forms = [str(p) for path in (Path(lookup.written), lookup.real) for p in (path, *path.parents)]
        patterns = self._suite.surroundings.unneeded
        return any(fnmatch.filter(forms, pattern.rstrip("/")) for pattern in patterns)

    def _may_have_skipped(self, step: str) -> bool:
        if "::" in step:
            return step in self._not_run
        return step in self._files_with_skips or step not in self._files if step else bool(self._not_run)

    def _is_named(self, parts: Sequence[str]) -> bool:
        """By the part that tells whose settings they are, as `myapp` does in `~/.config/myapp/settings`."""
        name = next((part for part in parts if part not in _COMMON_FOLDERS), None)
        quoted = rb"""["'/]%s(?![\w.-])""" % re.escape(os.fsencode(name or ""))
        return name is not None and any(re.search(quoted, text) for text in (self._code, self._variables))

    @cached_property
    def _code(self) -> bytes:
        return b"\n".join(data for path, data in self._suite.files.items() if path.endswith(_NAMING_FILES))

    @cached_property
    def _variables(self) -> bytes:
        return os.fsencode("\n".join(value for _, value in self._suite.surroundings.access.variables))
