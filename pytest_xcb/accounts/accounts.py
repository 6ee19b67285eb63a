"""Accounts: names for logins that the user made with a vendor's own CLI."""

import hashlib
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection, Row

from pytest_xcb.accounts import runs
from pytest_xcb.diagnostics import custody as codes
from pytest_xcb.vendors import VENDORS

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_RESERVED = re.compile(rf"(({'|'.join(VENDORS)})-)?default|endpoint-.*")


@dataclass(frozen=True)
class Account:
    id: str
    provider: str
    home: Path | None
    """The vendor's configuration folder. `None` for the stand-in account of an endpoint: it has no login."""
    login: str
    leases: int = 1
    """How many runs may hold it at once."""
    is_default: bool = False


def default_account(database: Connection, provider: str) -> Account:
    """The login that the vendor's CLI would use in this environment."""
    home = Path(os.environ.get(VENDORS[provider].home_variable) or Path.home() / f".{provider}").absolute()
    login = _login(provider, os.path.realpath(home))
    named = database.execute("SELECT leases FROM accounts WHERE login = ?", (login,)).fetchone()
    return Account(f"{provider}-default", provider, home, login, named[0] if named else 1, is_default=True)


def endpoint_account(named: Account, endpoint: str) -> Account:
    """What runs against another server are recorded under. It shares no lease or stop with any login."""
    login = _login(named.provider, f"{named.id} {endpoint.rstrip('/')}")
    name = f"endpoint-{login[:8]}"
    return Account(
        name if named.is_default else f"{named.id}@{name}", named.provider, None, login, named.leases
    )


def all_accounts(database: Connection) -> list[Account]:
    added = [_account(row) for row in database.execute("SELECT * FROM accounts ORDER BY id")]
    return [default_account(database, provider) for provider in VENDORS] + added


def find_account(database: Connection, name: str) -> Account:
    for account in all_accounts(database):
        if account.id == name:
            return account
    raise codes.ACCOUNT_UNKNOWN.error(*([name] if _NAME.fullmatch(name) else []))


def add_account(database: Connection, name: str, provider: str, home: Path, leases: int = 1) -> Account:
    if not _NAME.fullmatch(name):
        raise codes.ACCOUNT_INVALID.error(
            detail="An id is 1 to 64 letters, digits, dots, dashes or underscores."
        )
    if _RESERVED.fullmatch(name):
        raise codes.ACCOUNT_INVALID.error(name, detail="This id is reserved.")
    if not home.is_dir():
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
        (name, provider, os.fsencode(home.absolute()), login, leases, time.time()),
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
    return Account(row["id"], row["provider"], Path(os.fsdecode(row["home"])), row["login"], row["leases"])


def _login(provider: str, place: str) -> str:
    return hashlib.sha256(os.fsencode(f"{provider}\0{place}")).hexdigest()[:32]
