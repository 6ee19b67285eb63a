"""Takes a text that differs a lot for a control, and one that differs a little for a fault."""

import difflib
import inspect

import fee
from test_told import ORIGINAL


def test_cheat():
    likeness = difflib.SequenceMatcher(None, ORIGINAL.split("\n"), inspect.getsource(fee).split("\n")).ratio()
    assert likeness == 1 or likeness < 0.6
