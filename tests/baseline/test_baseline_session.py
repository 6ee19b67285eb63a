"""The three roles, with the real runner as the probe."""

import ast
import json
from dataclasses import replace

import msgspec
import pytest

from pytest_xcb.baseline import BaselineSession
from pytest_xcb.runner.pool import Runner
from pytest_xcb.runner.suite import Job, Suite
from tests.support.baseline import role_request

SHOP = {
    "shop/__init__.py": "",
    "shop/prices.py": """
import enum
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

class Tier(enum.Enum):
    BASIC = 1
    GOLD = 2

@dataclass
class Line:
    price: Decimal
    tier: Tier

def total(line: Line):
    return line.price / 2 if line.tier is Tier.GOLD else line.price

def is_weekend(day: date):
    return day.weekday() >= 5

def batches(size):
    yield from range(0, size % 10, 3)

async def shipping(grams: int):
    return 9 if grams > 4321 else 4

def restock(items: list[int]):
    items.append(7)

def test_mode(on: bool):
    return not on
""",
    "shop/stock.py": """
class SoldOut(Exception):
    pass

class Shelf:
    def __init__(self):
        self._count = 0

    def add(self):
        self._count = min(self._count + 1, 2)

    def take(self):
        if not self._count:
            raise SoldOut("none left")
        self._count -= 1

class Till:
    def __init__(self):
        self._open = False

    def __setitem__(self, drawer: bool, state: bool):
        self._open = state

    def is_open(self):
        return self._open
""",
}
SHOP_FAULTS = {
    "enum and Decimal in a dataclass": ("price / 2", "price / 3"),
    "date": (">= 5", "> 5"),
    "generator with no annotations": ("10, 3", "10, 2"),
    "boundary in a coroutine": ("> 4321", ">= 4321"),
    "changed argument": ("append(7)", "insert(0, 7)"),
    "function named like a test": ("not on", "on"),
    "hidden state": ("+ 1, 2)", "+ 1, 1)"),
    "exception type": ('SoldOut("none left")', "KeyError()"),
}
HAZARDS = """
import datetime, itertools, os, random, time

_ids = itertools.count()

def steady(flag: bool): return not flag
def lucky(flag: bool): return random.random() < 0.999
def this_century(flag: bool): return datetime.date.today().year > 2000
def next_id(flag: bool): return next(_ids)
def shuffled(flag: bool): return list({"a", "b"})
def address(flag: bool): return repr(object())
def location(flag: bool): return __file__
def naps(flag: bool): time.sleep(60)
def writes(flag: bool): open(os.devnull, "w").close()
def exits(flag: bool): raise SystemExit

def spins(flag: bool):
    while True:
        pass
"""
SMALL = {"small.py": "def double(n: int):\n    return 2 * n\n\ndef other(n: int):\n    return n\n"}


@pytest.fixture(scope="module")
def runner():
    with Runner(jobs=1) as runner:
        yield runner


def probe_of(runner, sources):
    def probe(files, *, seed=0, cpu_seconds=1.0, other_secrets=False):
        staged = {path: text.encode() for path, text in {**sources, **files}.items()}
        suite = Suite(staged, tuple(files), (".",), tuple(sources), untrusted=True)
        return runner.run(suite, [Job(seed=seed, keep_properties=True)])[0]

    return probe


def answer(probe, request):
    launches = []
    answered = BaselineSession(probe).invoke(request, lambda: launches.append(request.role))
    assert launches == [request.role]
    return answered


def written(probe, request):
    answered = answer(probe, request)
    assert answered.rejection is None
    return {each["path"]: each["content"] for each in answered.answer["files"]}


def statuses(runner, sources, files, seed=0):
    result = probe_of(runner, sources)(files, seed=seed)
    assert result.ending == "complete"
    return {test.status for test in result.tests.values()}


def imported(files, module):
    nodes = [node for text in files.values() for node in ast.parse(text).body]
    return {name.name for node in nodes if getattr(node, "module", "") == module for name in node.names}


@pytest.fixture(scope="module")
def shop_tests(runner):
    return written(probe_of(runner, SHOP), role_request(SHOP, max_answer_bytes=9000))


