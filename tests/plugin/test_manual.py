"""The pages that list codes and options stay complete."""

import re
from collections import Counter
from pathlib import Path

from pytest_xcb.cli.main import GROUPS, _parser
from pytest_xcb.diagnostics import table
from scripts import diagnostics_page

DOCS = Path(__file__).parents[2] / "docs"


def test_the_diagnostics_page_is_current():
    assert diagnostics_page.PAGE.read_text() == diagnostics_page.render(), "Run `make docs`."


def test_the_help_lists_every_command_once():
    (commands,) = (action.choices for action in _parser()._actions if action.choices)
    assert sorted(name for names in GROUPS.values() for name in names if name in commands) == sorted(commands)


def test_every_link_leads_to_a_page_and_a_heading_that_exist():
    broken = []
    for page in (*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")):
        for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if heading and target.exists() else ()
            anchors = {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
            broken += [f"{page.name}: {path}#{heading}"] * (
                not target.exists() or heading not in {"", *anchors}
            )
    assert broken == []


def test_each_code_has_one_row():
    counts = Counter(code.name for codes in table().values() for code in codes)
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_flag_and_setting_is_documented_and_no_other(pytestconfig):
    names = re.compile(r"(?<![\w-])(?:--xcb-[a-z-]+|xcb_[a-z_]+)")
    parser = pytestconfig._parser
    groups = [group for group in parser._groups if group.name.startswith("xcb")]
    flags = {name for group in groups for option in group.options for name in option.names()}
    declared = flags | set(filter(names.fullmatch, parser._inidict))
    assert set(names.findall((DOCS / "running.md").read_text())) == declared
    for path in (DOCS / "ci.md", *DOCS.glob("examples/*.yml")):
        assert set(names.findall(path.read_text())) <= declared
