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
SESSION_UNKNOWN = Code(
    "SESSION_UNKNOWN",
    "The store has no such session.",
    "See `xcb native status` for session ids, and check --state or XCB_STATE.",
)
RUN_NOT_HELD = Code(
    "RUN_NOT_HELD",
    "The store has no held run with this id.",
    "Run `xcb recover` without arguments to list the held runs.",
)
RUN_STILL_PRESENT = Code(
    "RUN_STILL_PRESENT",
    "The run's owner or one of its processes is not proven gone, so the account stays held.",
    "Let those processes end, or end them yourself, then run `xcb recover RUN` again.",
    "host",
)
CONTROL_UNSUPPORTED = Code(
    "CONTROL_UNSUPPORTED",
    "This control is not supported on this connection, and nothing was sent.",
    "Leave out the option that asks for it. provider-methods.json lists what each provider supports.",
)
CONTROL_REQUEST_REFUSED = Code(
    "CONTROL_REQUEST_REFUSED",
    "The CLI asked for something to be run or approved that this connection does not offer.",
    "Run `xcb doctor`, and use a supported build with no managed settings that add hooks or tools.",
    "host",
)
CONTROL_REPLY_INVALID = Code(
    "CONTROL_REPLY_INVALID",
    "A reply from the CLI matches no open request, or is not in the expected form.",
    "Run `xcb doctor`, and use a supported build.",
    "format",
)
CONTROL_FAILED = Code(
    "CONTROL_FAILED",
    "The CLI refused a control request, or ended before it replied.",
    "Run `xcb doctor`, and check that the vendor's CLI starts by itself.",
    "host",
)
PERMISSION_MODE_REFUSED = Code(
    "PERMISSION_MODE_REFUSED",
    "Claude did not enter Auto mode with this model.",
    "Choose a model that supports Auto mode with --model.",
)
CONTROL_DEADLINE = Code(
    "CONTROL_DEADLINE",
    "The provider's CLI did not finish before the deadline, and was stopped.",
    "Check the network, or raise --timeout-ms.",
    "deadline",
)
PROMPT_INVALID = Code(
    "PROMPT_INVALID",
    "The prompt is empty, too long, or not UTF-8 text.",
    "Give -p a text of at most 1,048,576 characters, or `-p -` to read one from stdin.",
)
STATE_ON_NETWORK = Code(
    "STATE_ON_NETWORK",
    "The state folder is on a network file system. Machines that share it cannot see each other's processes.",
    "Set `XCB_STATE` to a folder on a local disk.",
)
