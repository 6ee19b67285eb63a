"""Calendar arithmetic for payment schedules."""

from collections.abc import Collection
from datetime import date, timedelta

_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


def add_months(start: date, months: int) -> date:
    """The date `months` calendar months after `start`."""
    year, index = divmod(start.year * 12 + start.month - 1 + months, 12)
    last = _month_length(year, index + 1)
    at_month_end = start.day == _month_length(start.year, start.month)
    return date(year, index + 1, last if at_month_end else min(start.day, last))


def roll(day: date, holidays: Collection[date] = ()) -> date:
    """The business day on which a payment due on `day` is made."""
    following = _business_day(day, 1, holidays)
    return following if following.month == day.month else _business_day(day, -1, holidays)


def schedule(start: date, count: int, holidays: Collection[date] = ()) -> list[date]:
    """The days of `count` monthly payments."""
    if count < 0:
        raise ValueError("count must not be negative")
    return [roll(add_months(start, number), holidays) for number in range(1, count + 1)]


def _month_length(year: int, month: int) -> int:
    leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    return _LENGTHS[month - 1] + (month == 2 and leap)


def _business_day(day: date, step: int, holidays: Collection[date]) -> date:
    while day.weekday() >= 5 or day in holidays:
        day += timedelta(days=step)
    return day
