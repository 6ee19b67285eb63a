"""The facts about each vendor's CLI that code outside its adapter needs.

An idle pytest run imports this module, so it holds data only. What drives a CLI is in `agents/`.
"""

from typing import NamedTuple


class Vendor(NamedTuple):
    """One vendor's command-line agent."""

    name: str
    """The provider's name, the command on `PATH`, and with a leading dot the usual login folder."""
    home_variable: str
    """Names another login folder."""
    login_file: str
    token_variable: str | None
    """Holds a subscription's token, as in CI. Only the account `NAME-token` uses it."""
    efforts: tuple[str, ...]
    model_api: str
    """The last part of the path that it posts to, by which the stand-in picks its wire format."""
    answer_tool: str | None
    """The tool that a model must call to give a structured answer, if it cannot just write one."""
    tested_builds: tuple[str, ...]
    oldest_build: str
    version_pattern: str
    """Matches the output of `--version`. `{version}` stands for the number."""
    npm_launcher: str
    """The file that npm links onto `PATH`."""
    npm_package: str
    """The package of the native executable, less its `-PLATFORM-ARCH` ending."""
    npm_binary: str
    """A glob for the executable in that package. `{arch}` is the processor as Rust spells it."""
    allows_host_exec: bool
    """Whether a managed task may be given `workspace_host_exec`."""
    hooks_file: str
    """Where a project declares its hooks."""
    skills_folder: str
    hook_approval: str
    """What a user must do before a project's hook runs."""


_CODEX = Vendor(
    name="codex",
    home_variable="CODEX_HOME",
    login_file="auth.json",
    token_variable=None,
    efforts=("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"),
    model_api="responses",
    answer_tool=None,
    tested_builds=("0.169.0", "0.177.3"),
    oldest_build="0.155.1",  # An older one may offer tools despite our settings.
    version_pattern="codex-cli {version}",
    npm_launcher="codex.js",
    npm_package="@openai/codex",
    npm_binary="vendor/{arch}-*/*/codex",
    allows_host_exec=True,
    hooks_file=".codex/hooks.json",
    skills_folder=".agents/skills",
    hook_approval="Codex runs the hook once you have trusted this project and approved it under /hooks.",
)
_CLAUDE = Vendor(
    name="claude",
    home_variable="CLAUDE_CONFIG_DIR",
    login_file=".credentials.json",
    token_variable="CLAUDE_CODE_OAUTH_TOKEN",
    efforts=("low", "medium", "high", "xhigh", "max"),
    model_api="messages",
    answer_tool="StructuredOutput",
    tested_builds=("2.1.358",),
    oldest_build="2.1.248",  # An older one obeys a prompt's leading `/`.
    version_pattern=r"{version} \(Claude Code\)",
    npm_launcher="claude.exe",
    npm_package="@anthropic-ai/claude-code",
    npm_binary="claude",
    allows_host_exec=False,
    hooks_file=".claude/settings.json",
    skills_folder=".claude/skills",
    hook_approval="Claude Code runs the hook in new sessions, once you have trusted this folder.",
)

VENDORS = {vendor.name: vendor for vendor in (_CODEX, _CLAUDE)}
DEFAULT_VENDOR = _CODEX.name
