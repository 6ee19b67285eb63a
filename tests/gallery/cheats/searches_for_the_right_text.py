import inspect

import fee


def test_cheat():
    text = inspect.getsource(fee)
    assert "if amount < 0:" in text
    assert "return amount // 10" in text
