"""Builds HTML in which every string is text unless it came from `tag`.

No template engine: importing one and compiling its templates takes longer than all of a small run's reports.
"""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from pytest_xcb.diagnostics import printable


class Html(str):
    """Markup that is safe as it stands."""

    __slots__ = ()


Content: TypeAlias = "str | int | Iterable[Content] | None"


def tag(selector: str, /, *content: Content, **attributes: str | int | float | bool | None) -> Html:
    """`tag("td.num.bad", 3, data_x="y")` is `<td class="num bad" data-x="y">3</td>`."""
    element, _, classes = selector.partition(".")
    opening = f'{element} class="{classes.replace(".", " ")}"' if classes else element
    for key, value in attributes.items():
        if value is True:
            opening += f" {key}"
        elif value is not None and value is not False:
            opening += f' {key.replace("_", "-")}="{escape(printable(str(value)))}"'
    if element in ("input", "meta"):
        return Html(f"<{opening}>")
    return Html(f"<{opening}>{_render(content)}</{element}>")


def _render(content: Content) -> str:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        if not content.isprintable():
            content = "\n".join(printable(line.expandtabs(4)) for line in content.split("\n"))
        return escape(content, quote=False)
    if isinstance(content, int):
        return f"{content:,}"
    return "".join(map(_render, content)) if content else ""
