def test_runaway():
    hoard = []
    for _ in range(64):
        hoard.append(bytes(64 * 1024 * 1024))


def test_afterwards():
    pass
