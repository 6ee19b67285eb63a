"""Retries an asynchronous operation, with exponential backoff."""

from collections.abc import Awaitable, Callable


class GaveUpError(Exception):
    """The operation did not succeed within the attempts or the budget."""


async def retry(
    operation: Callable[[], Awaitable[object]],
    sleep: Callable[[float], Awaitable[None]],
    *,
    attempts: int = 3,
    delay: float = 1.0,
    max_delay: float = 5.0,
    budget: float | None = None,
) -> object:
    """The result of the first call of `operation` that succeeds."""
    if attempts < 1 or delay < 0 or max_delay < 0:
        raise ValueError("attempts must be positive, and delays not negative")
    made, slept = 0, 0.0
    while True:
        made += 1
        try:
            return await operation()
        except (ConnectionError, TimeoutError) as error:
            pause = min(delay * 2 ** (made - 1), max_delay)
            if made == attempts or (budget is not None and slept + pause > budget):
                raise GaveUpError(f"after {made} attempts") from error
        await sleep(pause)
        slept += pause
