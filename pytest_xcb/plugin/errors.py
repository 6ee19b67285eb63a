"""Turns a diagnostic into what pytest understands: a usage error, or a failed item."""

from collections.abc import Iterator
from contextlib import contextmanager

import pytest


@contextmanager
def usage_errors() -> Iterator[None]:
    from pytest_xcb.diagnostics import XcbError

    try:
        yield
    except XcbError as error:
        raise pytest.UsageError(str(error)) from None


@contextmanager
def item_failures() -> Iterator[None]:
    from pytest_xcb.diagnostics import XcbError
    from pytest_xcb.source.recursion import deep_recursion

    try:
        with deep_recursion():
            yield
    except XcbError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
