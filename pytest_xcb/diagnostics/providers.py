"""Native providers and their audits.

`xcb run` and the probes show these codes too. They have other flags than an exercise, and keep no receipt.
"""

from pytest_xcb.diagnostics.core import Code

CLI_NOT_FOUND = Code(
    "CLI_NOT_FOUND",
    "The provider's CLI was not found, or is not an executable file.",
    "Put it on `PATH`, or name it in the setting `xcb_codex` or `xcb_claude` (for `xcb`: `--executable`).",
)
ENDPOINT_INVALID = Code(
    "ENDPOINT_INVALID",
    "The endpoint is not a bare HTTP or HTTPS origin.",
    "Give a scheme, a host and a port only, such as `http://127.0.0.1:8080`.",
)
PROVIDER_OPTION_INVALID = Code(
    "PROVIDER_OPTION_INVALID",
    "An option for the provider has a value that it cannot take.",
    "Correct the named option.",
)
CLI_UNUSABLE = Code(
    "CLI_UNUSABLE",
    "The provider's CLI did not start, or did not answer a probe as that CLI does.",
    "Check that its `--version` works. If it is a wrapper or a version manager's shim, "
    "name the native binary in the setting `xcb_codex` or `xcb_claude` (for `xcb`: `--executable`).",
    "host",
)
CLI_TOO_OLD = Code(
    "CLI_TOO_OLD",
    "The provider's CLI is older than the oldest supported build.",
    "Update the CLI.",
    "host",
)
SELFTEST_FAILED = Code(
    "SELFTEST_FAILED",
    "This build of the CLI did not pass the self-test, so its audit cannot be trusted. No quota was spent.",
    "Update pytest-xcb, or install one of the tested builds. `xcb doctor --selftest` shows each check.",
)
NOT_SIGNED_IN = Code(
    "NOT_SIGNED_IN",
    "The provider's CLI has no stored subscription login for this account.",
    'Sign in with `codex login` (with `cli_auth_credentials_store = "file"`) or `claude auth login`. '
    "In CI, put a token from `claude setup-token` in `CLAUDE_CODE_OAUTH_TOKEN` and choose the account "
    "`claude-token`.",
    "host",
)
LOGIN_IS_API_KEY = Code(
    "LOGIN_IS_API_KEY",
    "The login is an API key or a third party's service, which is billed by use.",
    "Sign in with a ChatGPT or Claude subscription: `codex login` or `claude auth login`.",
    "host",
)
LOGIN_SETS_ENVIRONMENT = Code(
    "LOGIN_SETS_ENVIRONMENT",
    "The login's state file sets environment variables, which could send a run to another server or bill it.",
    "Move the `env` entry of the named file into Claude Code's `settings.json`, which roles do not read.",
    "host",
)
MODEL_UNAVAILABLE = Code(
    "MODEL_UNAVAILABLE",
    "The CLI or its server does not offer that model at that effort.",
    "Choose another model, or in an exercise another `--xcb-effort`, or update the CLI.",
    "host",
)
ROLE_BUDGET_SPENT = Code(
    "ROLE_BUDGET_SPENT",
    "This role was already invoked in this attempt, and roles are never retried.",
    "Call each role once; use `--xcb-attempts` for more attempts.",
    "host",
)
ROLE_DEADLINE = Code(
    "ROLE_DEADLINE",
    "The provider did not finish before the role's deadline.",
    "Raise `--xcb-timeout-ms`, or lower `--xcb-effort`.",
    "deadline",
)
CLI_NOT_JOINED = Code(
    "CLI_NOT_JOINED",
    "The provider's processes could not be proven gone.",
    "Run `xcb recover`.",
    "host",
)
CLI_FAILED = Code(
    "CLI_FAILED",
    "The provider's CLI ended with a failure status and reported no error event.",
    "Run `xcb doctor`. In an exercise, the role's private receipt holds the CLI's own output.",
    "host",
)

_SEE_RECEIPT = (
    "Check the CLI with `xcb doctor --selftest`. In an exercise, the role's private receipt holds the stream."
)

