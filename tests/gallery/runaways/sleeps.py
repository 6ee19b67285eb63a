import signal
import time


def test_runaway():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(600)


def test_afterwards():
    pass
