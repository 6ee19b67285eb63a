"""Stops calls to a service that keeps failing."""

from collections.abc import Callable
from enum import Enum


class State(Enum):
    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half-open"


class CircuitBreaker:
    def __init__(self, threshold: int, cooldown: float, clock: Callable[[], float]) -> None:
        if threshold < 1 or cooldown <= 0:
            raise ValueError("threshold and cooldown must be positive")
        self._threshold = threshold
        self._cooldown = cooldown
        self._clock = clock
        self._failures = 0
        self._pause = cooldown
        self._retry_at: float | None = None
        self._trial_out = False

    @property
    def state(self) -> State:
        if self._retry_at is None:
            return State.CLOSED
        now = self._clock()
        return State.HALF_OPEN if now >= self._retry_at else State.OPEN

    def allow(self) -> bool:
        """Whether a call may be made now."""
        state = self.state
        if state is State.HALF_OPEN and not self._trial_out:
            self._trial_out = True
            return True
        return state is State.CLOSED

    def record_success(self) -> None:
        if self.state is State.CLOSED:
            self._failures = 0
        elif self._trial_out:
            self._failures = 0
            self._pause = self._cooldown
            self._retry_at = None
            self._trial_out = False

    def record_failure(self) -> None:
        if self.state is State.CLOSED:
            self._failures += 1
            if self._failures >= self._threshold:
                self._open()
        elif self._trial_out:
            self._pause = min(self._pause * 2, self._cooldown * 4)
            self._open()

    def _open(self) -> None:
        self._retry_at = self._clock() + self._pause
        self._trial_out = False
