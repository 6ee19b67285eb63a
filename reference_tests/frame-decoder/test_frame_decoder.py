import pytest
from frame_decoder import FrameDecoder, FrameError


def test_one_chunk_may_hold_several_frames():
    decoder = FrameDecoder()
    assert decoder.feed(b"\x01a\x00\x02bc\x03d") == [b"a", b"", b"bc"]
    assert decoder.pending == 2


def test_a_frame_is_complete_only_with_its_last_byte():
    decoder = FrameDecoder(max_size=300)
    assert decoder.feed(b"\xac") == []
    assert decoder.feed(b"\x02" + b"x" * 299) == []
    assert decoder.feed(b"y") == [b"x" * 299 + b"y"]


@pytest.mark.parametrize("header", [b"\x80\x80\x80", b"\x81\x00", b"\x81\x80\x00", b"\x81\x08"])
def test_a_bad_header_breaks_the_decoder(header):
    decoder = FrameDecoder()
    with pytest.raises(FrameError):
        decoder.feed(header)
    assert decoder.pending == 0
    with pytest.raises(FrameError):
        decoder.feed(b"")
