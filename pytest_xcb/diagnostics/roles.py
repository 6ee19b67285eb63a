"""Roles and candidates."""

from pytest_xcb.diagnostics.core import Code

ANSWER_INVALID = Code(
    "ANSWER_INVALID",
    "A role's answer does not fit its schema.",
    "Start a new attempt. The answer is in the role's receipt; `--xcb-dry-run` shows the schema.",
    "format",
)
ANSWER_TOO_LARGE = Code(
    "ANSWER_TOO_LARGE",
    "A role's answer is over the size limit.",
    "Ask for less. In an exercise, raise `xcb_max_answer_bytes` or name fewer `functions` in contract.toml.",
    "format",
)
FILE_LAYOUT = Code(
    "FILE_LAYOUT",
    "The author's files are not 1 to 4 distinct files named test_*.py, without folders.",
    "Start a new attempt. The answer is in the author's receipt.",
    "format",
)
TEST_SYNTAX = Code(
    "TEST_SYNTAX",
    "A test file does not parse.",
    "Fix the file at the named line, or start a new attempt if a role wrote it.",
    "format",
)
IMPORT_NOT_ALLOWED = Code(
    "IMPORT_NOT_ALLOWED",
    "The author's tests import a module that the rules do not allow.",
    "Start a new attempt. A module that the contract's source or `support` files import is allowed.",
    "format",
)
ROLE_FAILED = Code(
    "ROLE_FAILED",
    "A plugin provider or a role fixture raised an exception.",
    "Fix the provider or fixture. The traceback is in the role's receipt.",
    "host",
)
SOURCE_TOO_LARGE = Code(
    "SOURCE_TOO_LARGE",
    "The contract is too large for a role's prompt.",
    "Name the `functions` under contract in contract.toml, split it, or raise `xcb_max_prompt_bytes`.",
)
PROMPTS_INVALID = Code(
    "PROMPTS_INVALID",
    "The prompt folder cannot be used.",
    "Give `--xcb-prompts` a folder with architect.md, author.md or reviewer.md, in UTF-8.",
)
CANDIDATE_MISSING = Code(
    "CANDIDATE_MISSING",
    "There is no test file at this path.",
    "Give `--xcb-candidate` a Python file, or a folder that holds test_*.py files.",
)
CANDIDATE_NOT_TESTS_ONLY = Code(
    "CANDIDATE_NOT_TESTS_ONLY",
    "A candidate is test files only; the harness owns configuration and plugins.",
    "Move fixtures into the test files, or list the file under `support` in contract.toml.",
)
CANDIDATE_HELPER_MISSING = Code(
    "CANDIDATE_HELPER_MISSING",
    "The tests import a module of their folder that is no part of the candidate or the contract.",
    "Name it test_*.py and give the whole folder, or move it beside the reference tests as `support`.",
)
CANDIDATE_TOO_LARGE = Code(
    "CANDIDATE_TOO_LARGE",
    "The candidate has more files or bytes than one attempt takes.",
    "Give `--xcb-candidate` only the tests of this contract.",
)
CANDIDATE_NAME_TAKEN = Code(
    "CANDIDATE_NAME_TAKEN",
    "A test file has the name of one of the contract's source or support files.",
    "Rename the test file.",
    "format",
)
