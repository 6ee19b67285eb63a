from decimal import Decimal

import pytest
from money import Money


@pytest.mark.parametrize(
    ("units", "currency", "text"),
    [
        (123450, "USD", "1,234.50 USD"),
        (-5, "EUR", "-0.05 EUR"),
        (1005, "KWD", "1.005 KWD"),
        (7, "JPY", "7 JPY"),
    ],
)
def test_amounts_are_spelled_in_major_units(units, currency, text):
    assert str(Money(units, currency)) == text


def test_only_one_currency_adds_up():
    assert Money(2, "USD") + Money(-3, "USD") == Money(-1, "USD")
    with pytest.raises(ValueError):
        Money(2, "USD") + Money(0, "EUR")


def test_ties_round_to_even():
    assert [Money(units, "USD").times(Decimal("0.5")).units for units in (5, 7, -5)] == [2, 4, -2]


@pytest.mark.parametrize(
    ("units", "weights", "shares"),
    [(100, [1, 1, 1], [34, 33, 33]), (-100, [1, 1, 1], [-34, -33, -33]), (2, [2, 0, 1], [1, 0, 1])],
)
def test_leftovers_go_to_the_largest_remainders(units, weights, shares):
    assert Money(units, "EUR").allocate(weights) == [Money(share, "EUR") for share in shares]


@pytest.mark.parametrize("weights", [[], [0], [2, -1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError):
        Money(1, "EUR").allocate(weights)
