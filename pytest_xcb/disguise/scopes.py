"""Which scope each name belongs to, and which names may be changed or looked up another way."""

import ast
import builtins
from collections.abc import Iterable
from dataclasses import dataclass, field
from random import Random
from typing import Any, Literal

Function = ast.FunctionDef | ast.AsyncFunctionDef
Kind = Literal["module", "class", "function", "comprehension"]

_BUILTINS = frozenset(dir(builtins))
_READS_LOCALS = frozenset({"locals", "vars", "dir", "eval", "exec"})
_READS_ANY_LOCALS = frozenset({"f_locals", "locals", "getgeneratorlocals", "getclosurevars", "getargvalues"})
_LEAVES = (ast.Constant, ast.expr_context, ast.operator, ast.cmpop, ast.unaryop, ast.boolop)


@dataclass(eq=False)
class Scope:
    """One Python scope, such as a module, class or function, and the names that it binds."""

    kind: Kind
    parent: "Scope | None" = None
    name: str = ""
    parameters: tuple[str, ...] = ()
    bound: dict[str, str] = field(default_factory=dict)
    """Each name bound here, and what it is called in the rewrite."""
    fixed: set[str] = field(default_factory=set)
    """Bound by `def`, `class` or `import`, where the name shows in the object or the statement."""
    outer: dict[str, type[ast.stmt]] = field(default_factory=dict)
    """Declared `global` or `nonlocal`."""
    redeclared: set[str] = field(default_factory=set)
    inspected: bool = False
    yields: bool = False
    awaits: bool = False

    def variables(self) -> list[str]:
        return [new for old, new in self.bound.items() if old not in self.outer]

    def mangle(self, name: str) -> str:
        """An attribute's name as the compiler would spell it here."""
        scope: Scope | None = self
        while scope and scope.kind != "class":
            scope = scope.parent
        owner = scope.name.lstrip("_") if scope else ""
        return f"_{owner}{name}" if owner and name.startswith("__") and not name.endswith("__") else name


