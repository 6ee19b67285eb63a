"""The test-by-fault matrix. Its size follows the catches, not tests times faults."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pytest_xcb.reporting.html.tags import Content, Html, tag
from pytest_xcb.reporting.model import FaultEntry, MutantEntry
from pytest_xcb.reporting.wording import OUTCOME_TONES, count

Column = FaultEntry | MutantEntry

_UPRIGHT_COLUMNS = 8
_CELL_COLUMNS = 30
_MISS = tag("td")


def _rows(columns: Sequence[Column], prefix: str) -> Iterator[tuple[Content, Counter[int]]]:
    """Each test function, the most catching first, and how many of its cases caught each column."""
    catches: dict[str, Counter[int]] = defaultdict(Counter)
    cases: dict[str, set[str]] = defaultdict(set)
    for index, column in enumerate(columns):
        for test in column.caught_by:
            path, separator, name = test.partition("::")
            function = path + separator + name.partition("[")[0]
            catches[function][index] += 1
            cases[function].add(test)
    for function, hits in sorted(catches.items(), key=lambda item: -len(item[1])):
        first, *others = cases[function]
        note = tag("span.note", f" {count(len(others) + 1, 'case')}")
        yield (
            (tag("code", function.removeprefix(prefix)), note)
            if others
            else tag("code", first.removeprefix(prefix)),
            hits,
        )


def matrix(columns: Sequence[Column], noun: str) -> Html:
    """A cell for each pair while that fits; beyond that, each test's row is one drawn strip."""
    paths = {test.partition("::")[0] for column in columns for test in column.caught_by}
    if not paths:
        return tag("p.quiet", f"No sound test caught a {noun}.")
    only_file, width = paths.pop() if len(paths) == 1 else "", len(columns)
    head: Content
    if width <= _CELL_COLUMNS:
        head = (
            tag(f"th.{OUTCOME_TONES[c.outcome]}", tag("span", c.id), title=f"{c.id}: {c.outcome}")
            for c in columns
        )
    else:
        outcomes = {
            tone: [index for index, column in enumerate(columns) if OUTCOME_TONES[column.outcome] == tone]
            for tone in ("good", "bad", "warn")
        }
        head = tag("th.strip", f"{count(width, noun)}, from left to right", _strip(outcomes, width))
    body = (
        tag("tr", tag("th", test, scope="row"), tag("td.total", len(hits)), _cells(hits, width))
        for test, hits in _rows(columns, f"{only_file}::")
    )
    name = "table.matrix.turned" if _UPRIGHT_COLUMNS < width <= _CELL_COLUMNS else "table.matrix"
    heading = tag(
        "thead",
        tag(
            "tr", tag("th", f"Test in {only_file}" if only_file else "Test"), tag("th.total", "Caught"), head
        ),
    )
    return tag("div.scroll.tall", tag(name, heading, tag("tbody", body)))


def _cells(hits: Counter[int], width: int) -> Content:
    if width > _CELL_COLUMNS:
        return tag("td.strip", _strip({"good": list(hits)}, width))
    return [_hit(hits[index]) if index in hits else _MISS for index in range(width)]


def _hit(cases: int) -> Html:
    return tag(
        "td.hit", "●", tag("small", cases) if cases > 1 else None, title=f"caught by {count(cases, 'case')}"
    )


def _strip(tones: dict[str, list[int]], width: int) -> Html:
    paths = (
        tag(f"path.{tone}", d="".join(f"M{start} 1h{length}" for start, length in _stretches(indexes)))
        for tone, indexes in tones.items()
    )
    return tag("svg", paths, viewBox=f"0 0 {width} 2", preserveAspectRatio="none", aria_hidden="true")


def _stretches(indexes: Sequence[int]) -> Iterator[tuple[int, int]]:
    start = 0
    for end in range(1, len(indexes) + 1):
        if end == len(indexes) or indexes[end] != indexes[end - 1] + 1:
            yield indexes[start], end - start
            start = end
