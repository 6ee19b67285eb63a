"""Proves whether tests, above all generated ones, catch real faults.

PYTEST_DONT_REWRITE
"""

__version__ = "0.1.0"
