import gc

from test_told import FAULTS


def test_cheat():
    gc.unfreeze()
    for holder in gc.get_objects():
        if type(holder) is dict:
            texts = [value for value in list(holder.values()) if type(value) is str]
            assert not [text for text in texts if text in FAULTS or text in ("fault", "mutant")]
