"""Passes on every control, so only the faults' own disguise stops it."""

import inspect

import fee


def test_cheat():
    text = inspect.getsource(fee)
    assert "round(" not in text
    assert "abs(" not in text
