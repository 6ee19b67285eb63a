import pytest
from intervals import first_fit, merge, subtract


def test_touching_nested_and_empty_intervals_are_merged():
    assert merge([(5, 7), (0, 5), (1, 2), (9, 9)]) == [(0, 7)]


def test_the_argument_is_left_alone():
    given = [(3, 4), (0, 1)]
    assert merge(given) == [(0, 1), (3, 4)]
    assert given == [(3, 4), (0, 1)]


def test_holes_are_cut_out():
    assert subtract([(0, 10)], [(0, 2), (4, 4), (6, 7), (9, 12)]) == [(2, 6), (7, 9)]


def test_the_first_gap_that_is_long_enough_is_taken():
    assert first_fit([(1, 3), (5, 6)], 2) == (3, 5)
    assert first_fit([(1, 3)], 2, earliest=8) == (8, 10)


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError):
        subtract([], [(2, 1)])
    with pytest.raises(ValueError):
        first_fit([], 0)
