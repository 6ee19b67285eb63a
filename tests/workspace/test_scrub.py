from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_xcb.workspace.scrub import MASK, Scrubber


def scrub(secrets, *reads):
    scrubber = Scrubber(secrets)
    return b"".join(map(scrubber.feed, reads)) + scrubber.finish()


def test_a_secret_is_masked_wherever_a_read_splits_it():
    text = b"token=made-up-token, again made-up-token"
    outputs = {scrub([b"made-up-token"], text[:cut], text[cut:]) for cut in range(len(text) + 1)}
    assert outputs == {b"token=[redacted], again [redacted]"}


def test_overlapping_secrets_leave_no_part_of_either():
    assert scrub([b"abcd", b"cdef", b"bc"], b"<abcdef>") == b"<[redacted]>"


def test_output_without_a_secret_is_unchanged():
    assert scrub([b"secret", b""], b"sec", b"re", b" secre") == b"secre secre"
    assert scrub([], b"plain") == b"plain"


FEW_LETTERS = st.text("xyz", max_size=5).map(str.encode)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(FEW_LETTERS.filter(bool), min_size=1, max_size=3), st.lists(FEW_LETTERS, max_size=8))
def test_the_result_does_not_depend_on_the_reads_and_holds_no_secret(secrets, reads):
    output = scrub(secrets, *reads)
    assert output == scrub(secrets, b"".join(reads))
    assert not any(secret in part for secret in secrets for part in output.split(MASK))
