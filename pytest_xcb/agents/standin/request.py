"""What a CLI sent to the stand-in."""

import json
import re
from dataclasses import dataclass
from typing import Any

from pytest_xcb.vendors import VENDORS


@dataclass
class HttpRequest:
    """One HTTP request that the stand-in received."""

    method: str
    path: str
    headers: dict[str, str]
    """By their names in lower case."""
    raw: bytes

    @property
    def provider(self) -> str | None:
        """Whose inference request this is, or None for any other request."""
        api = self.path.partition("?")[0].rpartition("/")[2] if self.method == "POST" else None
        return next((vendor.name for vendor in VENDORS.values() if vendor.model_api == api), None)

    @property
    def body(self) -> Any:
        return json.loads(self.raw)

    @property
    def text(self) -> str:
        """The path, the headers and every string of the body, unescaped, to search in."""
        body = self.body if self.provider else self.raw.decode(errors="replace")
        return "\n".join(_strings([self.path, self.headers, body]))

    @property
    def role(self) -> str | None:
        found = re.search(r"You are the (architect|author|reviewer|fault_author)", self.text, re.I)
        return found[1].lower() if found else None

    @property
    def tools(self) -> list[str]:
        """The names of the tools offered, wherever the API puts them."""
        body = self.body
        extra = [item for item in body.get("input", []) if item.get("type") == "additional_tools"]
        offered = [tool for holder in (body, *extra) for tool in holder.get("tools") or []]
        flat = [inner for tool in offered for inner in tool.get("tools", [tool])]
        return [tool.get("name") or tool["type"] for tool in flat]

    @property
    def tool_results(self) -> list[str]:
        """The text of each tool result in the conversation so far."""
        body = self.body
        outputs = [item["output"] for item in body.get("input", []) if "output" in item]
        contents = [m["content"] for m in body.get("messages", []) if isinstance(m["content"], list)]
        outputs += [b.get("content", "") for blocks in contents for b in blocks if b["type"] == "tool_result"]
        return [o if isinstance(o, str) else "".join(part.get("text", "") for part in o) for o in outputs]


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []
