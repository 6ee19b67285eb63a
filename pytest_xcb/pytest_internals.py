"""Every private name of pytest. Each function only saves time, and is skipped where its name is missing."""

import sys

TYPE_CHECKING = False  # Every pytest run imports this module, so it imports as little as it can.
if TYPE_CHECKING:
    import ast

MODULE_PREFIX = "_pytest."
"""By which a stack frame or a hook is known as pytest's own."""
SEARCHING_MODULES = ("_pytest.pathlib", "_pytest.config")
"""They list folders only to find packages, conftests and tests."""
COLLECTING_MODULES = (
    r"_pytest\.(assertion|_code|compat|config|doctest|fixtures|main|nodes|pathlib|python|unittest)\b"
)
"""A pattern for the parts that find tests and describe their failures."""

CI_VARIABLE = "BUILD_NUMBER"
"""pytest asks only whether it has a value, to tell if it runs in CI."""


def spare_from_rewriting(package: str) -> None:
    """pytest marks a plugin's whole package for assertion rewriting, which recompiles it on import."""
    for finder in sys.meta_path:
        if isinstance(marked := getattr(finder, "_must_rewrite", None), set):
            marked -= {name for name in marked if name.partition(".")[0] == package}


def spare_installed_plugins(config_class: type) -> None:
    """Installed plugins load without rewriting. Only the messages of their own assertions differ."""
    if mark := getattr(config_class, "_mark_plugins_for_rewrite", None):
        setattr(config_class, mark.__name__, lambda config, hook, *_, **__: mark(config, hook, True))


def rewrite_assertions(tree: "ast.Module", source: bytes, path: str) -> str | None:
    """Rewrites `tree` as pytest would, and gives the end of its cache file's name; `None` if it cannot."""
    try:
        from _pytest.assertion.rewrite import PYC_TAIL, rewrite_asserts
    except ImportError:
        return None
    rewrite_asserts(tree, source, path)
    return PYC_TAIL
