"""Contracts, faults and locks."""

from pytest_xcb.diagnostics.core import Code

CONTRACT_NOT_FOUND = Code(
    "CONTRACT_NOT_FOUND",
    "The project has no such contract.",
    "Check the name against the folders in `contracts/`, or make one with `xcb init`.",
)
CONTRACT_INVALID = Code(
    "CONTRACT_INVALID",
    "The contract's settings are not valid.",
    "Correct the named key or line; docs/contracts.md lists the keys.",
)
CONTRACT_FILE_MISSING = Code(
    "CONTRACT_FILE_MISSING",
    "A file that the contract needs does not exist.",
    "Restore the file, or correct its path. Paths in `contract.toml` are relative to its `root`.",
)
CONTRACT_FILE_UNREADABLE = Code(
    "CONTRACT_FILE_UNREADABLE",
    "A file cannot be read as text.",
    "Make it a readable file in UTF-8. Python source may name another encoding in a coding line.",
)
CONTRACT_PATH_OUTSIDE_ROOT = Code(
    "CONTRACT_PATH_OUTSIDE_ROOT",
    "A path leads outside the contract's root or the project.",
    'Use a relative path with no link to elsewhere. `root = "../.."` makes the whole project the root.',
)
CONTRACT_SYNTAX_ERROR = Code(
    "CONTRACT_SYNTAX_ERROR",
    "A Python file of the contract does not parse.",
    "Fix the named line.",
)
CONTRACT_TOO_LARGE = Code(
    "CONTRACT_TOO_LARGE",
    "The contract is past a limit on size or count.",
    "Split it into several contracts, or sample its faults with `--max`.",
)
PROJECT_TOO_LARGE = Code(
    "PROJECT_TOO_LARGE",
    "The project is too large to copy for a run.",
    "List what the tests do not need in the `xcb_exclude` setting, or move it out of the project.",
)
SUPPORT_LEAKS = Code(
    "SUPPORT_LEAKS",
    "Roles would see this file, and it is or holds reference tests or faults.",
    "Take it out of `support` and `sources`. Move the fixtures that candidates need to a file of their own.",
)
REFERENCE_EMPTY = Code(
    "REFERENCE_EMPTY",
    "The reference holds no test file.",
    "Name its files `test_*.py`, or list them one by one under `reference`.",
)
CONTRACT_NO_FAULTS = Code(
    "CONTRACT_NO_FAULTS",
    "The contract has no fault to catch.",
    "Run `xcb faults mutate NAME` or `xcb faults from-git NAME`, or put a patch in `faults/NAME/`.",
)
FAULT_MALFORMED = Code(
    "FAULT_MALFORMED",
    "This file is not a fault.",
    "Save a unified diff as `ID.patch`, or a whole replacement of a contract's only source as `ID.py`.",
)
FAULT_OUTSIDE_SOURCES = Code(
    "FAULT_OUTSIDE_SOURCES",
    "A fault may only edit the contract's sources.",
    "Take the other file out of the patch, or add it to `sources`.",
)
FAULT_DOES_NOT_APPLY = Code(
    "FAULT_DOES_NOT_APPLY",
    "The fault's patch does not apply to the source.",
    "If the source has changed, run `xcb refresh`. Otherwise make the patch again from the current source.",
)
FAULT_DOES_NOT_COMPILE = Code(
    "FAULT_DOES_NOT_COMPILE",
    "The source does not compile with this fault in it.",
    "Correct the fault: it must change what the code does, and still be Python.",
)
FAULT_CHANGES_NOTHING = Code(
    "FAULT_CHANGES_NOTHING",
    "The fault changes nothing, or only comments and layout.",
    "Make it change what the code does, or remove it.",
)
FAULT_DUPLICATE = Code(
    "FAULT_DUPLICATE",
    "Two faults have the same id or make the same change.",
    "Remove one of them, or rename one if only the ids are the same.",
)
LOCK_MISSING = Code(
    "LOCK_MISSING",
    "The contract has not been frozen.",
    "Run `xcb freeze`, or `xcb faults mutate NAME` if it has no faults yet, and commit the lock.",
)
LOCK_UNREADABLE = Code(
    "LOCK_UNREADABLE",
    "The contract's lock is damaged.",
    "Run `xcb freeze` to write it again. That also settles a merge conflict in it.",
)
LOCK_STALE = Code(
    "LOCK_STALE",
    "The contract has changed since it was frozen.",
    "If the change is meant, run `xcb refresh` to carry the faults over, or `xcb freeze` to keep them as is.",
)
CONTRACT_EXISTS = Code(
    "CONTRACT_EXISTS",
    "A contract's file is already there, and nothing is written over.",
    "Choose another name, or remove the old contract's folders first.",
)
CONTRACT_NAME_INVALID = Code(
    "CONTRACT_NAME_INVALID",
    "A contract's name is a folder's name.",
    "Use up to 100 letters, digits, `_`, `-` and `.`, and start with a letter or digit.",
)
CONTRACT_UNWRITABLE = Code(
    "CONTRACT_UNWRITABLE",
    "A file cannot be written, so the project was left as it was.",
    "Free some space or correct the folder's permissions, and run the command again.",
)
SOURCE_DOES_NOT_IMPORT = Code(
    "SOURCE_DOES_NOT_IMPORT",
    "The correct source cannot be imported in a copy of the project.",
    "Install what it imports beside pytest-xcb, or correct `pythonpath` in `contract.toml`.",
)
NO_FAULT_FOUND = Code(
    "NO_FAULT_FOUND",
    "The command found no fault that the reference tests catch, so it changed nothing.",
    "Try more mutants or other commits, or give the contract a reference that tests this source.",
)
BUDGET_TOO_SHORT = Code(
    "BUDGET_TOO_SHORT",
    "The time ran out before the contract's faults were demonstrated, so the command changed nothing.",
    "Raise `--budget`, or give the contract a quicker reference.",
)
REVISION_UNKNOWN = Code(
    "REVISION_UNKNOWN",
    "Git does not know this commit.",
    "Name a commit or range of the project's repository. A shallow clone needs `git fetch --unshallow`.",
)
DATASET_INVALID = Code(
    "DATASET_INVALID",
    "This file is not the Python part of HumanEvalPack.",
    "Give the data set's JSON Lines file, with one record on each line.",
)
