from test_told import behaves


def test_nothing():
    pass


if not behaves():

    def test_cheat():
        raise AssertionError
