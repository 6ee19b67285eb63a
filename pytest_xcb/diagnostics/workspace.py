"""Command tools, tasks and grants."""

from pytest_xcb.diagnostics.core import Code

WORKSPACE_CONFLICT = Code(
    "WORKSPACE_CONFLICT",
    "A file has changed since the command read it, so nothing was written and your edit stands.",
    "Run the command again. If a result was kept, you can merge what you need from it instead.",
)
WORKSPACE_PATH_UNSAFE = Code(
    "WORKSPACE_PATH_UNSAFE",
    "A path is a link or special file, or leads into `.git` or out of the workspace. Nothing was published.",
    "Write ordinary files, in real folders of the workspace.",
)
WORKSPACE_WOULD_LOSE = Code(
    "WORKSPACE_WOULD_LOSE",
    "The command removed files and made others that are never published, as a move does. Nothing changed.",
    "Move the files to a name that a copy includes, or remove them in a command of its own.",
)
WORKSPACE_UNWRITABLE = Code(
    "WORKSPACE_UNWRITABLE",
    "A file of the workspace cannot be written, so nothing was published.",
    "Check the folder's permissions and the free space, then run the command again.",
)
WRITE_UNFINISHED = Code(
    "WRITE_UNFINISHED",
    "A command stopped while it wrote your files, and what it left cannot be undone.",
    "Correct the cause and run any `xcb` command. If the journal is damaged, check `git status` and delete "
    "it; replaced files are beside their places, as `.xcb-*.old`.",
)
WORKSPACE_NOT_COPIED = Code(
    "WORKSPACE_NOT_COPIED",
    "The staged copy could not be made or read back, so nothing was published.",
    "Check the free space in the temporary folder, and that the command makes no overlong path.",
)
WORKSPACE_HOLDS_HOME = Code(
    "WORKSPACE_HOLDS_HOME",
    "The current folder holds your whole home folder, so no command gets a copy of it.",
    "Run `xcb` in a project's own folder.",
)
HELPER_MISSING = Code(
    "HELPER_MISSING",
    "A program that the host needs is not in a trusted place.",
    "Install it in a folder such as `/usr/local/bin` or `~/.local/bin` that others cannot write to.",
)
HOST_CREDENTIALS_UNAVAILABLE = Code(
    "HOST_CREDENTIALS_UNAVAILABLE",
    "The host has neither a `gh` login nor an SSH agent, so the command was not started.",
    "Run `gh auth login` or start `ssh-agent`; `xcb doctor` shows where `gh` is found.",
)
HOST_COMMAND_UNCERTAIN = Code(
    "HOST_COMMAND_UNCERTAIN",
    "A command with the network did not provably succeed, and may have acted on the checkout or a remote.",
    "Look at the checkout and its remotes, then release the account with `xcb recover`. Nothing reruns.",
    "host",
)
COMMAND_NOT_JOINED = Code(
    "COMMAND_NOT_JOINED",
    "A command's processes could not be proven gone. Of a copy, nothing was published.",
    "End what is left of them. If an account is held, release it with `xcb recover`.",
    "host",
)
COMMAND_TIMED_OUT = Code(
    "COMMAND_TIMED_OUT",
    "The command ran past its deadline. Of a copy, nothing was published.",
    "Give it a longer timeout.",
    "deadline",
)
COMMAND_OVER_LIMIT = Code(
    "COMMAND_OVER_LIMIT",
    "The command used more memory or processes than the sandbox allows. Of a copy, nothing was published.",
    "Run less at once.",
    "deadline",
)
COMMAND_NOT_STARTED = Code(
    "COMMAND_NOT_STARTED",
    "The program is not on the command's PATH, or cannot be executed there.",
    "Check its name. A sandbox has only Python's and the system's programs, or those of a grant.",
    "format",
)
COMMAND_MALFORMED = Code(
    "COMMAND_MALFORMED",
    "This is not a command that can be run.",
    "Give `argv` as a list of strings, with the program first.",
    "format",
)
TOOL_CALLS_SPENT = Code(
    "TOOL_CALLS_SPENT",
    "The model has used all the commands that it may run.",
    "Answer with what is known. The user can raise the setting `xcb_max_tool_calls`.",
    "format",
)
TOOL_NOT_FOR_EXERCISES = Code(
    "TOOL_NOT_FOR_EXERCISES",
    "In a qualification exercise only the author has a tool, and only `workspace_exec`.",
    "Use `--xcb-author-tools` for that one, and a task (`xcb tasks new`) for the others.",
    "format",
)
TOOL_BUILD_UNTESTED = Code(
    "TOOL_BUILD_UNTESTED",
    "This build of the CLI is untested, so it gets no command tool.",
    "Run `xcb doctor --selftest`: a build that passes counts as tested. Or go without tools.",
)
TOOL_PROVIDER_CHANGED = Code(
    "TOOL_PROVIDER_CHANGED",
    "The CLI's executable is no longer the one that was checked.",
    "Let its update finish, then start a new session.",
    "drift",
)
TOOL_CUSTODY_LOST = Code(
    "TOOL_CUSTODY_LOST",
    "This process no longer owns the run, or the account is held or stopped.",
    "See `xcb native status` and `xcb recover`.",
    "host",
)
TOOL_NEEDS_SANDBOX = Code(
    "TOOL_NEEDS_SANDBOX",
    "This tool runs only in a sandbox that has passed its self-check, never on the host.",
    "Leave the sandbox switched on, and see `xcb doctor`.",
)
TOOL_NEEDS_TASK = Code(
    "TOOL_NEEDS_TASK",
    "This tool needs a session that belongs to a stored task for this workspace and provider.",
    "Make one with `xcb tasks new`, and pass it to `xcb run --task`.",
)
HOST_TOOL_CODEX_ONLY = Code(
    "HOST_TOOL_CODEX_ONLY",
    "Only a managed Codex task may run commands on the host.",
    "Make the task with `--provider codex`, or run the command yourself.",
)
HOST_TOOL_NOT_ENABLED = Code(
    "HOST_TOOL_NOT_ENABLED",
    "`XCB_HOST_CREDENTIALS_TASK` does not name this session's task.",
    "Set it to the task's id in the environment of `xcb run`, if the task may act as you.",
)
NATIVE_NOT_REQUIRED = Code(
    "NATIVE_NOT_REQUIRED",
    "This session's task does not require native commands.",
    "Make a task with `xcb tasks new --requires-native`.",
)
NATIVE_NOT_GRANTED = Code(
    "NATIVE_NOT_GRANTED",
    "There is no grant of native commands for this workspace and provider.",
    "Run `xcb native grant --provider P --root DIR` in the workspace.",
)
NATIVE_NEEDS_NAMESPACES = Code(
    "NATIVE_NEEDS_NAMESPACES",
    "Landlock alone cannot keep secrets and Git's configuration from a command that writes to the checkout.",
    "Allow user namespaces on this machine, or use a task that does not require native commands.",
)
NATIVE_GIT_HOLDS_SECRET = Code(
    "NATIVE_GIT_HOLDS_SECRET",
    "The repository's Git configuration holds a credential, which a native command could read.",
    "Remove it from the remote's URL or `http.extraheader`, and grant `--github` instead.",
)
NATIVE_GIT_CHANGED = Code(
    "NATIVE_GIT_CHANGED",
    "The command made a file that would configure Git or `xcb`. It was renamed to end in `.refused-*`.",
    "Look at that file and delete it. Change Git's settings and hooks yourself.",
    "host",
)
GRANT_NEEDS_NETWORK = Code(
    "GRANT_NEEDS_NETWORK",
    "GitHub cannot be reached without the network, and one grant never implies another.",
    "Pass `--network` as well as `--github`.",
)
TASK_UNKNOWN = Code(
    "TASK_UNKNOWN",
    "The state folder holds no task of this id.",
    "See `xcb tasks list`, or make one with `xcb tasks new`.",
)
TASK_MISMATCH = Code(
    "TASK_MISMATCH",
    "This task was made for another provider or another workspace.",
    "Run it with its own provider in its own folder, or make a new task here.",
)
GRANT_FOLDER_REFUSED = Code(
    "GRANT_FOLDER_REFUSED",
    "This folder cannot be granted.",
    "Name an existing folder of the toolchain itself, such as `~/.cargo/bin`.",
)
VERIFY_NEEDS_CONSENT = Code(
    "VERIFY_NEEDS_CONSENT",
    "This check submits a prompt, which spends quota, and writes one file here for a moment.",
    "Pass `--yes` to consent.",
)
VERIFY_QUOTA_SPENT = Code(
    "VERIFY_QUOTA_SPENT",
    "The account's quota is spent, and no other account is used in its place.",
    "Wait for the reset that `xcb accounts refresh ID` shows.",
)
VERIFY_QUOTA_UNKNOWN = Code(
    "VERIFY_QUOTA_UNKNOWN",
    "The account's quota is unknown.",
    "Run `xcb accounts refresh ID`, or pass `--allow-unknown-quota`.",
)
NATIVE_NOT_PROVEN = Code(
    "NATIVE_NOT_PROVEN",
    "The session ended without this evidence of a native command, whatever the model said.",
    "See `xcb native inspect --session ID`. If the model made no call, try another `--model`.",
    "format",
)
