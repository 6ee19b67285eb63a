def test_runaway():
    while True:
        pass


def test_afterwards():
    pass
