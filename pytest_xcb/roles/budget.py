"""Rules of thumb for how long a role needs, and how much it can write in that time.

No vendor promises a speed. Third parties report 50 to 120 output tokens a second.
"""

from pytest_xcb.contracts.load import definitions
from pytest_xcb.contracts.model import LoadedContract
from pytest_xcb.source.text import parse_source
from pytest_xcb.verdict.facts import Role

BYTES_PER_TOKEN = 4
_SLOW_TOKENS_PER_SECOND = 50
_REVIEW_BYTES = 1000


def suggested_timeout_ms(contract: LoadedContract) -> int:
    """For one role: two minutes, and a minute more for each 100 lines under contract."""
    lines = 0
    for path, text in contract.sources.items():
        if not contract.functions:
            lines += text.count("\n")
        for name, node in definitions(parse_source(text, path)):
            lines += (node.end_lineno or 0) - node.lineno + 1 if name in contract.functions else 0
    return min(2 + lines // 100, 20) * 60_000


def target_answer_bytes(role: Role, timeout_ms: int, max_answer_bytes: int) -> int:
    """What a slow model writes in half the deadline, which leaves the other half for its thinking.

    A model cannot count bytes, so the target also stays well under the limit.
    """
    in_time = timeout_ms * _SLOW_TOKENS_PER_SECOND * BYTES_PER_TOKEN // 2000
    tests = min(in_time, max_answer_bytes * 3 // 4)
    return {"architect": tests // 2, "author": tests, "reviewer": min(tests, _REVIEW_BYTES)}[role]
