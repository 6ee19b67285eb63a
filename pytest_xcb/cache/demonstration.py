"""Spares plain pytest a demonstration whose inputs are unchanged. An exercise never comes here."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING

from pytest_xcb.cache.inputs import SuiteInputs
from pytest_xcb.cache.results import Results, can_be_cached
from pytest_xcb.cache.store import Store
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.suites import reference_suite
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.judging import REFERENCE_FAILED
from pytest_xcb.runner.dependences import UNKNOWN, Dependences

if TYPE_CHECKING:
    from pytest_xcb.runner.pool import Runner


def require_demonstration(
    contract: LoadedContract,
    runner: Callable[[], "Runner"],
    store: Store | None,
    sandbox: str,
    settings: object,
) -> None:
    """Raises unless every fault is caught. `settings` are those that the runner will have."""
    suite = reference_suite(contract)
    if store and can_be_cached(suite, sandbox):
        results = Results(store, SuiteInputs(suite, (settings, sandbox)))
        subject = "demonstration", contract.digest
        if results.get(subject, bool):
            store.save()  # As recently used.
            return
        if used := _observed_demonstration(contract, runner()):
            # Its sources are locked, so it would gain little from knowing their functions.
            results.put(subject, True, used.by_file())
            store.save()
            return
    _demonstrate(contract, runner())


def _demonstrate(contract: LoadedContract, runner: "Runner") -> None:
    from pytest_xcb.contracts.demonstration import demonstrate  # The engine takes long to import.

    demonstrate(contract, runner).require_every_fault()


def _observed_demonstration(contract: LoadedContract, runner: "Runner") -> Dependences | None:
    """None if the reference tests fail, which may be because they are observed."""
    runs: set[Dependences] = set()
    runner.observer = lambda finished: runs.add(finished.used or UNKNOWN)
    try:
        _demonstrate(contract, runner)
    except XcbError as error:
        if error.diagnostic.code == REFERENCE_FAILED.name:
            return None
        raise
    finally:
        runner.observer = None
    return reduce(or_, runs)
