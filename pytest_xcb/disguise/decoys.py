"""Dead code, so that the presence, absence and number of any kind of statement or opcode tell nothing.

A decoy sits behind a flag that is false, binds only locals of its own scope or unused names, and never
mentions a real variable in a nested scope, which would turn it into a cell.
"""

from collections.abc import Sequence

from pytest_xcb.disguise.expressions import Expressions

Decoy = list[str]
"""Lines, indented relative to the first."""

# {0} to {9} are operands, {k} is a hidden constant and {t} a variable that may be assigned. {u} and {c} are
# unused names, of which only {c} is shared with nested scopes.
_SIMPLE = (
    "{t} = {k}({0}, {1})",
    "{t} = {k}",
    "{t} = {0}",
    "{t} += {0}",
    "{k}({0})({1})",
    "{k}()({0}, {k}({1}))",
    "{0}[{1}] = {k}({2})",
    "raise {k}()({0})",
    "pass",
)
# Between them, every kind of node and opcode that a small fault could add or take away.
_ANYWHERE = (
    "if {k}({0} in {1}):\n raise {k}()(f'{{ {2}!r}}{{ {3}:{{ {k}}}}}') from {4}\nelse:\n {t} += -{5}",
    "for {t}, {u} in {0}:\n if {1}:\n  continue\n {2}[{3}] -= {4}[{5}:{6}:{k}]\n break\nelse:\n pass",
    "while {0}:\n {t} = {1}(*{2}, **{{{3}: [*{4}, ({5}, {{{6}}})]}})\n if not {7}:\n  break",
    "try:\n del {0}[{1}], {u}\nexcept {2} as {u}:\n raise\nfinally:\n assert {3}, {4}",
    "with {0} as {u}:\n {1}[{2}] = ({3} and {4}) if {5} else ({6} or {7}({8}, {9}, {0}, {1}))",
    "{t} = {0} < {1} <= {2} > {3} >= {4} == {5} != {6} is {7}",
    "@{k}()\ndef {u}({u}={0}):\n return {c}",
    "{c} = {0}(lambda x: {k}(x[{c}:], x in x), ({k}({u}[{c}:]) for {u} in {1} if {u} in {c}), "
    "[({k}({u}[{c}:]), {u}) for {u}, {u} in {2} if {u} in {c}])",
)
_ARITHMETIC = (
    "{t} = {0} + {1} - {2} * {3} / {4} // {5} % {6} ** ~{7} << +{8} >> {9} & {0} | {1} ^ "
    "({2} is not {3} not in {4})"
)
# About so many copies of each decoy in the whole module, and never fewer than one in each scope.
_COPIES = 48


class Decoys:
    """Makes the dead code for one module, class or function body."""

    def __init__(self, expressions: Expressions, scope_count: int) -> None:
        self._expressions = expressions
        self._rng = expressions.rng
        self._scope = scope = expressions.scope
        self._most = min(max(2 * _COPIES // scope_count, 2), 8)
        self._unused = [expressions.names.fresh() for _ in range(self._rng.randint(1, 2 * self._most))]
        self._cells = [expressions.names.fresh() for _ in range(self._rng.randint(2, 4))]
        real = scope.variables() if scope.kind == "function" else []
        self._variables = [*self._unused, *self._cells, *real]
        self._operands = [*self._variables, *(expressions.anything() for _ in range(3))]

    def simple(self) -> Decoy:
        """One line that is valid wherever a statement is."""
        return self._fill(self._rng.choice(_SIMPLE))

    def stores(self, names: Sequence[str]) -> Decoy:
        return [f"{name} = {self._expressions.anything()}" for name in names]

    def every_kind(self) -> list[Decoy]:
        """For the top level of the body, where no loop, `finally` or `except*` restricts them."""
        templates = [*_ANYWHERE, *self._exits()]
        if self._expressions.shows_operators():
            templates.append(_ARITHMETIC)
        decoys = [self._fill(t) for t in templates for _ in range(self._rng.randint(1, self._most))]
        decoys += (self.simple() for _ in range(self._rng.randint(0, 3 * self._most)))
        decoys.append(self._mentions())
        self._rng.shuffle(decoys)
        return decoys

    def _exits(self) -> list[str]:
        scope = self._scope
        if scope.kind != "function":
            return []
        exits = ["if {0}:\n return" if scope.yields and scope.awaits else "if {0}:\n return {k}({1})"]
        if scope.yields:
            exits.append("yield {0}" if scope.awaits else "yield (yield from {0})")
        if scope.awaits:
            exits.append("await {0}")
        return exits

    def _mentions(self) -> Decoy:
        """Reads and writes each variable, and names what a recursive call leaves in the text."""
        scope, every = self._scope, ", ".join(self._variables)
        if scope.kind != "function":
            return [f"{every}, = {self._expressions.anything()}({every})"]
        keywords = ", ".join(f"{name}={name}" for name in scope.parameters)
        return [f"{every}, = {self._expressions.anything()}.{scope.name}({every}, {keywords})"]

    def _fill(self, template: str) -> Decoy:
        rng = self._rng
        names = {
            "t": rng.choice(self._variables),
            "u": rng.choice(self._unused),
            "c": rng.choice(self._cells),
        }
        text = template.format(*rng.choices(self._operands, k=10), k=self._expressions.anything(), **names)
        return text.split("\n")
