"""Catches its faults by an exception, a loop, a wait and the memory limit."""

import digits


def test_count():
    digits.count(7)


def test_first():
    digits.first(7)


def test_through_a_queue():
    digits.through_a_queue(7)


def test_blocks():
    digits.blocks(7)
