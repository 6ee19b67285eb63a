"""The present state of everything that a suite's runs can depend on."""

import fnmatch
import hashlib
import os
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

import msgspec

from pytest_xcb.cache.host import Host, digest, is_code, is_data, today
from pytest_xcb.project.surroundings import Link
from pytest_xcb.pytest_internals import CI_VARIABLE
from pytest_xcb.runner.dependences import Dependences
from pytest_xcb.runner.suite import Suite

_CHANGING = """GITHUB_* RUNNER_* ACTIONS_* CI_* GITLAB_* BUILDKITE_* CIRCLE_* INVOCATION_ID JOURNAL_STREAM
    SYSTEMD_EXEC_PID HOSTNAME SSH_* TERM_SESSION_ID ITERM_* WINDOWID TMUX* STY VSCODE_* KITTY_* WT_SESSION
    GNOME_TERMINAL_* SECURITYSESSIONID DBUS_SESSION_BUS_ADDRESS BUILD_* JOB_* JENKINS_* HUDSON_* RUN_*_URL
    NODE_NAME NODE_LABELS EXECUTOR_NUMBER STAGE_NAME WORKSPACE WORKSPACE_TMP BRANCH_NAME CHANGE_* GIT_COMMIT
    GIT_BRANCH GIT_PREVIOUS_* SYSTEM_* AGENT_* PIPELINE_* VSTS_* BITBUCKET_* TEAMCITY_* CODEBUILD_* TRAVIS_*
    DRONE_* SEMAPHORE_* APPVEYOR_* CIRRUS_*"""
_OF_A_SESSION = re.compile("|".join(map(fnmatch.translate, _CHANGING.split())))
"""Variables that differ for each terminal or CI job, and count only when read. All others always count,
since a C library reads them unseen."""
_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")
_PATHS = ("files", "sought", "listed", "scanned")
_IMMATERIAL = re.compile("-[qv]+|--cache-clear")


