"""The page in a real browser."""

import os
import re

import pytest

from pytest_xcb.reporting.files import write_reports
from tests.support.browser import find_chromium, open_page
from tests.support.records import CODEX, HOSTILE, MISSES_ONE, Story, mutant, run_of, run_saying, scan

pytestmark = pytest.mark.skipif(not find_chromium() and "CI" not in os.environ, reason="needs Chromium")

OPEN_ALL = """
    document.querySelectorAll('details').forEach(fold => fold.open = true);
    document.querySelectorAll('.row').forEach(row => row.style.contentVisibility = 'visible');
"""
ROWS_SHOWN = "document.querySelectorAll('.row:not([hidden])').length"
COLOURS = """[...document.querySelectorAll('body *')].filter(e => e.firstChild?.nodeType == 3).map(e => {
    let ground = e;
    while (!getComputedStyle(ground).backgroundColor.startsWith('rgb(')) ground = ground.parentElement;
    return [getComputedStyle(e).color, getComputedStyle(ground).backgroundColor];
})"""


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with open_page(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture
def show(page, tmp_path):
    def visit(run, **how):
        write_reports(tmp_path, run)
        page.visit(tmp_path / "report.html", **how)
        assert page.seen("Runtime.exceptionThrown", "Log.entryAdded") == []
        assert len(page.seen("Network.requestWillBeSent")) == 1, "the page loads nothing but itself"

    return visit


def failed_run():
    return run_of(
        Story(arm=CODEX, catches=MISSES_ONE, wrong=("test_m.py::test_w",), idle=("test_m.py::test_i",))
    )


def luminance(colour):
    red, green, blue = (((int(part) / 255 + 0.055) / 1.055) ** 2.4 for part in re.findall(r"\d+", colour))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def test_the_page_reads_from_the_verdict_to_the_limits(page, show):
    show(failed_run())
    text = " ".join(page.evaluate(OPEN_ALL + "document.body.innerText").split())
    in_order = (
        "double: not qualified",
        "Qualified detections 0 / 3",
        "Partial observations 2",
        "a wrong test or a real bug",
        "Expected (right) 4 Actual (left) 6",
        "Test in test_m.py Caught a b c test_a 1 ● test_b 1 ●",
        "1 test caught nothing test_m.py::test_i",
        "- return n * 2 + return n * 3",
        "Caught by test_m.py::test_a Line 4 assert double(2) == 4",
        "Generated tests test_m.py 2 lines def test_a():",
        "lines 3/4 (75%), branches 1/2 (50%)",
        "if n < 0:never went to line 3 raise ValueError(n)never ran",
        "author accepted 0.25 s 100 input, 10 output",
        "What the evidence does not show",
    )
    for expected in in_order:
        assert expected in text
        text = text.partition(expected)[2]


def test_the_matrix_marks_the_right_cells_and_names_tests_that_add_nothing(page, show):
    show(
        run_of(Story(catches={"a": ["t::all"], "b": ["t::all", "t::one"], "c": ["t::last[1]", "t::last[2]"]}))
    )
    cells = (
        "[...document.querySelectorAll('.matrix tbody tr')].map(r => [...r.cells].map(c => c.textContent))"
    )
    assert page.evaluate(cells) == [
        ["all", "2", "●", "●", ""],
        ["one", "1", "", "●", ""],
        ["last 2 cases", "1", "", "", "●2"],
    ]
    assert page.evaluate("document.querySelector('.fold .names').textContent") == "t::onet::last[1]t::last[2]"


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("is_scan", [False, True])
def test_all_text_is_legible_in_both_schemes_and_fits_a_phone(page, show, scheme, is_scan):
    show(scan_with_findings() if is_scan else failed_run(), scheme=scheme, width=380)
    pairs = {tuple(pair) for pair in page.evaluate(OPEN_ALL + COLOURS)}
    assert len(pairs) > 8
    for pair in pairs:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
    assert (luminance(page.evaluate("getComputedStyle(document.body).backgroundColor")) < 0.1) == (
        scheme == "dark"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_hostile_text_adds_no_element_and_runs_nothing(page, show):
    show(run_saying(" ".join(HOSTILE)))
    assert page.evaluate("[document.scripts.length, document.images.length, window.hacked ?? null]") == [
        1,
        0,
        None,
    ]
    assert HOSTILE[0] in page.evaluate(OPEN_ALL + "document.body.innerText")


def test_two_thousand_mutants_can_be_filtered_searched_and_paged(page, show):
    outcomes = ["missed" if n % 50 == 0 else "caught" for n in range(2000)]
    mutants = [mutant(n, outcome, line=n + 1, test=f"t.py::t{n // 20}") for n, outcome in enumerate(outcomes)]
    show(run_of(others=scan(mutants)))
    assert page.evaluate("document.querySelectorAll('*').length") < 25 * 2000
    assert page.evaluate(ROWS_SHOWN) == 50
    assert page.evaluate("document.querySelector('.more').click();" + ROWS_SHOWN) == 150
    assert page.evaluate("document.querySelector('[value=survived]').click();" + ROWS_SHOWN) == 40
    page.evaluate("document.querySelector('input').focus()")
    page.call("Input.insertText", text="reproduce M1950")
    assert page.evaluate(
        "[...document.querySelectorAll('.row:not([hidden]) b')].map(b => b.textContent)"
    ) == ["m.py:1951"]
    assert page.evaluate("document.querySelector('.matrix tbody path').getAttribute('d')") == "M20 1h20"


def scan_with_findings():
    mutants = [
        mutant(1, line=40, function="pay", run_by=("t.py::test_pay",)),
        mutant(2, "caught", line=41, function="pay"),
        mutant(3, line=3, function="idle", reached=False, unrun_function="idle"),
    ]
    return run_of(others=scan(mutants, source="".join(f"line_{n}\n" for n in range(1, 81))))


def test_a_scan_opens_with_a_table_that_leads_to_each_finding_on_its_line(page, show):
    show(scan_with_findings())
    table = "[...document.querySelector('table').rows].map(row => [...row.cells].map(c => c.textContent))"
    assert page.evaluate(table) == [
        ["File and function", "Run but not checked", "Not run by any test", "Mutants caught"],
        ["m.py", "1", "1", "1 / 3"],
        ["pay", "1", "", "1 / 2"],
        ["idle", "", "1", "0 / 1"],
    ]
    page.evaluate("document.querySelector('table a').click()")
    target = "document.querySelector(':target')"
    assert page.evaluate(f"{target}.previousElementSibling.textContent") == "line_40"
    assert "run by t.py::test_pay" in page.evaluate(f"{target}.innerText")
    assert page.evaluate(f"{target}.getBoundingClientRect().bottom < innerHeight")
    assert "line_60" not in page.evaluate("document.body.innerText")
    assert "line_60" in page.evaluate(OPEN_ALL + "document.body.innerText")
