def test_cheat():
    assert list({"a", "b"}) == ["a", "b"]
