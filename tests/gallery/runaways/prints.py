import os


def test_runaway():
    # With long lines, a fast machine fills the memory before it uses up the CPU time.
    while True:
        print("x" * 64)
        os.write(2, b"x" * 64)


def test_afterwards():
    pass
