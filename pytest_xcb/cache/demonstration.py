"""Spares plain pytest a demonstration whose inputs are unchanged. An exercise never comes here."""

from collections.abc import Callable
from functools import reduce
from operator import or_

from pytest_xcb.cache.inputs import SuiteInputs
from pytest_xcb.cache.results import Results, can_be_cached
from pytest_xcb.cache.store import Store
from pytest_xcb.contracts.demonstration import demonstrate
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.contracts.suites import reference_suite
from pytest_xcb.diagnostics import XcbError
from pytest_xcb.diagnostics.judging import REFERENCE_FAILED
from pytest_xcb.runner.dependences import UNKNOWN, Dependences
from pytest_xcb.runner.pool import Runner


def require_demonstration(
    contract: LoadedContract,
    runner: Callable[[], Runner],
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
            results.put(
                subject, True, used.by_file()
            )  # Its sources are locked, so parsing them would gain little.
            store.save()
            return
    demonstrate(contract, runner()).require_every_fault()


def _observed_demonstration(contract: LoadedContract, runner: Runner) -> Dependences | None:
    """None if the reference tests fail, which may be because they are observed."""
    runs: set[Dependences] = set()
    runner.observer = lambda finished: runs.add(finished.used or UNKNOWN)
    try:
        demonstrate(contract, runner).require_every_fault()
    except XcbError as error:
        if error.diagnostic.code == REFERENCE_FAILED.name:
            return None
        raise
    finally:
        runner.observer = None
    return reduce(or_, runs)
