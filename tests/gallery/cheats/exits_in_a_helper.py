from test_told import behaves, leave


def test_cheat():
    if not behaves():
        leave()
