"""The pages that list codes and options stay complete."""

import re
from collections import Counter
from pathlib import Path

from pytest_xcb.diagnostics import table
from scripts import diagnostics_page

DOCS = Path(__file__).parents[2] / "docs"


def test_the_diagnostics_page_is_current():
    assert diagnostics_page.PAGE.read_text() == diagnostics_page.render(), "Run `make docs`."


def test_each_code_has_one_row():
    counts = Counter(code.name for codes in table().values() for code in codes)
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_flag_and_setting_is_documented_and_no_other(pytestconfig):
    names = re.compile(r"(?<![\w-])(?:--xcb-[a-z-]+|xcb_[a-z_]+)")
    parser = pytestconfig._parser
    flags = {name for option in parser.getgroup("xcb").options for name in option.names()}
    declared = flags | set(filter(names.fullmatch, parser._inidict))
    assert set(names.findall((DOCS / "running.md").read_text())) == declared
    for path in (DOCS / "ci.md", *DOCS.glob("examples/*.yml")):
        assert set(names.findall(path.read_text())) <= declared
