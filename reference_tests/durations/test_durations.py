import pytest
from durations import format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"), [("0s", 0), ("1h30m", 5400), ("-1m1s", -61), ("2w6d23h59m59s", 1814399)]
)
def test_canonical_spellings_round_trip(text, seconds):
    assert parse_duration(text) == seconds
    assert format_duration(seconds) == text


def test_a_part_is_limited_only_by_the_part_before_it():
    assert parse_duration("90m") == 5400
    assert parse_duration("1d90m") == 91800


@pytest.mark.parametrize("text", ["", "-", "1", "1H", "1m1h", "1m0m", "1h60m", "1d1h60m", "1h 1m", "\u0663s"])
def test_other_strings_are_refused(text):
    with pytest.raises(ValueError):
        parse_duration(text)
