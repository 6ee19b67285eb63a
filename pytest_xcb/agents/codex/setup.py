"""How Codex is started with no tools, none of the user's settings, and the right login."""

import json
from typing import Any

import msgspec

from pytest_xcb.accounts.accounts import Account
from pytest_xcb.agents.common.builds import Ask, Login
from pytest_xcb.agents.common.environment import CliEnvironment
from pytest_xcb.agents.common.process import Supervisor
from pytest_xcb.diagnostics import providers as codes

_FEATURES_OFF = (
    "shell_tool",
    "unified_exec",
    "view_image",
    "apps",
    "plugins",
    "hooks",
    "multi_agent",
    "goals",
    "memories",
    "image_generation",
    "browser_use",
    "computer_use",
    "tool_suggest",
    "sleep_tool",
    "shell_snapshot",
    "unbounded_connection_retries",
    "enable_request_compression",
)
# Never add `forced_login_method`: where it does not match, Codex deletes the login file.
_SETTINGS: dict[str, Any] = {
    **{f"features.{name}": False for name in _FEATURES_OFF},
    "approval_policy": "never",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "agents.enabled": False,
    "analytics.enabled": False,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "tools.update_plan.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "include_apps_instructions": False,
    "include_collaboration_mode_instructions": False,
}
# The settings alone leave tools, because each model's catalog entry grants some.
_NO_TOOLS: dict[str, Any] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
# The plainest form of the Responses API, for a model that only the user's own server knows.
_PLAIN_MODEL: dict[str, Any] = {
    "use_responses_lite": False,
    "supports_reasoning_effort_updates": False,
    "support_verbosity": False,
    "default_reasoning_level": None,
    "upgrade": None,
}


class _Effort(msgspec.Struct):
    effort: str


class _Model(msgspec.Struct):
    slug: str
    priority: int = 0
    supported_reasoning_levels: tuple[_Effort, ...] = ()


def prepare(environment: CliEnvironment, account: Account) -> None:
    """Give Codex a private home, for it reads `AGENTS.md` and skills from its own whatever the flags say.

    The login is linked, not copied: a refresh writes through the link, and its token works only once.
    """
    home = environment.root / "codex"
    home.mkdir()
    environment.env["CODEX_HOME"] = str(home)
    if account.home is not None and environment.endpoint is None:
        (home / "auth.json").symlink_to(account.home / "auth.json")


def probe_login(supervisor: Supervisor) -> Login:
    """What the CLI says, which it does without asking its server."""
    output = supervisor.ask("login", "status")
    lines = (output.stderr + b"\n" + output.stdout).splitlines()
    if output.returncode != 0:
        return "none"
    return "subscription" if b"Logged in using ChatGPT" in lines else "api_key"


def _probe_catalog(ask: Ask) -> list[dict[str, Any]]:
    """The models that the build knows, with every tool taken from them."""
    output = ask("debug", "models", "--bundled")
    try:
        models: list[dict[str, Any]] = msgspec.json.decode(output.stdout)["models"]
        msgspec.convert(models, list[_Model])
    except (ValueError, LookupError, TypeError, RecursionError):
        models = []
    if output.returncode != 0 or not models:
        raise codes.CLI_UNUSABLE.error("codex", detail="It did not list its models.")
    return [model | _NO_TOOLS for model in models]


def tool_less_config(
    supervisor: Supervisor, model: str | None = None, effort: str | None = None
) -> list[str]:
    """The `-c` arguments for `exec` or `app-server`. Writes the catalog that they name."""
    environment, catalog = supervisor.environment, _probe_catalog(supervisor.ask)
    catalog_file = environment.root / "catalog.json"
    catalog_file.write_bytes(msgspec.json.encode({"models": _offer(environment, catalog, model, effort)}))
    settings = (
        _SETTINGS
        | _provider(environment, supervisor.build.version)
        | {"model_catalog_json": str(catalog_file)}
    )
    settings |= {"model": model} if model else {}
    settings |= {"model_reasoning_effort": effort} if effort else {}
    return [word for key, value in settings.items() for word in setting(key, value)]


def setting(key: str, value: str | int | bool) -> tuple[str, str]:
    """One `-c` argument. These JSON values are TOML too."""
    return "-c", f"{key}={json.dumps(value, ensure_ascii=False)}"


def _provider(environment: CliEnvironment, version: str) -> dict[str, Any]:
    """The built-in provider's retries cannot be changed, so we define our own."""
    fields: dict[str, Any] = {"wire_api": "responses", "request_max_retries": 0, "stream_max_retries": 0}
    if environment.endpoint:
        fields |= {"name": "custom-endpoint", "base_url": f"{environment.endpoint}/v1"}
    else:
        # The built-in provider sends this header too. Without it the service can refuse a newer model.
        fields |= {"name": "OpenAI", "requires_openai_auth": True, "http_headers.version": version}
    return {"model_provider": "xcb"} | {f"model_providers.xcb.{key}": value for key, value in fields.items()}


def _offer(
    environment: CliEnvironment, catalog: list[dict[str, Any]], model: str | None, effort: str | None
) -> list[dict[str, Any]]:
    """A model that is not in the catalog would get default metadata, and tools with it."""
    known = sorted(msgspec.convert(catalog, list[_Model]), key=lambda entry: entry.priority)
    chosen = next((entry for entry in known if model in (None, entry.slug)), None)
    if chosen is None:
        if environment.endpoint is None:
            raise codes.MODEL_UNAVAILABLE.error("codex", detail="This build does not list the model.")
        return [*catalog, catalog[0] | _PLAIN_MODEL | {"slug": model, "display_name": model}]
    if effort and effort not in (level.effort for level in chosen.supported_reasoning_levels):
        raise codes.MODEL_UNAVAILABLE.error("codex", detail="The model does not take that effort.")
    return catalog
