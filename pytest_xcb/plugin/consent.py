"""No file or variable can make plain `pytest` spend anything: what can call a model must be typed."""

import os
import shlex
from itertools import pairwise

import pytest

from pytest_xcb.diagnostics.exercise import CONSENT_MISSING, OPTIONS_INVALID
from pytest_xcb.vendors import VENDORS


def require_consent(config: pytest.Config) -> None:
    option = config.option
    words = [str(word) for word in config.invocation_params.args]
    typed = {*words, *(f"{flag}={value}" for flag, value in pairwise(words))}
    configured = [*config.getini("addopts"), *shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))]
    for flag, is_set in (
        ("--xcb-execute", option.xcb_execute),
        ("--xcb-author-tools", option.xcb_author_tools),
    ):
        if is_set and (flag not in typed or flag in configured):
            raise CONSENT_MISSING.error(flag)
    if option.xcb_vm and not (option.xcb_author_tools and f"--xcb-vm={option.xcb_vm}" in typed):
        raise OPTIONS_INVALID.error("--xcb-vm", detail="Type it yourself, beside --xcb-author-tools.")
    if option.xcb_execute or option.xcb_dry_run:
        return
    for name in option.xcb_provider or ():
        if name in VENDORS:
            raise CONSENT_MISSING.error("--xcb-execute", detail=f"The provider {name} needs it.")
        if name != "baseline" and f"--xcb-provider={name}" not in typed:
            raise CONSENT_MISSING.error(f"--xcb-provider {name}")
    if option.xcb_resume is not None and f"--xcb-resume={option.xcb_resume}" not in typed:
        raise CONSENT_MISSING.error("--xcb-resume")