TOOL_ATTEMPTED = Code(
    "TOOL_ATTEMPTED",
    "The model tried to use a tool that it was not offered.",
    "Make another attempt, or choose another model.",
    "format",
)
SESSION_NOT_ISOLATED = Code(
    "SESSION_NOT_ISOLATED",
    "The CLI started with tools, extensions, permissions or a server that it was not given.",
    "Look for managed settings or a wrapper that change the CLI, and run `xcb doctor`.",
    "host",
)
EVENT_MALFORMED = Code(
    "EVENT_MALFORMED", "The CLI wrote a line that is not a well-formed event.", _SEE_RECEIPT, "format"
)
STREAM_TRUNCATED = Code(
    "STREAM_TRUNCATED", "The CLI's output ends in the middle of an event.", _SEE_RECEIPT, "format"
)
EVENT_OUT_OF_ORDER = Code(
    "EVENT_OUT_OF_ORDER", "The CLI's events came in an impossible order.", _SEE_RECEIPT, "format"
)
EVENT_INCOMPLETE = Code(
    "EVENT_INCOMPLETE", "The turn ended while one of its items was unfinished.", _SEE_RECEIPT, "format"
)
NO_TERMINAL_SUCCESS = Code(
    "NO_TERMINAL_SUCCESS", "The CLI's events do not end in a successful turn.", _SEE_RECEIPT, "format"
)
EVENT_AFTER_TERMINAL = Code(
    "EVENT_AFTER_TERMINAL", "The CLI wrote more after the end of the turn.", _SEE_RECEIPT, "format"
)
ITEM_UNKNOWN = Code(
    "ITEM_UNKNOWN", "The CLI reported an event or item of an unknown kind.", _SEE_RECEIPT, "format"
)
EVENT_TOO_LARGE = Code(
    "EVENT_TOO_LARGE",
    "One event, not counting copies of the answer or encrypted thinking, is over the size limit.",
    "Ask for less. In an exercise, raise the setting `xcb_max_answer_bytes` or lower `--xcb-effort`.",
    "format",
)
STREAM_TOO_LARGE = Code(
    "STREAM_TOO_LARGE",
    "The CLI's output is over the size limit.",
    "Ask for less. In an exercise, raise the setting `xcb_max_answer_bytes` or lower `--xcb-effort`.",
    "format",
)
STDERR_TOO_LARGE = Code(
    "STDERR_TOO_LARGE", "The CLI's error output is over the size limit.", _SEE_RECEIPT, "format"
)
ANSWER_MISSING = Code(
    "ANSWER_MISSING",
    "The model ended its turn without an answer.",
    "Make another attempt, or choose a model that supports structured output.",
    "format",
)
ANSWERS_CONFLICT = Code(
    "ANSWERS_CONFLICT",
    "The model gave two different answers.",
    "Make another attempt, or choose another model.",
    "format",
)
RESPONSE_MISMATCH = Code(
    "RESPONSE_MISMATCH",
    "The answer in the events and the CLI's final copy of it disagree.",
    _SEE_RECEIPT,
    "format",
)
RESPONSE_PREEXISTING = Code(
    "RESPONSE_PREEXISTING",
    "The response file existed before the role was launched.",
    "Find what writes into the role's private temporary folder.",
    "format",
)
MODEL_REFUSED = Code(
    "MODEL_REFUSED",
    "The model, or its vendor's safeguards, refused the request.",
    "Reword the request, or choose another model. In an exercise, `--xcb-dry-run` shows the prompts.",
    "host",
)
CLI_RETRIED = Code(
    "CLI_RETRIED",
    "The CLI asked the model to try again, and roles are never retried.",
    "Make another attempt. In an exercise, the role's private receipt holds the CLI's reason.",
    "host",
)
MODEL_SWAPPED = Code(
    "MODEL_SWAPPED",
    "Another model answered than the one asked for.",
    "Name a model that the account can use, by its full id, with `--xcb-model` (for `xcb`: `--model`).",
    "host",
)

HOST_AUTHENTICATION = Code(
    "HOST_AUTHENTICATION",
    "The server did not accept the login.",
    "Sign in again with the vendor's CLI.",
    "host",
)
HOST_ORGANIZATION = Code(
    "HOST_ORGANIZATION",
    "The account's organization does not allow this use.",
    "Choose another account, or ask its administrator and then run `xcb accounts clear ID`.",
    "host",
)
HOST_USAGE_LIMIT = Code(
    "HOST_USAGE_LIMIT",
    "The account has reached its usage limit.",
    "Wait for the limit to reset, or choose another account.",
    "host",
)
HOST_RATE_LIMIT = Code(
    "HOST_RATE_LIMIT",
    "The server is limiting the rate of requests; this is not the account's usage limit.",
    "Try again in a few minutes.",
    "host",
)
HOST_CONTEXT_LIMIT = Code(
    "HOST_CONTEXT_LIMIT",
    "The prompt does not fit the model's context.",
    "Shorten the prompt (a contract's sources and support files), or choose a model with a larger context.",
    "host",
)
HOST_OUTPUT_LIMIT = Code(
    "HOST_OUTPUT_LIMIT",
    "The model's reply was cut off at its output limit.",
    "Ask for less. In an exercise, lower `--xcb-effort` or split the contract.",
    "host",
)
HOST_CONNECTIVITY = Code(
    "HOST_CONNECTIVITY",
    "The connection to the model's server failed or was cut.",
    "Check the network, `HTTPS_PROXY`, the system's certificates or the server at your endpoint.",
    "host",
)
HOST_ERROR = Code(
    "HOST_ERROR",
    "The provider reported an error.",
    "Try again later. In an exercise, the role's private receipt holds the provider's own words.",
    "host",
)

EXECUTABLE_DRIFTED = Code(
    "EXECUTABLE_DRIFTED",
    "The provider's executable changed during the attempt.",
    "Let its update finish, and run again.",
    "drift",
)
ADAPTER_DRIFTED = Code(
    "ADAPTER_DRIFTED",
    "pytest-xcb's provider adapter changed during the attempt.",
    "Leave the installation alone while a run is in progress, and run again.",
    "drift",
)
SCHEMA_DRIFTED = Code(
    "SCHEMA_DRIFTED",
    "The role schemas or prompts changed during the attempt.",
    "Leave the installation alone while a run is in progress, and run again.",
    "drift",
)
