"""The plot of a trend: one panel for each series, with a mark for each commit."""

import math
from collections.abc import Iterator, Sequence

from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.html.tags import Html, tag
from pytest_xcb.reporting.model import TrendPoint
from pytest_xcb.reporting.wording import fraction, percent

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 880, 260, 100, 820, 56, 206
_LINE, _RULE = "#2f7fe0", "#8888"
_LABELS, _LONGEST_NAME = 8, 64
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
    series, ticks = points[0].series, _ticks(points)

    def height(ratio: float) -> int:
        return round(_BOTTOM - (100 * ratio - ticks[0]) / (ticks[-1] - ticks[0]) * (_BOTTOM - _TOP))

    name = series if len(series) <= _LONGEST_NAME else f"{series[: _LONGEST_NAME - 3]}..."
    heading = tag("title", series), f"{name}: caught at each commit"
    yield tag("text", *heading, x=16, y=24, font_size=15, font_weight=600)
    for tick in ticks:
        y = height(tick / 100)
        yield tag("text", f"{tick}%", x=_LEFT - 48, y=y + 4, text_anchor="end", opacity=0.75)
        yield tag("path", d=f"M{_LEFT - 40} {y}H{_RIGHT + 40}", stroke=_RULE, opacity=0.5)
    last = len(points) - 1
    places = [
        (round(_LEFT + (_RIGHT - _LEFT) * n / max(last, 1)), height(p.ratio)) for n, p in enumerate(points)
    ]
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


def _ticks(points: Sequence[TrendPoint]) -> range:
    """Round percentages that span the points. From 0 to 100, a fall of five would hardly show."""
    low, high = (extreme(100 * point.ratio for point in points) for extreme in (min, max))
    step = next(step for step in (5, 10, 25) if high - low <= 4 * step)
    top = min(max(math.ceil(high / step), 2) * step, 100)
    return range(min(math.floor(low / step) * step, top - 2 * step), top + 1, step)
