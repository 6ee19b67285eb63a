import pytest
from encode16 import encode16


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0, "0000"), (1, "0001"), (255, "00ff"), (256, "0100"), (0x1234, "1234"), (65535, "ffff")],
)
def test_the_high_byte_comes_first(value, expected):
    assert encode16(value) == bytes.fromhex(expected)


@pytest.mark.parametrize("value", [-1, 65536, 65537])
def test_an_integer_out_of_range_is_refused(value):
    with pytest.raises(ValueError):
        encode16(value)


@pytest.mark.parametrize("value", [1.5, 1.0, "1", None, True])
def test_anything_but_an_integer_is_refused(value):
    with pytest.raises(TypeError):
        encode16(value)
