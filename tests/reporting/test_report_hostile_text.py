"""Names, messages and source are chosen by whoever wrote the tests, and stay text in every format."""

from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pytest_xcb.diagnostics import printable
from pytest_xcb.reporting.annotations import github_annotations
from pytest_xcb.reporting.document import build_report
from pytest_xcb.reporting.files import render_views
from pytest_xcb.reporting.junit import properties
from pytest_xcb.reporting.terminal import summary_lines
from tests.support.records import HOSTILE, run_saying

each_hostile_text = pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))


class Parsed(HTMLParser):
    """A document's elements with their attributes' names, and its text."""

    def __init__(self, html):
        super().__init__()
        self.shape, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.shape.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def view(text, name):
    run = run_saying(text)
    return dict(render_views(build_report(run), run))[name].decode()


@each_hostile_text
def test_the_page_has_the_same_elements_whatever_the_text(text):
    page = view(text, "report.html")
    listed = ("span", "mark")  # A text of several lines adds lines to listings.
    shape, harmless = (
        [e for e in Parsed(p).shape if e[0] not in listed or e[1] not in ([], ["class"])]
        for p in (page, view("x", "report.html"))
    )
    assert shape == harmless
    assert printable(text.split("\n")[0]) in Parsed(page).text
    assert page.replace("\n", "").isprintable()


@each_hostile_text
def test_markdown_renders_to_the_same_elements_whatever_the_text(text):
    render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render
    markdown = view(text, "report.md")
    parsed = Parsed(render(markdown))
    assert parsed.shape == Parsed(render(view("x", "report.md"))).shape
    assert f"test_m.py::wrong[{printable(text)}]" in parsed.text
    assert all(line.isprintable() and not line.lstrip().startswith("::") for line in markdown.split("\n"))


@each_hostile_text
def test_the_plot_and_junit_properties_are_valid_xml(text):
    assert printable(text.split("\n")[0]) in "".join(
        ElementTree.fromstring(view(text, "comparison.svg")).itertext()
    )
    for attempt in run_saying(text).attempts.values():
        assert all(value.isprintable() for _, value in properties(attempt))


@each_hostile_text
def test_no_terminal_line_holds_a_control_character_or_a_workflow_command(text):
    for line, _ in summary_lines(build_report(run_saying(text)), statistics=True):
        assert line.isprintable() and not line.lstrip().startswith("::") and "##[" not in line


@each_hostile_text
def test_an_annotation_is_one_command_with_three_properties(text):
    (line,) = github_annotations(build_report(run_saying(text)))
    _, command, message = line.split("::", 2)
    assert line.isprintable()
    assert [pair.partition("=")[0] for pair in command.split(",")] == ["warning file", "line", "title"]
    assert printable(text) in message.replace("%0A", "\n").replace("%25", "%")
