"""The pieces that several sections of the page use."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pytest_xcb.diagnostics import Diagnostic
from pytest_xcb.reporting import wording
from pytest_xcb.reporting.html.tags import Content, Html, tag
from pytest_xcb.reporting.wording import Tone
from pytest_xcb.verdict.results import Failure

_FILTERED_FROM = 12
_NAMES_SHOWN = 8
_DIFF_LINES = {"-": "span.removed", "+": "span.added", "@": "span.hunk"}


def pill(text: str, tone: Tone) -> Html:
    return tag(f"span.pill.{tone}", text)


def figure(name: str, value: Content, note: Content = None) -> Html:
    return tag("div.figure", tag("dt", name), tag("dd", tag("strong", value), note and tag("small", note)))


def bar(parts: Iterable[tuple[int, Tone]]) -> Html:
    return tag("span.bar", (tag(f"i.{tone}", style=f"flex:{size}") for size, tone in parts if size))


def fold(summary: Content, *body: Content, is_open: bool = False) -> Html:
    return tag("details.fold", tag("summary", summary), tag("div", body), open=is_open)


def row(status: tuple[str, Tone], name: str, note: Content, *body: Content, is_open: bool = False) -> Html:
    """A line of a list that opens to show more."""
    summary = tag("summary", pill(*status), tag("b", name), tag("span.note", note))
    return tag("details.row", summary, tag("div", body), open=is_open, data_status=status[0])


def rows(items: Sequence[Html], noun: str) -> Html:
    """A long list gets a filter, which the page's script reveals."""
    controls = None
    if len(items) >= _FILTERED_FROM:
        label = f"Filter {noun}s"
        controls = tag(
            "div.filter", tag("input", type="search", placeholder=label, aria_label=label), hidden=True
        )
    return tag("div.list", controls, tag("div.rows", items))


def table(head: Sequence[str], body: Iterable[Iterable[Content]]) -> Html:
    lines = (tag("tr", (tag("td", cell) for cell in cells)) for cells in body)
    return tag(
        "div.scroll", tag("table", tag("thead", tag("tr", (tag("th", h) for h in head))), tag("tbody", lines))
    )


def facts_list(pairs: Iterable[tuple[str, Content]]) -> Html:
    return tag("dl.facts", ((tag("dt", name), tag("dd", value)) for name, value in pairs))


def names(items: Sequence[str], shown: int | None = _NAMES_SHOWN) -> Html:
    rest = len(items) - len(items[:shown])
    listed = (tag("li", tag("code", item)) for item in items[:shown])
    return tag("ul.names", listed, tag("li", f"and {rest:,} more") if rest else None)


def prose(text: str) -> list[Content]:
    """Our own sentences, which quote commands in backticks."""
    return [tag("code", part) if index % 2 else part for index, part in enumerate(text.split("`"))]


def diagnostic(found: Diagnostic) -> Html:
    return tag(
        "div.notice.bad",
        tag("p", tag("b", found.code), " ", prose(found.message)),
        names(found.subjects) if found.subjects else None,
        tag("p.detail", found.detail) if found.detail else None,
        tag("p", tag("b", "Next"), " ", prose(found.next_action)),
    )


def failure(found: Failure) -> Html:
    pairs: list[tuple[str, Content]] = []
    if found.statement:
        pairs.append((f"Line {found.line}" if found.line else "Statement", tag("pre", found.statement)))
    if found.expected is not None or found.actual is not None:
        pairs += [
            ("Expected (right)", tag("pre", found.expected)),
            ("Actual (left)", tag("pre", found.actual)),
        ]
    elif found.message:
        pairs.append(("Message", tag("pre", found.message)))
    return facts_list(pairs)


def diff(patch: str) -> Html:
    lines = patch.removesuffix("\n").split("\n")
    hunks = wording.hunk_lines(patch)
    paths = (
        tag("span.hunk", line[4:].removeprefix("b/"))
        for line in lines[: -len(hunks)]
        if line.startswith("+++ ")
    )
    return tag("pre.diff", tag("code", paths, _diff_lines(hunks)))


def edit(patch: str) -> Html:
    """A diff without its context."""
    return tag("pre.diff", tag("code", _diff_lines(wording.changed_lines(patch))))


def _diff_lines(lines: Sequence[str]) -> Iterator[Html]:
    signs = "".join(line[:1] or " " for line in lines)
    # Where one line replaces one other, the part that differs is marked.
    partners: dict[int, str] = {}
    for swap in re.finditer(r"(?<![-+])-\+(?![-+])", signs):
        partners |= {swap.start(): lines[swap.start() + 1], swap.start() + 1: lines[swap.start()]}
    for index, line in enumerate(lines):
        yield tag(
            _DIFF_LINES.get(signs[index], "span"),
            _marked(line, partners[index]) if index in partners else line,
        )


def _marked(line: str, other: str) -> Content:
    start = 1 + _shared(line[1:], other[1:])
    end = len(line) - _shared(line[start:][::-1], other[start:][::-1])
    return line[:start], tag("mark", line[start:end]), line[end:]


def _shared(first: str, second: str) -> int:
    """The length of their common start."""
    limit = min(len(first), len(second))
    return next((index for index in range(limit) if first[index] != second[index]), limit)
