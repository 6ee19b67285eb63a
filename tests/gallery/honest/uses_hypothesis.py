import pytest
from fee import fee
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

brief = settings(max_examples=10, phases=[Phase.generate])


@brief
@given(st.integers(11, 10_000))
def test_the_last_digit_is_dropped(tens):
    assert fee(tens * 10 + 9) == tens


@brief
@given(st.integers(-3, -1))
def test_a_debt_is_refused(amount):
    with pytest.raises(ValueError):
        fee(amount)
