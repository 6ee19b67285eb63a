from types import SimpleNamespace

import pytest
from circuit_breaker import CircuitBreaker, State


@pytest.fixture
def time():
    return SimpleNamespace(now=0)


@pytest.fixture
def opened(time):
    breaker = CircuitBreaker(2, 10, lambda: time.now)
    breaker.record_failure()
    breaker.record_failure()
    return breaker


def assert_pause(breaker, time, seconds):
    time.now += seconds - 1
    assert breaker.state is State.OPEN
    time.now += 1
    assert breaker.state is State.HALF_OPEN


def test_a_success_ends_the_run_of_failures():
    breaker = CircuitBreaker(3, 10, lambda: 0)
    for _ in range(2):
        breaker.record_failure()
        breaker.record_failure()
        assert breaker.allow()
        breaker.record_success()


def test_only_one_trial_is_allowed_and_only_it_counts(opened, time):
    assert not opened.allow()
    assert_pause(opened, time, 10)
    opened.record_success()
    assert opened.state is State.HALF_OPEN
    assert [opened.allow(), opened.allow()] == [True, False]


def test_failed_trials_double_the_pause_up_to_a_limit(opened, time):
    for pause in (10, 20, 40, 40):
        assert_pause(opened, time, pause)
        time.now += 3
        opened.allow()
        opened.record_failure()


def test_a_breaker_that_closed_again_is_as_new(opened, time):
    for record in (opened.record_failure, opened.record_success):
        time.now += 100
        opened.allow()
        record()
    opened.record_failure()
    assert opened.state is State.CLOSED
    opened.record_failure()
    assert_pause(opened, time, 10)
