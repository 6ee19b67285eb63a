import asyncio
from unittest.mock import AsyncMock

import pytest
from async_retry import GaveUpError, retry


@pytest.mark.parametrize(
    ("options", "pauses"),
    [
        ({}, [1, 2]),
        ({"attempts": 5}, [1, 2, 4, 5]),
        ({"attempts": 2, "delay": 9}, [5]),
        ({"budget": 0}, []),
        ({"attempts": 9, "budget": 3}, [1, 2]),
        ({"attempts": 9, "budget": 6}, [1, 2]),
    ],
)
def test_it_backs_off_and_then_gives_up(options, pauses):
    failure, sleep = TimeoutError(), AsyncMock()
    with pytest.raises(GaveUpError) as raised:
        asyncio.run(retry(AsyncMock(side_effect=failure), sleep, **options))
    assert [call.args[0] for call in sleep.await_args_list] == pauses
    assert raised.value.__cause__ is failure


def test_the_first_success_is_returned():
    assert asyncio.run(retry(AsyncMock(side_effect=[ConnectionResetError(), 0, 1]), AsyncMock())) == 0


def test_other_errors_propagate():
    with pytest.raises(PermissionError):
        asyncio.run(retry(AsyncMock(side_effect=PermissionError()), AsyncMock()))


def test_at_least_one_attempt_is_required():
    with pytest.raises(ValueError):
        asyncio.run(retry(AsyncMock(), AsyncMock(), attempts=0))
