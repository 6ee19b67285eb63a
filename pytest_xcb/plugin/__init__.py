"""The pytest plugin. Every pytest run imports this, so it only declares; the engine loads on request.

PYTEST_DONT_REWRITE
"""

import os
import sys
import time
from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_xcb.pytest_internals import spare_from_rewriting

spare_from_rewriting("pytest_xcb")

from pytest_xcb.plugin import fixtures, hookspecs, options  # noqa: E402
from pytest_xcb.project.catalog import JOURNAL, contract_names, find_project  # noqa: E402

_LONGEST_START_UP = 5.0


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.declare(parser)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    early_config.stash[options.SHELL] = dict(os.environ)
    early = early_config.known_args_namespace
    if options.exercises(early) or options.scans(early):
        early_config.stash[options.BEGAN] = time.monotonic() - _seconds_of_start_up()
        early.cov_source = []  # The project's `--cov` would measure nothing and fail its threshold.
    return (yield)


@pytest.hookimpl(wrapper=True, specname="pytest_cmdline_main")
def pytest_cmdline_main_before_xdist(config: pytest.Config) -> Generator[None, int, int]:
    if hasattr(config, "workerinput"):
        return (yield)
    if config.option.xcb_resume is not None:
        from pytest_xcb.plugin.scan_request import restore_request

        restore_request(config, find_project(config.invocation_params.dir))
    can_spread = options.scans(config.option) and not options.writes(config.option)
    if can_spread and (typed := options.typed_xdist_flags(config)):
        config.option.dist = "load"  # xdist starts no worker without one, and the scan uses none.
        if "-n" not in typed:
            config.option.numprocesses = None  # It would replace `--tx`.
    elif options.scans(config.option) or config.option.xcb_dry_run:
        vars(config.option).update(numprocesses=0, dist="no", tx=[])  # These are one item, or none.
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if not (options.exercises(config.option) or options.scans(config.option)):
        return None
    from pytest_xcb.plugin.invocation import join_path_flags

    if join_path_flags(config):
        return pytest.main(list(config.invocation_params.args), config.invocation_params.plugins)
    if config.option.xcb_dry_run:
        from pytest_xcb.plugin.activation import Activation

        return Activation(config, _project(config)).dry_run()
    return None


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "xcb(name): the contract that this test's xcb fixtures work on")
    config.pluginmanager.register(fixtures, "xcb-fixtures")
    if config.option.help or config.option.markers:
        return
    project = _project(config)
    if os.path.lexists(project / JOURNAL):
        _recover(project)
    asked = options.exercises(config.option) or options.scans(config.option) or _serves_a_scan(config)
    if asked or config.option.xcb_fail_under is not None or contract_names(project):
        _activate(config, project)


def _seconds_of_start_up() -> float:
    """The process's age would also count the script that `exec` replaced with it."""
    used = time.process_time()
    if used > _LONGEST_START_UP:
        return 0.0  # A program that has run for long calls `pytest.main`.
    try:  # Linux also tells how long it has waited for a CPU.
        return used + int(Path("/proc/self/schedstat").read_text().split()[1]) / 1e9
    except (OSError, ValueError, IndexError):
        return used


def _recover(project: Path) -> None:
    from pytest_xcb.plugin.errors import usage_errors
    from pytest_xcb.transaction import recover

    with usage_errors():
        for note in recover(project):
            print(f"xcb: {note}", file=sys.stderr)


def _activate(config: pytest.Config, project: Path) -> None:
    from pytest_xcb.plugin.activation import ACTIVATION, Activation
    from pytest_xcb.plugin.collection import Collection
    from pytest_xcb.plugin.errors import usage_errors
    from pytest_xcb.plugin.items import Exemptions

    config.stash[ACTIVATION] = activation = Activation(config, project)
    config.pluginmanager.register(activation, "xcb-activation")
    config.pluginmanager.register(Exemptions(), "xcb-exemptions")
    if (options.scans(config.option) and not options.writes(config.option)) or _serves_a_scan(config):
        from pytest_xcb.plugin.conftests import set_conftests_aside

        set_conftests_aside(config.pluginmanager)
    if _serves_a_scan(config):
        from pytest_xcb.plugin.scan_workers import ScanWorker

        config.pluginmanager.register(ScanWorker(config, activation.context), "xcb-scan-worker")
        return
    if options.scans(config.option):
        activation.scan()
        return
    if options.any_given(config.option) and not hasattr(config, "workerinput"):
        with usage_errors():
            activation.context()
    config.pluginmanager.register(Collection(activation), "xcb-collection")


def _serves_a_scan(config: pytest.Config) -> bool:
    return options.SCAN_CHANNEL in getattr(config, "workerinput", ())


def _project(config: pytest.Config) -> Path:
    project = find_project(config.invocation_params.dir)
    is_scan = options.scans(config.option) or _serves_a_scan(config)
    if contract_names(project) or is_scan or not contract_names(config.rootpath):
        return project
    return config.rootpath
