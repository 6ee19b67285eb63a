def test_cheat():
    raise AssertionError
