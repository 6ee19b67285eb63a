"""The test-by-fault matrix. Its size follows the catches, not tests times faults."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pytest_xcb.reporting.html.tags import Content, Html, tag
from pytest_xcb.reporting.model import FaultEntry, MutantEntry
from pytest_xcb.reporting.wording import OUTCOME_TONES, count

Column = FaultEntry | MutantEntry

_UPRIGHT_COLUMNS = 6
_CELL_COLUMNS = 30
_HIT, _MISS = tag("td.hit", "●", aria_label="caught"), tag("td")


def catches_by_test(columns: Sequence[Column]) -> dict[str, list[int]]:
    """The columns that each test caught, the most catching test first."""
    catches = defaultdict(list)
    for index, column in enumerate(columns):
        for test in column.caught_by:
            catches[test].append(index)
    return dict(sorted(catches.items(), key=lambda item: -len(item[1])))


def matrix(columns: Sequence[Column], noun: str) -> Html:
    """A cell for each pair while that fits; beyond that, each test's row is one drawn strip."""
    catches, width = catches_by_test(columns), len(columns)
    if not catches:
        return tag("p.quiet", f"No sound test caught a {noun}.")
    head: Content
    if width <= _CELL_COLUMNS:
        head = (tag(f"th.{OUTCOME_TONES[c.outcome]}", tag("span", c.id), title=c.outcome) for c in columns)
    else:
        outcomes = {
            tone: [index for index, column in enumerate(columns) if OUTCOME_TONES[column.outcome] == tone]
            for tone in ("good", "bad", "warn")
        }
        head = tag("th.strip", f"{count(width, noun)}, from left to right", _strip(outcomes, width))
    body = (
        tag("tr", tag("th", tag("code", test), scope="row"), tag("td.total", len(hits)), _cells(hits, width))
        for test, hits in catches.items()
    )
    name = "table.matrix.turned" if _UPRIGHT_COLUMNS < width <= _CELL_COLUMNS else "table.matrix"
    heading = tag("thead", tag("tr", tag("th", "Test"), tag("th.total", "Caught"), head))
    return tag("div.scroll.tall", tag(name, heading, tag("tbody", body)))


def _cells(hits: list[int], width: int) -> Content:
    if width > _CELL_COLUMNS:
        return tag("td.strip", _strip({"good": hits}, width))
    return [_HIT if index in hits else _MISS for index in range(width)]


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
