"""The one table of diagnostic codes and next actions.

Each module of this package holds the rows of one area as constants; `table` joins them.
"""

from pytest_xcb.diagnostics.core import Code, Diagnostic, XcbError, printable, table

__all__ = ["Code", "Diagnostic", "XcbError", "printable", "table"]
