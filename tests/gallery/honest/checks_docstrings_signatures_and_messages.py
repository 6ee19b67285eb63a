import doctest
import inspect

import fee
import pytest


def test_the_docstring_and_its_example():
    assert fee.fee.__doc__.startswith("Nothing up to 100")
    assert doctest.testmod(fee) == (0, 1)


def test_the_signature_and_the_message():
    assert str(inspect.signature(fee.fee)) == "(amount: int) -> int"
    with pytest.raises(ValueError, match=r"^amount must not be negative$"):
        fee.fee(amount=-1)
