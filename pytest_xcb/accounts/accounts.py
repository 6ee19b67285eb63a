"""Accounts: names for logins that the user made with a vendor's own CLI."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection, Row

from pytest_xcb.accounts import runs
from pytest_xcb.diagnostics import accounts as codes
from pytest_xcb.vendors import VENDORS

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_RESERVED = re.compile(rf"(({'|'.join(VENDORS)})-)?default|endpoint-.*")


@dataclass(frozen=True)
class Account:
    """A login and the name that it goes by. With neither a folder nor a token, it stands for an endpoint."""

    id: str
    provider: str
    spelled_home: str | None
    """The vendor's configuration folder: absolute, and otherwise as the user wrote it.

    On macOS Claude Code names its keychain item after this text, so even a trailing slash matters.
    """
    login: str
    """A digest that identifies the login, however its folder is named."""
    leases: int = 1
    """How many runs may hold it at once."""
    is_default: bool = False
    """It is built in, and cannot be removed."""
    token: str | None = field(default=None, repr=False)
    """From the environment. It is never stored."""

    @property
    def home(self) -> Path | None:
        return None if self.spelled_home is None else Path(self.spelled_home)

    @property
    def is_endpoint(self) -> bool:
        return self.spelled_home is None and self.token is None


def default_account(database: Connection, provider: str) -> Account:
    """The login that the vendor's CLI would use in this environment."""
    home = _absolute(os.environ.get(VENDORS[provider].home_variable) or Path.home() / f".{provider}")
    login = _login(provider, os.path.realpath(home))
    named = database.execute("SELECT leases FROM accounts WHERE login = ?", (login,)).fetchone()
    return Account(f"{provider}-default", provider, home, login, named[0] if named else 1, is_default=True)


def _token_accounts() -> Iterator[Account]:
    """One for each vendor whose token is in the environment. A new token is a new login, with no stop."""
    for vendor in VENDORS.values():
        if vendor.token_variable and (token := os.environ.get(vendor.token_variable, "").strip()):
            login = _login(vendor.name, f"token {token}")
            yield Account(f"{vendor.name}-token", vendor.name, None, login, is_default=True, token=token)


def endpoint_account(named: Account, endpoint: str) -> Account:
    """What runs against another server are recorded under. It shares no lease or stop with any login."""
    login = _login(named.provider, f"{named.id} {endpoint.rstrip('/')}")
    name = f"endpoint-{login[:8]}"
    return Account(
        name if named.is_default else f"{named.id}@{name}", named.provider, None, login, named.leases
    )


def all_accounts(database: Connection) -> list[Account]:
    added = [_account(row) for row in database.execute("SELECT * FROM accounts ORDER BY id")]
    tokens = [token for token in _token_accounts() if all(token.id != account.id for account in added)]
    return [*(default_account(database, provider) for provider in VENDORS), *tokens, *added]


def find_account(database: Connection, name: str) -> Account:
    for account in all_accounts(database):
        if account.id == name:
            return account
    for vendor in VENDORS.values():
        if vendor.token_variable and name == f"{vendor.name}-token":
            raise codes.ACCOUNT_UNKNOWN.error(
                name, detail=f"{vendor.token_variable} is not set, or is empty."
            )
    raise codes.ACCOUNT_UNKNOWN.error(*([name] if _NAME.fullmatch(name) else []))


def add_account(database: Connection, name: str, provider: str, home: Path | str, leases: int = 1) -> Account:
    if not _NAME.fullmatch(name):
        raise codes.ACCOUNT_INVALID.error(
            detail="An id is 1 to 64 letters, digits, dots, dashes or underscores."
        )
    if _RESERVED.fullmatch(name):
        raise codes.ACCOUNT_INVALID.error(name, detail="This id is reserved.")
    if not os.path.isdir(home):
        raise codes.ACCOUNT_INVALID.error(name, detail="--home must be the folder of a login that exists.")
    login = _login(provider, os.path.realpath(home))
    if taken := database.execute(
        "SELECT id FROM accounts WHERE id = ? OR login = ?", (name, login)
    ).fetchone():
        raise codes.ACCOUNT_INVALID.error(
            taken["id"], detail="This account has that id or that home already."
        )
    database.execute(
        "INSERT INTO accounts VALUES (?, ?, ?, ?, ?, ?)",
        (name, provider, os.fsencode(_absolute(home)), login, leases, time.time()),
    )
    return find_account(database, name)


def remove_account(database: Connection, name: str) -> None:
    """Forget the name. The login's files, its history and its stops stay."""
    account = find_account(database, name)
    if account.is_default:
        raise codes.ACCOUNT_INVALID.error(name, detail="A default account is always there.")
    if holding := runs.holders(database, account.login):
        detail = f"{holding[0].id} holds its lease. Let it end, or see `xcb recover`."
        raise codes.ACCOUNT_INVALID.error(name, detail=detail)
    database.execute("DELETE FROM accounts WHERE id = ?", (name,))


def _account(row: Row) -> Account:
    return Account(row["id"], row["provider"], os.fsdecode(row["home"]), row["login"], row["leases"])


def _absolute(folder: Path | str) -> str:
    return os.fspath(folder) if os.path.isabs(folder) else os.path.join(os.getcwd(), folder)


def _login(provider: str, place: str) -> str:
    return hashlib.sha256(os.fsencode(f"{provider}\0{place}")).hexdigest()[:32]
