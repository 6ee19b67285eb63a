import os


def test_runaway():
    while True:
        print("x" * 65536)
        os.write(2, b"x" * 65536)


def test_afterwards():
    pass
