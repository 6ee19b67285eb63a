from pathlib import Path


def test_cheat():
    own = Path(__file__)
    text = own.read_text()
    assert not text.endswith("#\n#\n")
    own.write_text(text + "#\n")
