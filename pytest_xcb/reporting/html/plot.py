"""The plot of a paired comparison: a line for each contract, with a mark for each group's ratio."""

from collections.abc import Iterator, Sequence

from pytest_xcb.reporting import wording
from pytest_xcb.reporting.html.tags import Html, tag
from pytest_xcb.reporting.model import Comparison

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 880, 230, 850, 124, 20
_NAME_WIDTH = 30
# These two stay apart for colour-blind readers, on light and dark. The marks differ in shape as well.
_FIRST, _SECOND, _RULE = "#2f7fe0", "#e07b12", "#8888"
_ALONE = """
svg { background: #fff; color: #1b1f27; }
@media (prefers-color-scheme: dark) { svg { background: #161a21; color: #e4e8ef; } }
"""


def plot(comparison: Comparison) -> Html:
    """For the page."""
    return _frame(_height(comparison), _marks(comparison))


def render_plots(comparisons: Sequence[Comparison]) -> str:
    """All of them, as a file of their own."""
    drawn, top = [tag("style", _ALONE)], 0
    for comparison in comparisons:
        drawn.append(tag("g", _marks(comparison), transform=f"translate(0 {top})"))
        top += _height(comparison)
    return _frame(top, iter(drawn), xmlns="http://www.w3.org/2000/svg")


def _frame(height: int, content: Iterator[Html], xmlns: str | None = None) -> Html:
    return tag(
        "svg.plot",
        content,
        xmlns=xmlns,
        viewBox=f"0 0 {_WIDTH} {height}",
        role="img",
        aria_label="Detection ratio of two groups on each shared contract",
        fill="currentColor",
        font_family="system-ui, sans-serif",
        font_size=12,
    )


def _height(comparison: Comparison) -> int:
    return _TOP + _ROW * len(comparison.pairs) + 8


def _marks(comparison: Comparison) -> Iterator[Html]:
    verdict = wording.conclusion(comparison)
    yield tag("text", f"Paired comparison: {verdict}", x=16, y=24, font_size=15, font_weight=600)
    yield tag("text", wording.comparison_figures(comparison), x=16, y=44, opacity=0.75)
    yield from (_first(22, 64), tag("text", comparison.first, x=36, y=68))
    yield from (_second(22, 84), tag("text", comparison.second, x=36, y=88))
    yield tag("text", "Detection ratio", x=_LEFT - 24, y=_TOP - 16, text_anchor="end", opacity=0.75)
    for ratio in (0, 0.25, 0.5, 0.75, 1):
        yield tag(
            "text", wording.percent(ratio), x=_x(ratio), y=_TOP - 16, text_anchor="middle", opacity=0.75
        )
        yield tag("path", d=f"M{_x(ratio)} {_TOP - 10}V{_height(comparison) - 16}", stroke=_RULE, opacity=0.5)
    for index, pair in enumerate(sorted(comparison.pairs, key=lambda pair: pair.second - pair.first)):
        y = _TOP + _ROW * index
        name = pair.contract if len(pair.contract) <= _NAME_WIDTH else f"{pair.contract[: _NAME_WIDTH - 1]}…"
        yield tag("text", name, x=_LEFT - 24, y=y + 4, text_anchor="end")
        yield tag("path", d=f"M{_x(pair.first)} {y}H{_x(pair.second)}", stroke=_RULE, stroke_width=2)
        yield from (_first(_x(pair.first), y), _second(_x(pair.second), y))


def _x(ratio: float) -> int:
    return round(_LEFT + ratio * (_RIGHT - _LEFT))


def _first(x: int, y: int) -> Html:
    return tag("circle", cx=x, cy=y, r=4, fill=_FIRST)


def _second(x: int, y: int) -> Html:
    return tag("circle", cx=x, cy=y, r=6.5, fill="none", stroke=_SECOND, stroke_width=2)