class Names:
    """The scopes of one module."""

    def __init__(self, tree: ast.Module, rng: Random) -> None:
        self.module = Scope("module")
        self.scopes: dict[ast.AST, Scope] = {tree: self.module}
        self.globals: set[ast.AST] = set()
        """Reads that a function defined at the top of the module would answer in the same way."""
        self.steady: set[ast.AST] = set()
        """Reads of a local that cannot change in the middle of a statement."""
        self._rng = rng
        self._uses: list[tuple[ast.AST, str, Scope]] = []
        self._declarations: list[tuple[ast.Nonlocal, Scope]] = []
        self._special = {"super"}  # And the type parameters, which have scopes of their own.
        self._pinned: set[str] = set()  # Never renamed: an annotation, for one, may be kept as text.
        self._volatile: set[str] = set()
        self._frames_are_read = False
        self._todo: list[tuple[ast.AST, Scope]] = [(tree, self.module)]
        self._walk()
        self._taken = {getattr(node, attribute) for node, attribute, _ in self._uses}
        self._taken.update(name for scope in self.scopes.values() for name in scope.bound)
        self._classify()

    def fresh(self, pattern: str = "_{}") -> str:
        """A name that the module does not use."""
        while (
            name := pattern.format(f"{self._rng.getrandbits(self._rng.randint(16, 32)):x}")
        ) in self._taken:
            pass
        self._taken.add(name)
        return name

    def rename_locals(self) -> None:
        """Changes the tree in place."""
        if self._frames_are_read:
            return
        for scope in self.scopes.values():
            if scope.kind in ("function", "comprehension") and not scope.inspected:
                for name in scope.bound:
                    kept = name in scope.parameters or name in scope.fixed or name in scope.outer
                    if not kept and name not in self._pinned and not self._is_special(name):
                        scope.bound[name] = self.fresh()
        for node, attribute, scope in self._uses:
            setattr(node, attribute, self._renamed(getattr(node, attribute), scope))
        for declaration, scope in self._declarations:
            declaration.names = [self._renamed(name, scope) for name in declaration.names]

    def _renamed(self, name: str, scope: Scope) -> str:
        return self._owner(name, scope).bound.get(name, name)

    def _is_special(self, name: str) -> bool:
        return name in self._special or "__" in name  # Mangled, or known to the interpreter.

    def _owner(self, name: str, start: Scope) -> Scope:
        scope = start
        while scope.parent:
            if scope is start or scope.kind != "class":
                if scope.outer.get(name) is ast.Global:
                    break
                if name in scope.bound and name not in scope.outer:
                    return scope
            scope = scope.parent
        return self.module

    def _classify(self) -> None:
        for node, _, scope in self._uses:
            if not isinstance(node, ast.Name) or self._is_special(node.id):
                continue
            owner = self._owner(node.id, scope)
            if owner is self.module:
                # A class body also reads names that its metaclass or `locals()` put there.
                known = node.id in owner.bound or node.id in _BUILTINS
                if scope.kind != "class" or (known and not scope.inspected):
                    self.globals.add(node)
            elif owner.kind != "class" and node.id not in self._volatile:
                self.steady.add(node)

    def _walk(self) -> None:
        # Without recursion: a long `elif` ladder or sum is a very deep tree.
        while self._todo:
            node, scope = self._todo.pop()
            visit = getattr(self, f"_on_{type(node).__name__}", None)
            self._push(ast.iter_child_nodes(node) if visit is None else visit(node, scope), scope)

    def _push(self, nodes: Iterable[ast.AST | None], scope: Scope) -> None:
        self._todo += [(node, scope) for node in nodes if node and not isinstance(node, _LEAVES)]

    def _pin(self, nodes: Iterable[ast.AST | None]) -> None:
        for part in (part for node in nodes if node for part in ast.walk(node)):
            if isinstance(part, ast.Name):
                self._pinned.add(part.id)
            elif name := getattr(part, "name", None):
                self._special.add(name)

    def _bind(self, node: ast.AST, attribute: str, scope: Scope) -> None:
        if name := getattr(node, attribute):
            scope.bound[name] = name
            self._uses.append((node, attribute, scope))

    def _bind_fixed(self, name: str, scope: Scope) -> None:
        scope.bound[name] = name
        scope.fixed.add(name)
        if name in scope.outer:
            self._pinned.add(name)

    # Each handler returns the children that are evaluated in the same scope.

    def _on_Name(self, node: ast.Name, scope: Scope) -> Iterable[ast.AST]:
        self._uses.append((node, "id", scope))
        if not isinstance(node.ctx, ast.Load):
            scope.bound[node.id] = node.id
            if isinstance(node.ctx, ast.Del):
                self._volatile.add(node.id)
        elif node.id in _READS_LOCALS:
            enclosing: Scope | None = scope
            while enclosing:
                enclosing.inspected, enclosing = True, enclosing.parent
        return ()

    def _on_Attribute(self, node: ast.Attribute, scope: Scope) -> Iterable[ast.AST]:
        through_builtins = node.attr in _READS_LOCALS and getattr(node.value, "id", "") == "builtins"
        self._frames_are_read |= node.attr in _READS_ANY_LOCALS or through_builtins
        return (node.value,)

    def _on_NamedExpr(self, node: ast.NamedExpr, scope: Scope) -> Iterable[ast.AST]:
        while scope.kind == "comprehension" and scope.parent:
            scope = scope.parent
        self._bind(node.target, "id", scope)
        self._volatile.add(node.target.id)
        return (node.value,)

    def _on_Lambda(self, node: Function | ast.Lambda, scope: Scope) -> Iterable[ast.AST | None]:
        parameters = tuple(parameter.arg for parameter in parameters_of(node.args))
        inner = Scope("function", scope, getattr(node, "name", ""), parameters, {p: p for p in parameters})
        inner.awaits = isinstance(node, ast.AsyncFunctionDef)
        self.scopes[node] = inner
        self._push(node.body if isinstance(node.body, list) else [node.body], inner)
        return (*node.args.defaults, *node.args.kw_defaults)

    def _on_FunctionDef(self, node: Function, scope: Scope) -> Iterable[ast.AST | None]:
        self._bind_fixed(node.name, scope)
        annotations = [node.returns, *(parameter.annotation for parameter in parameters_of(node.args))]
        self._pin([*annotations, *type_parameters(node)])
        return (*node.decorator_list, *annotations, *self._on_Lambda(node, scope))

    _on_AsyncFunctionDef = _on_FunctionDef

    def _on_ClassDef(self, node: ast.ClassDef, scope: Scope) -> Iterable[ast.AST]:
        self._bind_fixed(node.name, scope)
        self._pin(type_parameters(node))
        self.scopes[node] = Scope("class", scope, node.name)
        self._push(node.body, self.scopes[node])
        return (*node.decorator_list, *node.bases, *node.keywords)

    def _on_ListComp(self, node: Any, scope: Scope) -> Iterable[ast.AST]:
        inner = self.scopes[node] = Scope("comprehension", scope)
        first, *others = node.generators
        results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self._push([first.target, *first.ifs, *others, *results], inner)
        return (first.iter,)

    _on_SetComp = _on_DictComp = _on_GeneratorExp = _on_ListComp

    def _on_AnnAssign(self, node: ast.AnnAssign, scope: Scope) -> Iterable[ast.AST]:
        if scope.kind != "function":
            self._pin([node.annotation])
        if isinstance(node.target, ast.Name) and not node.simple and not node.value:
            return (node.annotation,)  # `(x): int` neither binds nor reads x.
        return ast.iter_child_nodes(node)

    def _on_TemplateStr(self, node: ast.expr, scope: Scope) -> Iterable[ast.AST]:
        self._pin([node])  # New in Python 3.14. Each field keeps its own text.
        return ast.iter_child_nodes(node)

    def _on_TypeAlias(self, node: Any, scope: Scope) -> Iterable[ast.AST]:
        self._bind_fixed(node.name.id, scope)
        self._pin([node.name, node.value, *node.type_params])
        return ()

    def _on_alias(self, node: ast.alias, scope: Scope) -> Iterable[ast.AST]:
        self._bind_fixed(node.asname or node.name.partition(".")[0], scope)
        return ()

    def _on_Global(self, node: ast.Global | ast.Nonlocal, scope: Scope) -> Iterable[ast.AST]:
        scope.redeclared.update(scope.outer.keys() & node.names)
        scope.outer.update(dict.fromkeys(node.names, type(node)))
        self._pinned.update(scope.fixed.intersection(node.names))
        return ()

    def _on_Nonlocal(self, node: ast.Nonlocal, scope: Scope) -> Iterable[ast.AST]:
        self._declarations.append((node, scope))
        self._volatile.update(node.names)
        return self._on_Global(node, scope)

    def _on_ExceptHandler(self, node: ast.ExceptHandler, scope: Scope) -> Iterable[ast.AST]:
        self._bind(node, "name", scope)
        self._volatile.add(node.name or "")
        return ast.iter_child_nodes(node)

    def _on_MatchAs(self, node: ast.pattern, scope: Scope) -> Iterable[ast.AST]:
        self._bind(node, "rest" if isinstance(node, ast.MatchMapping) else "name", scope)
        return ast.iter_child_nodes(node)

    _on_MatchStar = _on_MatchMapping = _on_MatchAs

    def _on_Yield(self, node: ast.expr, scope: Scope) -> Iterable[ast.AST]:
        scope.yields = True
        return ast.iter_child_nodes(node)

    _on_YieldFrom = _on_Yield


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    every = (
        *arguments.posonlyargs,
        *arguments.args,
        arguments.vararg,
        *arguments.kwonlyargs,
        arguments.kwarg,
    )
    return [parameter for parameter in every if parameter]


def type_parameters(node: ast.AST) -> list[ast.AST]:
    return getattr(node, "type_params", [])  # New in Python 3.12.
