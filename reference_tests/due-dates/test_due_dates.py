from datetime import date

import pytest
from due_dates import add_months, roll, schedule

day = date.fromisoformat


@pytest.mark.parametrize(
    ("start", "months", "result"),
    [
        ("2024-01-15", -1, "2023-12-15"),
        ("2024-04-30", 1, "2024-05-31"),
        ("2024-02-28", 13, "2025-03-28"),
        ("2100-01-30", 1, "2100-02-28"),
        ("2000-01-30", 1, "2000-02-29"),
    ],
)
def test_months_are_added(start, months, result):
    assert add_months(day(start), months) == day(result)


def test_a_payment_rolls_forward_within_its_month():
    assert roll(day("2024-06-15"), [day("2024-06-17")]) == day("2024-06-18")


def test_a_payment_rolls_back_rather_than_leave_its_month():
    assert roll(day("2023-12-30")) == day("2023-12-29")
    assert roll(day("2024-03-30"), [day("2024-03-29")]) == day("2024-03-28")


def test_each_payment_is_counted_from_the_start():
    assert schedule(day("2025-01-28"), 2) == [day("2025-02-28"), day("2025-03-28")]


def test_the_count_may_be_zero_but_not_negative():
    assert schedule(day("2025-01-28"), 0) == []
    with pytest.raises(ValueError):
        schedule(day("2025-01-28"), -1)
