"""The arms that the flags ask for: each provider with each model, effort and set of prompts."""

from collections.abc import Mapping, Sequence
from itertools import product

import pytest

from pytest_xcb.diagnostics import exercise as codes
from pytest_xcb.qualify.plan import SUPPLIED, Setup
from pytest_xcb.role_calls import RoleCallable
from pytest_xcb.vendors import DEFAULT_VENDOR, VENDORS
from pytest_xcb.verdict.facts import Arm, Evidence

_BUILT_IN = ("baseline", *VENDORS)


def plugin_providers(config: pytest.Config) -> dict[str, RoleCallable]:
    found: dict[str, RoleCallable] = {}
    for providers in config.hook.pytest_xcb_providers(config=config):
        if not isinstance(providers, Mapping) or not all(map(callable, providers.values())):
            raise codes.OPTIONS_INVALID.error(
                detail="`pytest_xcb_providers` must return names with callables."
            )
        if taken := [name for name in providers if name in (*found, *_BUILT_IN, SUPPLIED.provider)]:
            raise codes.OPTIONS_INVALID.error(*taken, detail="A plugin's provider needs a name of its own.")
        found |= providers
    return found


def arms_of(config: pytest.Config, setup: Setup) -> tuple[Arm, ...]:
    option = config.option
    supplied = option.xcb_candidate is not None
    default = [DEFAULT_VENDOR] if option.xcb_execute else [] if supplied else ["baseline"]
    providers = list(dict.fromkeys(option.xcb_provider or default))
    known = [*_BUILT_IN, *plugin_providers(config)]
    if unknown := [name for name in providers if name not in known]:
        raise codes.OPTIONS_INVALID.error(*unknown, detail=f"The providers are: {', '.join(known)}.")
    if option.xcb_author_tools and not set(providers) & set(VENDORS):
        raise codes.OPTIONS_INVALID.error(
            "--xcb-author-tools", detail=f"It needs {' or '.join(VENDORS)}, and --xcb-execute."
        )
    arms = [SUPPLIED] if supplied else []
    for name in providers:
        if name == "baseline":
            arms.append(Arm(name, "baseline"))
            continue
        choices = product(
            _models(name, option.xcb_model or (), known), option.xcb_effort or [None], setup.prompts or [None]
        )
        tools = option.xcb_author_tools and name in VENDORS
        evidence = evidence_of(name, setup)
        arms += [Arm(name, evidence, model, effort, prompts, tools) for model, effort, prompts in choices]
    return tuple(dict.fromkeys(arms))


def evidence_of(provider: str, setup: Setup) -> Evidence:
    if provider not in VENDORS:
        return "plugin"
    return "native" if setup.endpoint is None else "custom-endpoint"


def _models(provider: str, wanted: Sequence[str], providers: Sequence[str]) -> list[str | None]:
    """`claude:sonnet` is for that provider alone. Any other colon is part of the model's name."""
    models: list[str | None] = []
    for text in wanted:
        prefix, _, model = text.partition(":")
        if not model or prefix not in providers:
            models.append(text)
        elif prefix == provider:
            models.append(model)
    return models or [None]
