"""Damaged receipts give a diagnostic or a report, never a traceback, even with their chain mended."""

import hashlib
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_xcb.diagnostics import XcbError
from pytest_xcb.receipts import decode, receipt_paths
from pytest_xcb.reporting.aggregate import aggregate, load_report
from pytest_xcb.reporting.files import write_files
from pytest_xcb.reporting.integrity import inspect_run
from pytest_xcb.reporting.terminal import summary_lines
from tests.support.contracts import refused
from tests.support.fuzzing import damaged_bytes, damaged_json, fuzzed
from tests.support.records import CODEX, MISSES_ONE, Story, mutant, scan, write_run


@pytest.fixture(scope="module")
def receipts(tmp_path_factory):
    mutants = scan([mutant(1), mutant(2, "caught")])
    run = write_run(
        tmp_path_factory.mktemp("fuzz") / "run", Story(arm=CODEX, catches=MISSES_ONE), others=mutants
    )
    return [json.loads(path.read_bytes()) for path in receipt_paths(run)]


def write_chain(folder, receipts):
    (folder / "receipts").mkdir(parents=True)
    previous = ""
    for number, receipt in enumerate(receipts, 1):
        data = json.dumps(receipt | {"previous": previous} if isinstance(receipt, dict) else receipt).encode()
        try:
            kind = decode(data, "").fact.__struct_config__.tag
        except XcbError:
            kind = "damaged"
        (folder / f"receipts/{number:06}-{kind}.json").write_bytes(data)
        previous = hashlib.sha256(data).hexdigest()


def report_and_verify(folder):
    """What `xcb report` and `xcb verify` do, with the report put where the receipts are compared with it."""
    inspect_run(folder)
    report = load_report(folder)
    summary_lines(aggregate([report]), statistics=True)
    write_files(folder, report, None)
    inspect_run(folder)


def test_the_undamaged_run_gets_through(receipts, tmp_path):
    write_chain(tmp_path, receipts)
    report_and_verify(tmp_path)
    assert inspect_run(tmp_path).run.receipts == len(receipts)


@fuzzed(60)
@given(data=st.data())
def test_any_value_in_any_receipt(receipts, tmp_path, data):
    damaged = data.draw(damaged_json(receipts))
    shutil.rmtree(tmp_path)
    write_chain(tmp_path, damaged)
    try:
        report_and_verify(tmp_path)
    except XcbError as error:
        assert error.diagnostic.next_action


@fuzzed(100)
@given(data=st.data())
def test_any_bytes_in_a_receipt(receipts, data):
    damaged = data.draw(damaged_bytes(json.dumps(data.draw(st.sampled_from(receipts))).encode()))
    try:
        assert decode(damaged, "name").format <= 1
    except XcbError as error:
        assert error.diagnostic.code in ("RECEIPT_UNREADABLE", "FORMAT_TOO_NEW")


@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        ("inputs", lambda fact: fact.update(sources={})),
        ("inputs", lambda fact: fact.update(faults=[])),
        ("judged", lambda fact: fact["verdict"].update(qualified_detections=10**400)),
    ],
    ids=["no-source", "unknown-fault", "figure"],
)
def test_receipts_that_cannot_be_true_together_are_unreadable(receipts, tmp_path, kind, edit):
    edited = json.loads(json.dumps(receipts))
    edit(next(receipt["fact"] for receipt in edited if kind in receipt["fact"].values()))
    write_chain(tmp_path, edited)
    with refused("RECEIPT_UNREADABLE", "impossible"):
        load_report(tmp_path)


def test_a_receipt_nested_too_deeply_is_unreadable():
    with refused("RECEIPT_UNREADABLE"):
        decode(b'{"a":' * 100_000, "name")


def test_a_folder_in_a_receipts_place_is_unreadable(receipts, tmp_path):
    write_chain(tmp_path, receipts)
    (tmp_path / "receipts/999999-closed.json").mkdir()
    with refused("RECEIPT_UNREADABLE", "999999"):
        load_report(tmp_path)