class SuiteInputs:
    """Digests of a suite's inputs. `settings` are those of the runner, by their `repr`."""

    def __init__(self, suite: Suite, settings: object) -> None:
        self._suite, self._settings, access = suite, settings, suite.surroundings.access
        self._root = root = access.root or Path.cwd()
        self._host = Host(suite.invocation.top(root))
        self._variables = {name: self._host.portable(value) for name, value in access.variables}
        entries = {**suite.surroundings.entries, **suite.files}
        self._entries = {path: entry for path, entry in entries.items() if "/.git/" not in f"/{path}"}
        self._of_git = {path: entry for path, entry in entries.items() if path not in self._entries}
        self._states: dict[str, object] = {}
        self.day = today()

    @cached_property
    def parts(self) -> dict[str, str]:
        """What every result depends on, by the name that a user would give it."""
        suite = self._suite
        options = tuple(word for word in suite.invocation.options if not _IMMATERIAL.fullmatch(word))
        command = suite.tests, sorted(suite.pythonpath), replace(suite.invocation, options=options)
        steady = {name: value for name, value in self._variables.items() if not _OF_A_SESSION.match(name)}
        if CI_VARIABLE in self._variables:
            steady[CI_VARIABLE] = self._variables[CI_VARIABLE] and "set"
        return {
            "arguments": digest(command, self._settings, suite.strict, suite.only_pythonpath),
            "variables": digest(steady),
            "packages": self._host.packages,
            "files shown in place": self._host.trees(self._shown, is_data),
        }

    @cached_property
    def common(self) -> str:
        """With the names of the files, but for tests and pages, and the sizes of those that hold data."""
        suite = self._suite
        layout = [
            (path, len(entry) if isinstance(entry, bytes) else self._state(path))
            if is_data(path) or not isinstance(entry, bytes)
            else (path, None)
            for path, entry in sorted(self._entries.items())
            if is_data(path) or (path.endswith(".py") and not _TEST_FILE.fullmatch(path))
        ]
        home = self._host.portable(repr(sorted(suite.surroundings.home.items())))
        configuration = self._state(suite.invocation.config or "")
        options = [word for word in suite.invocation.options if word != "--cache-clear"]
        folders = sorted(self._children)
        return digest(self.parts, options, layout, folders, configuration, home, bool(self._of_git), self.day)

    @cached_property
    def all_files(self) -> str:
        return digest([(path, self._state(path)) for path in sorted(self._entries)])

    @cached_property
    def of_whole_project(self) -> dict[str, str]:
        """For results whose runs nothing observed. A session's variable counts if the project names it."""
        texts = [data for data in self._entries.values() if isinstance(data, bytes)]
        of_session = filter(_OF_A_SESSION.match, self._variables)
        named = {n: self._variables[n] for n in of_session if any(os.fsencode(n) in text for text in texts)}
        code_outside = self._host.trees({*self._host.supplied, *self._shown}, is_code)
        return self.parts | {
            "variables": digest(self.parts["variables"], named),
            "packages": digest(self.parts["packages"], code_outside),
            "files": self.all_files,
        }

    def content(self, path: str) -> bytes | None:
        """Of a file that is copied for the runs."""
        return entry if isinstance(entry := self._entries.get(path), bytes) else None

    def portable(self, used: Dependences) -> Dependences:
        """In the form that is stored, without what `common` stands for."""

        def kept(paths: Iterable[str]) -> frozenset[str]:
            host = self._host
            moved = (host.portable(p) if p[0] == "/" else p for p in paths if host.matters(p))
            return frozenset(_replaced(path, self._marks) for path in moved)

        paths = {name: kept(getattr(used, name)) for name in _PATHS}
        variables = frozenset(filter(_OF_A_SESSION.match, used.variables))
        return msgspec.structs.replace(used, **paths, variables=variables)

    @cached_property
    def _marks(self) -> list[tuple[str, str]]:
        """A variable's value can be part of a path, and is never stored."""
        marks = ((self._variables[name], f"\0{name}\0") for name in self._suite.surroundings.personal)
        return sorted(
            ((value, mark) for value, mark in marks if "<" not in value), key=lambda pair: -len(pair[0])
        )

    def digest_of(self, used: Dependences) -> str:
        values = [(mark, value) for value, mark in self._marks]
        paths = {
            name: frozenset(_replaced(p, values) if "\0" in p else p for p in getattr(used, name))
            for name in _PATHS
        }
        used = msgspec.structs.replace(used, **paths)
        return digest(
            [(path, self._state(path)) for path in sorted(used.files)],
            [(path, self._identity(path)) for path in sorted(used.modules)],
            [(path, self._is_there(path)) for path in sorted(used.sought)],
            [(folder, [name for name, _ in self._listing(folder)]) for folder in sorted(used.listed)],
            [(folder, self._listing(folder)) for folder in sorted(used.scanned)],
            [(name, self._variables.get(name)) for name in sorted(used.variables)],
            used.all_names and self._all_names,
            used.all_files and self.all_files,
            used.all_variables and self._variables,
            used.programs and self._programs,
            used.git and self._git,
        )

    def loaded_before_forks(self) -> Dependences:
        """A fork server loads pytest and its plugins unobserved. This process has loaded the same."""
        files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        names = self.portable(Dependences(frozenset(f for f in files if isinstance(f, str) and f[:1] == "/")))
        return Dependences(frozenset(name for name in names.files if not name.startswith(("<top>", "<xcb>"))))

    def _state(self, path: str) -> object:
        if path not in self._states:
            self._states[path] = self._find_state(path)
        return self._states[path]

    def _find_state(self, path: str) -> object:
        if path.startswith(("/", "<")):
            return self._host.file(self._host.located(path))
        entry = self._entries.get(path)
        if isinstance(entry, bytes):
            return hashlib.sha256(entry).digest(), self._identity(path)
        if entry is None and not self._is_behind_a_link(path):
            return None
        behind = self._host.file(f"{self._root}/{path}") if entry is None or not is_data(path) else None
        return self._host.portable(repr(entry)), behind

    def _identity(self, path: str) -> object:
        """A test module is imported by its bare name, which a new one elsewhere could take."""
        return self._suite.surroundings.modes.get(path), self._test_files.get(posixpath.basename(path))

    def _is_there(self, path: str) -> object:
        return isinstance(self._entries.get(path), bytes) or self._state(path)

    def _listing(self, folder: str) -> Sequence[tuple[str, object]]:
        if folder.startswith(("/", "<")):
            return self._host.listing(self._host.located(folder))
        if isinstance(self._entries.get(folder), Link) or self._is_behind_a_link(folder):
            return self._host.listing(f"{self._root}/{folder}", read=True)
        entries = ((path, self._entries[path]) for path in self._children.get(folder, ()))
        return [(path, len(entry) if isinstance(entry, bytes) else None) for path, entry in entries]

    def _is_behind_a_link(self, path: str) -> bool:
        return any(isinstance(self._entries.get(str(above)), Link) for above in PurePosixPath(path).parents)

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children = defaultdict(list)
        for path in sorted(self._entries):
            children[posixpath.dirname(path) or "."].append(path)
        return children

    @cached_property
    def _test_files(self) -> dict[str, list[str]]:
        named = defaultdict(list)
        for path in filter(_TEST_FILE.fullmatch, sorted(self._entries)):
            named[posixpath.basename(path)].append(path)
        return named

    @cached_property
    def _all_names(self) -> str:
        return digest(sorted(self._entries))

    @cached_property
    def _shown(self) -> list[str]:
        """The real files and folders that a run can read, but for those of Git and of programs."""
        access = self._suite.surroundings.access
        apart = {entry.target for entry in self._of_git.values() if isinstance(entry, Link)}
        apart.update(os.path.normpath(p) for p in dict(access.variables).get("PATH", "").split(os.pathsep))
        return [path for path in map(str, access.readable) if path not in apart]

    @cached_property
    def _programs(self) -> str:
        search_path = dict(self._suite.surroundings.access.variables).get("PATH", "")
        return self._host.programs(search_path, self._shown)

    @cached_property
    def _git(self) -> object:
        settings = [entry for path, entry in self._of_git.items() if path.endswith(".git/config")]
        return bool(self._of_git) and (self._host.git, settings)


def _replaced(text: str, pairs: Iterable[tuple[str, str]]) -> str:
    for old, new in pairs:
        text = text.replace(old, new)
    return text
