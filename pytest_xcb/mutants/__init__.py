"""Small, plausible faults in a module, as edits of its own text."""

from pytest_xcb.mutants.generator import Mutant, generate
from pytest_xcb.mutants.sampling import sample

__all__ = ["Mutant", "generate", "sample"]
