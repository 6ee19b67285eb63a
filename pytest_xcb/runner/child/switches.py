"""Quiets the plugins that distribute, reorder, measure or report tests, each by its own options.

They stay loaded, so their options, settings, marks, fixtures and hooks work as the project expects.
"""

import argparse
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import pytest

from pytest_xcb.runner.child.protocol import RunRequest

_QUIET: dict[str, object] = {
    # pytest: the run goes through every test and asks nobody anything.
    **dict.fromkeys(("collectonly", "setuponly", "setupplan", "usepdb", "trace", "lf"), False),
    **dict.fromkeys(("failedfirst", "newfirst", "stepwise", "stepwise_skip", "stepwise_reset"), False),
    **dict.fromkeys(("pastebin", "durations"), None),
    "maxfail": 0,
    "no_header": True,
    "log_file": os.devnull,
    "tbstyle": "native",  # pytest's own tracebacks cost more than most tests.
    # pytest-xdist, as under `-n0`.
    "dist": "no",
    "distload": False,
    "looponfail": False,
    "tx": [],
    # Order and selection: pytest-randomly, pytest-random-order, pytest-testmon.
    "randomly_reorganize": False,
    "random_order_enabled": False,
    "random_order_bucket": "default:none",
    "random_order_seed": "default:0",
    "no-testmon": True,
    # Measures and reports: pytest-cov, pytest-benchmark, pytest-html, allure, JSON reports.
    "no_cov": True,
    "cov_source": [],
    "benchmark_disable": True,
    "json_report": False,
}
_REPORT_PATHS = ("xmlpath", "htmlpath", "allure_report_dir", "report_log")
_UNSELECTED = {"keyword": "", "markexpr": "", "deselect": None}
_REPEAT_OR_TIME = {
    "flaky": "flaky",
    "pytest_rerunfailures": "flaky",
    "pytest_retry": "flaky",
    "pytest_timeout": "timeout",
}
"""Each plugin's package, with its mark."""


def set_options(option: argparse.Namespace, request: RunRequest) -> None:
    given = vars(option)
    wanted = _QUIET | (_UNSELECTED if request["untrusted"] else {})
    # The project's `addopts` may have ours, which would start another scan or exercise.
    wanted |= {name: None for name in given if name.startswith("xcb_")}
    wanted["basetemp"] = os.path.join(os.environ["TMPDIR"], "pytest")
    # A conftest may build on these paths, so they stay paths.
    wanted |= {name: os.path.join(os.environ["TMPDIR"], name) for name in _REPORT_PATHS if given.get(name)}
    if given.get("numprocesses") is not None:
        wanted["numprocesses"] = 0
    given.update((name, value) for name, value in wanted.items() if name in given)


def drop_unknown_options(parser: pytest.Parser, args: list[str], request: RunRequest) -> None:
    """A contract's run may lack the conftest that declares a typed option, and then has no use for it."""
    if request["strict"] and any(word.startswith("-") and word[1:2] != "p" for word in request["typed"]):
        unknown = set(parser.parse_known_and_unknown_args(args)[1]).intersection(request["typed"])
        args[:] = [word for word in args if word not in unknown]


def switch_off_reruns(config: pytest.Config) -> None:
    """And time limits. Their options are parsed by now, and their marks stay known."""
    for name, plugin in config.pluginmanager.list_name_plugin():
        module = plugin.__name__ if isinstance(plugin, ModuleType) else type(plugin).__module__
        if marker := _REPEAT_OR_TIME.get(module.partition(".")[0]):
            config.pluginmanager.unregister(name=name)
            config.addinivalue_line("markers", marker)


def expect_no_workers() -> None:
    """Wherever xdist is installed, pytest-rerunfailures starts a thread that listens for its workers."""
    if plugin := sys.modules.get("pytest_rerunfailures"):
        vars(plugin)["HAS_PYTEST_HANDLECRASHITEM"] = False


def forget_results(config: pytest.Config) -> None:
    """What `--last-failed` would remember is of no use on a copy."""
    for name in filter(config.pluginmanager.has_plugin, ("lfplugin", "nfplugin")):
        config.pluginmanager.unregister(name=name)


class SteadyHypothesis:
    """An import hook: the same examples in every run, and no deadline for a busy machine to trip."""

    def install(self) -> None:
        if "hypothesis" in sys.modules:
            self._load_profile(sys.modules["hypothesis"])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name != "hypothesis":
            return None
        from importlib.util import find_spec

        sys.meta_path.remove(self)
        if spec := find_spec(name):
            self._loader: Any = spec.loader
            spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._load_profile(module)

    def _load_profile(self, hypothesis: Any) -> None:
        """Under the built-in profiles' own names, which a project may register again or load."""
        settings, slow = hypothesis.settings, [hypothesis.HealthCheck.too_slow]
        steady = {"derandomize": True, "deadline": None, "database": None, "suppress_health_check": slow}
        for name, profile in list(settings._profiles.items()):
            settings.register_profile(name, profile, **steady)
        settings.load_profile(settings._current_profile)
