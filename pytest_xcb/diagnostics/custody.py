"""Accounts, custody and control connections."""

from pytest_xcb.diagnostics.core import Code

STATE_UNUSABLE = Code(
    "STATE_UNUSABLE",
    "The state store cannot be read or written.",
    "Check the state folder's disk and permissions, or choose another with --state or XCB_STATE.",
)
STATE_NOT_PRIVATE = Code(
    "STATE_NOT_PRIVATE",
    "Other users can reach the state store.",
    "Run `chmod -R go-rwx` on the state folder, or choose one of your own with --state or XCB_STATE.",
)
ACCOUNT_UNKNOWN = Code(
    "ACCOUNT_UNKNOWN",
    "There is no such account.",
    "See `xcb accounts list`, or register the login with `xcb accounts add`.",
)
ACCOUNT_INVALID = Code(
    "ACCOUNT_INVALID",
    "The account cannot be added or removed.",
    "Correct the command as the detail says; `xcb accounts list` shows what is registered.",
)
ACCOUNT_OTHER_PROVIDER = Code(
    "ACCOUNT_OTHER_PROVIDER",
    "The account belongs to another provider.",
    "Name an account of this provider; `xcb accounts list` shows them.",
)
ACCOUNT_HELD = Code(
    "ACCOUNT_HELD",
    "The account is held by a run that is not proven finished.",
    "Run `xcb recover` to see the run, then `xcb recover RUN` to release it.",
    "host",
)
ACCOUNT_USAGE_STOP = Code(
    "ACCOUNT_USAGE_STOP",
    "The account met its usage limit, so nothing new is launched on it.",
    "Wait for the limit to reset, or run `xcb accounts refresh ID` to read the quota again.",
    "host",
)
ACCOUNT_LOGIN_STOP = Code(
    "ACCOUNT_LOGIN_STOP",
    "The account's login was refused, so nothing new is launched on it.",
    "Log in again with the vendor's CLI. If the stop remains, run `xcb accounts clear ID`.",
    "host",
)
ACCOUNT_ORGANIZATION_STOP = Code(
    "ACCOUNT_ORGANIZATION_STOP",
    "The account's organization refused this use, so nothing new is launched on it.",
    "Ask the organization's administrator for access, then run `xcb accounts clear ID`.",
    "host",
)
LEASE_LOST = Code(
    "LEASE_LOST",
    "The run no longer holds its account's lease, so it may start nothing more.",
    "Run `xcb recover` to see what is held, and leave the state folder in place while runs are active.",
    "host",
)
