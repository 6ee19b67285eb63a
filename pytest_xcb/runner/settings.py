"""The pytest configuration of a run: the project's own, less whatever could change or fake a result."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import PurePosixPath
from typing import Any

from pytest_xcb.diagnostics import runner as codes
from pytest_xcb.project.pytest_config import project_options
from pytest_xcb.runner.child.protocol import ForkPoint
from pytest_xcb.runner.suite import Suite

CONFIG_FILE = ".xcb-pytest.toml"

# Plugins that distribute, reorder, repeat, select, time or report tests. The harness does those itself.
_BLOCKED_PACKAGES = frozenset(
    """allure_pytest flaky pytest_cov pytest_github_actions_annotate_failures pytest_gremlins pytest_html
    pytest_instafail pytest_metadata pytest_random_order pytest_randomly pytest_rerunfailures pytest_retry
    pytest_sugar pytest_timeout pytest_xcb random_order testmon xdist""".split()  # noqa: SIM905
)
_BLOCKED_BUILTINS = ("faulthandler", "pastebin", "setuponly", "setupplan", "stepwise")
# Slow to import, and idle unless a file names them.
_LOADED_ON_MENTION = {"anyio": b"anyio", "hypothesispytest": b"hypothesis"}

_DROPPED_FLAGS = re.compile(
    r"--(cov-(append|branch|reset)|no-cov.*|lf|ff|nf|sw|last-failed|failed-first|new-first|stepwise.*|pdb"
    r"|trace|setup-(only|plan|show)|strict-config|self-contained-html|instafail|testmon.*|random-order"
    r"|randomly-dont.*|force-sugar|collect-?only|co|cache-clear)$"
)
_DROPPED_OPTIONS = re.compile(
    r"-n|--(cov($|[-=])|xcb|numprocesses|maxprocesses|max-worker|dist($|=)|tx|rerun|only-rerun|retries|timeout"
    r"|session-timeout|random-order|randomly|junit|html|alluredir|pdbcls|pastebin|log-file|debug($|=))"
)
_SELECTIONS = ("-k", "-m", "--deselect")
_DROPPED_KEYS = ("addopts", "cache_dir", "log_cli", "log_file", "minversion", "required_plugins")
_EARLY_HOOKS = re.compile(
    rb"pytest_(addhooks|addoption|cmdline|collection\b|configure|load_initial|plugin|sessionstart)|import \*"
)


@dataclass(frozen=True)
class Settings:
    """Suites with equal settings can share a fork server."""

    config: str
    arguments: tuple[str, ...]
    plugins: tuple[tuple[str, str], ...]
    fork_point: ForkPoint


def settings_for(suite: Suite) -> Settings:
    name, options = project_options(suite.files)
    addopts = options.get("addopts", [])
    try:
        words = shlex.split(addopts) if isinstance(addopts, str) else [str(word) for word in addopts]
    except ValueError:
        raise codes.PYTEST_CONFIG_INVALID.error(name, detail="`addopts` has an unclosed quote.") from None
    kept = {key: value for key, value in options.items() if key not in _DROPPED_KEYS}
    if "strict" in kept or "strict_config" in kept or "--strict" in words:
        kept["strict_config"] = False  # The keys of blocked plugins are unknown here.
    plugins = _plugins(suite, words)
    arguments = (
        *_kept_arguments([*words, *suite.options], suite.untrusted),
        *(["--benchmark-disable"] if "benchmark" in dict(plugins) else []),  # Each then runs once.
        *("-c", CONFIG_FILE, "--rootdir=.", "--confcutdir=.", "--basetemp=../tmp/pytest"),
        *("-o", "cache_dir=$TMPDIR/cache", "-W", "ignore::pytest.PytestConfigWarning"),
        *("--disable-plugin-autoload", "--capture=no", "--maxfail=0", "--tb=native", "--verbosity=-1"),
        f"--assert={'rewrite' if suite.explain else 'plain'}",
        *(f"-pno:{plugin}" for plugin in _BLOCKED_BUILTINS),
    )
    return Settings(_as_toml(kept), arguments, plugins, _fork_point(suite))


def _as_toml(options: Mapping[str, Any]) -> str:
    def quoted(value: object) -> str:
        return json.dumps(
            [str(part) for part in value] if isinstance(value, list) else str(value), ensure_ascii=False
        )

    return "[tool.pytest.ini_options]\n" + "".join(f"{quoted(k)} = {quoted(v)}\n" for k, v in options.items())


def _kept_arguments(words: list[str], untrusted: bool) -> list[str]:
    kept = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if _DROPPED_FLAGS.match(word):
            continue
        if word == "-p" and rest:
            word += rest.pop(0)
        if word.startswith("-p") and word[2:].partition(".")[0] in {*_BLOCKED_PACKAGES, "xcb"}:
            continue
        if not (_DROPPED_OPTIONS.match(word) or (untrusted and word.startswith(_SELECTIONS))):
            kept.append(word)
        elif (
            rest and not rest[0].startswith("-") and (len(word) == 2 or (word[1] == "-" and "=" not in word))
        ):
            rest.pop(0)
    return kept


@cache
def _installed_plugins() -> tuple[tuple[str, str], ...]:
    found = {point.name: point.value.replace(" ", "") for point in entry_points(group="pytest11")}
    return tuple(item for item in found.items() if re.split("[.:]", item[1])[0] not in _BLOCKED_PACKAGES)


def _plugins(suite: Suite, words: list[str]) -> tuple[tuple[str, str], ...]:
    def wanted(name: str) -> bool:
        if any(word in (f"no:{name}", f"-pno:{name}") for word in words):
            return False
        mention = _LOADED_ON_MENTION.get(name)
        return mention is None or any(
            mention in data for path, data in suite.files.items() if path.endswith(".py")
        )

    if "--disable-plugin-autoload" in words:
        return ()
    return tuple(plugin for plugin in _installed_plugins() if wanted(plugin[0]))


def _fork_point(suite: Suite) -> ForkPoint:
    conftests = [data for path, data in suite.files.items() if PurePosixPath(path).name == "conftest.py"]
    return "conftests" if any(map(_EARLY_HOOKS.search, conftests)) else "collection"
