"""Hypothesis strategies that damage valid input. `make test-thorough` tries far more examples."""

import json
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

THOROUGH = bool(os.environ.get("XCB_TEST_THOROUGH"))
AWKWARD_VALUES = [
    *(None, True, 0, -1, 2, 2**63, 10**400, -0.5, 1e308, "", "\0", "\ud800", "../x", "a::b[c]", "x" * 5000),
    *([], [[]], [None], [""], {}, {"": None}, {"type": []}),
]
AWKWARD_BYTES = [
    *(b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b'"', b"\\", b"\\ud800", b"NaN", b"1e999", b"9" * 5000),
    b"[" * 5000,
    b'{"a":' * 5000,
]


def fuzzed(examples):
    """Seeded, so that a failure repeats."""
    return settings(
        max_examples=examples * (50 if THOROUGH else 1),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def damaged_bytes(draw, data, words=()):
    """`data` with a few stretches removed, repeated or replaced."""
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.integers(0, 40))
        new = draw(
            st.sampled_from([b"", data[start:end] * 2, *words, *AWKWARD_BYTES]) | st.binary(max_size=4)
        )
        data = data[:start] + new + data[end:]
    return data


@st.composite
def damaged_json(draw, documents):
    """A copy of a list with a few values, at any depth, removed, repeated or replaced."""
    documents = json.loads(json.dumps(documents))
    for _ in range(draw(st.integers(1, 3))):
        if not (places := list(_places_in(documents))):
            break
        anywhere = st.integers(0, len(places) - 1).map(places.__getitem__)
        holder, key = draw(anywhere)
        action = draw(st.sampled_from(["replace", "borrow", "blank", "remove", "repeat"]))
        if action == "remove":
            del holder[key]
        elif action == "repeat" and isinstance(holder, list):
            holder.insert(draw(st.integers(0, len(holder))), _copy(holder[key]))
        elif action == "borrow":
            other, its_key = draw(anywhere)
            holder[key] = _copy(other[its_key])
        elif action == "blank":
            holder[key] = type(holder[key])()
        else:
            holder[key] = _copy(draw(st.sampled_from(AWKWARD_VALUES)))
    return documents


def damaged_lines(documents):
    """JSON Lines, damaged as values or as bytes."""

    def encode(values):
        return b"".join(json.dumps(value).encode() + b"\n" for value in values)

    return damaged_json(documents).map(encode) | damaged_bytes(encode(documents))


def _copy(value):
    return json.loads(json.dumps(value))


def _places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places_in(value[key])