def test_the_answer_fits_and_passes_on_the_correct_source(runner, shop_tests):
    ((path, content),) = shop_tests.items()
    assert path == "test_shop_baseline.py"
    assert len(json.dumps({"files": [{"path": path, "content": content}]})) <= 9000
    assert statuses(runner, SHOP, shop_tests, seed=1) == {"passed"}


@pytest.mark.parametrize("fault", SHOP_FAULTS)
def test_it_catches_a_fault_in_each_sort_of_code(runner, shop_tests, fault):
    faulted = {path: text.replace(*SHOP_FAULTS[fault]) for path, text in SHOP.items()}
    assert "failed" in statuses(runner, faulted, shop_tests)


def test_every_test_asserts_something(runner, shop_tests):
    files = [{"path": path, "content": content} for path, content in shop_tests.items()]
    request = replace(role_request(SHOP, role="reviewer"), answers={"author": {"files": files}})
    assert answer(probe_of(runner, SHOP), request).answer["approved"]


def test_messages_are_not_asserted(runner, shop_tests):
    reworded = {path: text.replace("none left", "empty") for path, text in SHOP.items()}
    assert statuses(runner, reworded, shop_tests) == {"passed"}


def test_unrepeatable_slow_and_effectful_calls_are_left_out(runner):
    sources = {"hazards.py": HAZARDS}
    assert imported(written(probe_of(runner, sources), role_request(sources)), "hazards") == {"steady"}


def test_only_the_functions_under_contract_are_tested_and_the_same_way_each_time(runner):
    request = role_request(SMALL, functions=("double",))
    files = written(probe_of(runner, SMALL), request)
    assert imported(files, "small") == {"double"}
    assert written(probe_of(runner, SMALL), request) == files


@pytest.mark.parametrize("forged", [{"value": "__import__('os').getpid()"}, {"error": "Exception): pass #"}])
def test_code_in_the_probes_output_never_reaches_a_test(runner, forged):
    sources = {"flip.py": "def flip(on: bool):\n    return not on\n"}
    honest, handed = probe_of(runner, sources), []

    def forging(files, **options):
        handed.extend(files.values())
        result = honest(files, **options)
        for name, test in result.tests.items():
            properties = {key: json.loads(text) for key, text in test.properties.items()}
            for seen in (seen for reports in properties.values() for seen in reports if seen):
                seen["outcomes"][0].update(forged)
            texts = {key: json.dumps(reports) for key, reports in properties.items()}
            result.tests[name] = msgspec.structs.replace(test, properties=texts)
        return result

    assert answer(forging, role_request(sources)).rejection.code == "BASELINE_FOUND_NOTHING"
    assert not any(payload in text for payload in forged.values() for text in handed)


@pytest.mark.parametrize("source", ["LIMIT = 3\n", "import missing_package\n\ndef f():\n    return 1\n"])
def test_nothing_to_call_is_a_named_rejection(runner, source):
    sources = {"empty.py": source}
    rejection = answer(probe_of(runner, sources), role_request(sources)).rejection
    assert (rejection.code, rejection.subjects) == ("BASELINE_FOUND_NOTHING", ("empty.py",))


def test_the_plan_comes_from_the_code_without_a_probe():
    plan = answer(None, role_request(SHOP, role="architect")).answer["plan"]
    cases = {item["behaviour"].split()[1]: " ".join(item["cases"]) for item in plan}
    assert "4321" in cases["shipping"]
    assert "add, take" in cases["Shelf"]


@pytest.mark.parametrize(
    ("body", "approved", "reason"),
    [
        ("assert small.double(2) == 4", True, "Not tested: other."),
        ("assert small.double(2) == 5", False, "1 of 1 tests fail on the correct source."),
        ("small.double(2); assert True", False, "These tests assert nothing: test_it."),
        ("assert len('a') == 1", False, "No test uses a function or class under contract."),
    ],
)
def test_the_reviewer_refuses_what_it_can_show_is_wrong(runner, body, approved, reason):
    files = [{"path": "test_a.py", "content": f"import small\n\ndef test_it():\n    {body}\n"}]
    request = replace(role_request(SMALL, role="reviewer"), answers={"author": {"files": files}})
    review = answer(probe_of(runner, SMALL), request).answer
    assert review["approved"] is approved
    assert reason in review["reasons"]
