"""Seeded rewrites of a module that keep its behaviour and change everything else.

Controls and faults go through the same rewrite, so that only behaviour tells them apart. A rewrite that
broke a fault and no control would be a false detection. Hence the rule for this whole package: the source
and the level decide how a construct is rewritten, and the seed decides only names, keys and dead code.

Both levels drop comments and layout, add one to four decorators that return their argument, and put dead code
into every module, class and function. The dead code holds the common kinds of statement and opcode, and
mentions every variable, so a fault that removes a `raise`, a loop or an argument removes no kind of node and
takes no count below the original's. No Python frame stands between the module and what it calls.

- `light` computes each literal by a call, and leaves operators among decoys of all of them.
- `full` looks up literals, operators and the names of attributes, globals, builtins and keywords in an
  encoded table, among near misses. It renames locals, except in a function that uses `locals()`, `vars()`,
  `dir()`, `eval` or `exec`, and in a module that mentions `f_locals`. It adds two or three dunder globals.
"""

import ast
import hashlib
import random
import warnings

from pytest_xcb.disguise.expressions import Expressions
from pytest_xcb.disguise.indirect import IndirectExpressions
from pytest_xcb.disguise.scopes import Names
from pytest_xcb.disguise.statements import Statements

__all__ = ["LEVELS", "disguise"]

LEVELS = ("full", "light")
"""Strongest first."""


def disguise(text: str, seed: bytes, level: str = "full") -> str:
    """The module `text`, rewritten. The result has no coding line, and is to be saved as UTF-8."""
    if level not in LEVELS:
        raise ValueError(f"unknown level {level!r}")
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text)
    # With the text in the seed, modules that share a seed still get different hidden names.
    rng = random.Random(hashlib.sha256(seed).digest() + hashlib.sha256(text.encode()).digest())
    names = Names(tree, rng)
    if level == "light":
        return Statements(Expressions(names, rng)).module(tree)
    names.rename_locals()
    return Statements(IndirectExpressions(names, rng)).module(tree)
