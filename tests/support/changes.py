"""A small project with one good test and one idle one, and pieces from which to make changes to it."""

SOURCE = """\
def half(number):
    return number // 2


def shout(text):
    return text.upper()
"""
HEADER = "import os\n\nimport pytest\n\nfrom words import *\n"
HALF = "\ndef test_half():\n    assert half(13) == 6\n"
WEAK_HALF = "\ndef test_half():\n    assert half(13) is not None\n"
SHOUT = "\ndef test_shout():\n    assert shout('a') == 'A'\n"
IDLE = "\ndef test_idle():\n    assert half\n"
BASE = {"pytest.ini": "", "words.py": SOURCE, "test_words.py": HEADER + HALF + IDLE}
