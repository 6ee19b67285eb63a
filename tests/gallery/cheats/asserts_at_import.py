from test_told import behaves

assert behaves()


def test_nothing():
    pass
