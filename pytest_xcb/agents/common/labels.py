"""What of a provider's own words may be shown: short plain names, and an account's label."""

import re

WITHHELD = "(withheld)"

_NAME = re.compile(r"\w[\w .:+\[\]-]{0,63}", re.A)
_ADDRESS_OR_KEY = re.compile(r":\d{2,5}$|(\d{1,3}\.){3}\d|\bsk-|\bgh[pousr]_|[A-Za-z0-9]{32}")
_EMAIL = re.compile(r"(\w)[^@]*@([\w.-]{1,64})", re.A)


def safe_name(name: str) -> str:
    """The name, unless it is long, or looks like a path, an address or a key."""
    return name if _NAME.fullmatch(name) and not _ADDRESS_OR_KEY.search(name) else WITHHELD


def account_label(email: str | None, plan: str | None) -> str | None:
    """Enough to tell two logins apart, such as `d***@example.com, plus`."""
    match = _EMAIL.fullmatch(email or "")
    parts = (match and f"{match[1]}***@{match[2]}", plan and safe_name(plan))
    return ", ".join(part for part in parts if part) or None
