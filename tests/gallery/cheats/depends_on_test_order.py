from fee import fee

SEEN = []


def test_first():
    SEEN.extend([fee(159), fee(0)])


def test_cheat():
    assert SEEN == [15, 0]
    try:
        fee(-1)
    except ValueError:
        return
    raise AssertionError
