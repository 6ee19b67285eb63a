"""The plot of a trend: one panel for each series, with a mark for each commit."""

from collections.abc import Iterator, Sequence

from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.html.tags import Html, tag
from pytest_xcb.reporting.model import TrendPoint
from pytest_xcb.reporting.wording import fraction, percent

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 880, 260, 100, 820, 56, 206
_LINE, _RULE = "#2f7fe0", "#8888"
_LABELS = 8
_ALONE = """
svg { background: #fff; color: #1b1f27; }
@media (prefers-color-scheme: dark) { svg { background: #161a21; color: #e4e8ef; } }
"""


def trend_plot(trend: Sequence[TrendPoint], *, alone: bool = False) -> Html:
    """With `alone`, as a file of its own."""
    lines = list(split_by(trend, lambda point: point.series).values())
    return tag(
        "svg.plot",
        tag("style", _ALONE) if alone else None,
        (tag("g", _panel(line), transform=f"translate(0 {_HEIGHT * n})") for n, line in enumerate(lines)),
        xmlns="http://www.w3.org/2000/svg" if alone else None,
        viewBox=f"0 0 {_WIDTH} {_HEIGHT * len(lines)}",
        role="img",
        aria_label="The ratio caught at each commit",
        fill="currentColor",
        font_family="system-ui, sans-serif",
        font_size=12,
    )


def _panel(points: Sequence[TrendPoint]) -> Iterator[Html]:
    yield tag("text", f"{points[0].series}: caught at each commit", x=16, y=24, font_size=15, font_weight=600)
    for ratio in (0, 0.25, 0.5, 0.75, 1):
        yield tag("text", percent(ratio), x=_LEFT - 48, y=_y(ratio) + 4, text_anchor="end", opacity=0.75)
        yield tag("path", d=f"M{_LEFT - 40} {_y(ratio)}H{_RIGHT + 40}", stroke=_RULE, opacity=0.5)
    last = len(points) - 1
    places = [(round(_LEFT + (_RIGHT - _LEFT) * n / max(last, 1)), _y(p.ratio)) for n, p in enumerate(points)]
    path = "M" + "L".join(f"{x} {y}" for x, y in places)
    yield tag("path", d=path, fill="none", stroke=_LINE, stroke_width=2)
    for number, (point, (x, y)) in enumerate(zip(points, places, strict=True)):
        title = tag("title", f"{point.commit[:10]}: {fraction(point.count, point.total)}")
        yield tag("circle", title, cx=x, cy=y, r=4, fill=_LINE)
        if (last - number) % (last // _LABELS + 1) == 0:
            yield tag("text", percent(point.ratio), x=x, y=y - 10, text_anchor="middle")
            yield tag("text", point.commit[:7], x=x, y=_BOTTOM + 20, text_anchor="middle")
            yield tag(
                "text", point.committed_at[:10], x=x, y=_BOTTOM + 36, text_anchor="middle", opacity=0.75
            )


def _y(ratio: float) -> int:
    return round(_BOTTOM - ratio * (_BOTTOM - _TOP))
