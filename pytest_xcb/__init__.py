"""Proves whether tests, above all generated ones, catch real faults.

Only the names in `__all__`, the fixtures and the hook are public; every module is private.

PYTEST_DONT_REWRITE
"""

__version__ = "0.5.0"
__all__ = ["Contract", "Diagnostic", "FaultResult", "Qualification", "RoleRequest", "__version__"]

TYPE_CHECKING = False  # Not imported from `typing`: each sandboxed process pays for what is imported here.
if TYPE_CHECKING:
    from pytest_xcb.api import Contract, FaultResult, Qualification
    from pytest_xcb.diagnostics import Diagnostic
    from pytest_xcb.roles.request import RoleRequest
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(
            import_module(f"{__name__}.{'roles.request' if name == 'RoleRequest' else 'api'}"), name
        )
