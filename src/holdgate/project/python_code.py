"""The paths and the keys of params that Python code names, found without running it.

Only code that a script can reach counts. So a module may keep the test file's name for the stage that writes it, and
be imported by the stage that trains.
"""

import ast
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from holdgate.frozen import frozen

# Stands for a part of a path that is known only when the code runs.
UNKNOWN = "\0"
_JOINS = frozenset({"Path", "PurePath", "join", "joinpath"})
_KEEPS_A_PATH = frozenset({"str", "resolve", "absolute", "abspath", "as_posix"})
_OPENS = re.compile(r"open|read_|scan_|glob|walk|listdir|iterdir|folder|directory", re.IGNORECASE)
_MAIN = "__name__ == '__main__'"
_DEEPEST = 20


@frozen
class Named:
    """A path, or a chain of keys such as `params["data"]["test"]`, and where it stands."""

    file: Path
    line: int
    path: str = ""
    keys: tuple[str, ...] = ()


@dataclass(eq=False)
class Module:
    """A Python file, with the names that it defines and imports."""

    file: Path
    tree: ast.Module
    # The names that are given a value just once, the top-level functions and classes, and what is imported.
    values: dict[str, ast.expr] = field(default_factory=dict)
    definitions: dict[str, ast.stmt] = field(default_factory=dict)
    imports: dict[str, str] = field(default_factory=dict)
    starred: list[str] = field(default_factory=list)
    # Those of the values that are attributes of a class.
    fields: set[str] = field(default_factory=set)

    @staticmethod
    def of(file: Path, tree: ast.Module) -> "Module":
        module = Module(file, tree)
        nodes = list(ast.walk(tree))
        stored = Counter(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        stored.update(node.arg for node in nodes if isinstance(node, ast.arg))
        for node in nodes:
            name = _assigned(node)
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and stored[name] == 1:
                module.values[name] = node.value
            elif isinstance(node, ast.Import | ast.ImportFrom):
                module._note_import(node)
            elif isinstance(node, ast.ClassDef):
                module.fields.update(map(_assigned, node.body))
        for node in tree.body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                module.definitions[node.name] = node
        return module

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        package = ""
        if isinstance(node, ast.ImportFrom):
            package = "." * node.level
            if node.module:
                package += f"{node.module}."
        for alias in node.names:
            if alias.name == "*":
                self.starred.append(package.removesuffix("."))
            else:
                self.imports[alias.asname or alias.name] = package + alias.name


# Finds the project's own module of a dotted name, as another one imports it.
Importer = Callable[[Module, str], Module | None]


class Walk:
    """A walk through all the code that some scripts can reach."""

    def __init__(self, importer: Importer) -> None:
        self._named: list[Named] = []
        self._importer = importer
        self._seen: set[ast.AST] = set()
        self._waiting: deque[tuple[Module, ast.AST]] = deque()
        # The paths that classes keep as attributes, and the names of all attributes that are used.
        self._fields: list[tuple[str, Named]] = []
        self._attributes: set[str] = set()

    def named(self) -> list[Named]:
        """List the paths and keys that were met on the way."""
        used_fields = [named for name, named in self._fields if name in self._attributes]
        return [*self._named, *used_fields]

    def run(self, module: Module, *, as_script: bool) -> None:
        """Follow what runs when the module is run as a script, or else imported."""
        self._enter(module, as_script=as_script)
        # A queue, and no recursion, since a chain of imports and calls may be of any length.
        while self._waiting:
            self._inspect(*self._waiting.popleft())

    def _enter(self, module: Module, *, as_script: bool) -> None:
        """Queue those of a module's top-level statements that run. A definition waits until it is used."""
        for node in module.tree.body:
            if node in module.definitions.values():
                # A decorator, such as click's, may call the function.
                is_reached = as_script and bool(getattr(node, "decorator_list", ()))
            else:
                is_main_block = isinstance(node, ast.If) and ast.unparse(node.test) == _MAIN
                is_reached = as_script or not is_main_block
            if is_reached:
                self._visit(module, node)

    def _visit(self, module: Module, node: ast.AST) -> None:
        """Queue a node, unless it has been queued before."""
        if node not in self._seen:
            self._seen.add(node)
            self._waiting.append((module, node))

    def _inspect(self, module: Module, node: ast.AST) -> None:
        """Note what one node names, and queue what it leads to."""
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            # A docstring.
            return
        name = _assigned(node)
        if isinstance(node, ast.Import | ast.ImportFrom):
            self._import(module, node)
        elif name in module.values and self._is_constant(module, module.values[name]):
            # A constant counts where it is used, and not where it is defined.
            value = module.values[name]
            if name in module.fields:
                self._fields.append((name, Named(module.file, value.lineno, self._path(module, value))))
        elif isinstance(node, ast.expr):
            self._visit_expression(module, node)
        else:
            self._visit_children(module, node)

    def _visit_children(self, module: Module, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            self._visit(module, child)

    def _visit_expression(self, module: Module, node: ast.expr) -> None:
        """Note the keys and the path in an expression, and queue the definitions that it uses."""
        if isinstance(node, ast.Attribute):
            self._attributes.add(node.attr)
        for keys in self._chains(module, node):
            self._named.append(Named(module.file, node.lineno, keys=keys))
        path = self._path(module, node)
        if path != UNKNOWN:
            self._note_path(module, node, path)
            return
        if isinstance(node, ast.Call) and _OPENS.search(_called(node)):
            for opened in _opened_by(node):
                self._named.append(Named(module.file, node.lineno, self._path(module, opened)))
        home, target = self._resolve(module, node)
        if target is not None:
            self._visit(home, target)
        if target is None or isinstance(node, ast.Attribute):
            self._visit_children(module, node)

    def _note_path(self, module: Module, node: ast.expr, path: str) -> None:
        """Note a path, and queue those of its parts that are not known, since they may name more."""
        # A bare word, such as "test" or "images", is far more often a key than a folder.
        if "/" in path or "." in path:
            self._named.append(Named(module.file, node.lineno, path))
        for part in _parts(node):
            if self._path(module, part) == UNKNOWN:
                self._visit(module, part)

    def _import(self, module: Module, node: ast.Import | ast.ImportFrom) -> None:
        """Enter the project's own modules that an import statement loads."""
        probe = Module.of(module.file, ast.Module([node], []))
        names = [*probe.imports.values(), *probe.starred]
        # In `from a import b`, either a.b or a is the module.
        packages = [name.rpartition(".")[0] for name in names]
        for name in (*names, *packages):
            imported = self._importer(module, name)
            if imported is not None:
                self._enter(imported, as_script=False)

    def _resolve(self, module: Module, node: ast.expr) -> tuple[Module, ast.AST | None]:
        """Find the value or definition that a name stands for, with the module that holds it."""
        if isinstance(node, ast.Name):
            return self._look_up(module, node.id, _DEEPEST)
        if isinstance(node, ast.Attribute) and _dotted(node.value) in module.imports:
            imported = self._importer(module, module.imports[_dotted(node.value)])
            if imported is not None:
                return self._look_up(imported, node.attr, _DEEPEST)
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
            return self._entry(module, node.value, node.slice.value)
        return module, None

    def _look_up(self, module: Module, name: str, depth: int) -> tuple[Module, ast.AST | None]:
        """Find a name in a module, or in those that it imports it from. `depth` ends a circle of imports."""
        target: ast.AST | None = module.values.get(name) or module.definitions.get(name)
        if target is not None or depth == 0:
            return module, target
        if name in module.imports:
            origins = [module.imports[name]]
        else:
            origins = [f"{package}.{name}" for package in module.starred]
        for origin in origins:
            package, _, original = origin.rpartition(".")
            other = self._importer(module, package)
            if other is not None:
                home, target = self._look_up(other, original, depth // 2)
                if target is not None:
                    return home, target
        return module, None

    def _entry(self, module: Module, mapping: ast.expr, key: object) -> tuple[Module, ast.AST | None]:
        """Find one value of a dict that is written out, such as a table of paths."""
        if isinstance(mapping, ast.Subscript):
            return module, None
        home, target = self._resolve(module, mapping)
        if isinstance(target, ast.Dict):
            for stated, value in zip(target.keys, target.values, strict=True):
                if isinstance(stated, ast.Constant) and stated.value == key:
                    return home, value
        return module, None

    def _is_constant(self, module: Module, node: ast.expr) -> bool:
        """Whether an expression is a path, or a dict of paths."""
        if isinstance(node, ast.Dict):
            return all(self._is_constant(module, value) for value in node.values)
        return self._path(module, node) != UNKNOWN

    def _path(self, module: Module, node: ast.AST, depth: int = _DEEPEST) -> str:
        """Give the text of an expression that could be a path, with UNKNOWN for each part that is not known."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value
        if depth == 0 or not isinstance(node, ast.expr):
            return UNKNOWN
        home, target = self._resolve(module, node)
        if target is not None:
            return self._path(home, target, depth - 1)
        texts = [self._path(module, part, depth - 1) for part in _parts(node)]
        if all(text == UNKNOWN for text in texts):
            return UNKNOWN
        is_joined = isinstance(node, ast.Call) or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div))
        if is_joined:
            return "/".join(texts)
        return "".join(texts)

    def _chains(self, module: Module, node: ast.expr) -> Iterator[tuple[str, ...]]:
        """Yield the keys that lead to a value. The last also comes alone, unless it is a plain word after a dot."""
        keys: list[str] = []
        inner: ast.AST | None = node
        for _ in range(_DEEPEST):
            key, holder = _key_and_holder(inner)
            if holder is not None:
                keys.insert(0, key)
                inner = holder
            elif isinstance(inner, ast.Name):
                module, inner = self._resolve(module, inner)
            else:
                break
        if len(keys) > 1:
            yield tuple(keys)
        if keys and (isinstance(node, ast.Subscript | ast.Call) or "_" in keys[-1]):
            yield (keys[-1],)


def _assigned(node: ast.AST) -> str:
    """Give the one name that a statement assigns to, or else an empty text."""
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""


def _dotted(node: ast.expr) -> str:
    """Give a name such as `package.module` as it is written. Any other expression gives an empty text."""
    names: list[str] = []
    while isinstance(node, ast.Attribute):
        names.insert(0, node.attr)
        node = node.value
    if not isinstance(node, ast.Name):
        return ""
    return ".".join([node.id, *names])


def _called(call: ast.Call) -> str:
    """Give the name of the function or method that is called, or else an empty text."""
    match call.func:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return ""


def _opened_by(call: ast.Call) -> list[ast.expr]:
    """List what a call may open: its first argument, and the object whose method it is."""
    if isinstance(call.func, ast.Attribute):
        return [*call.args[:1], call.func.value]
    return call.args[:1]


def _parts(node: ast.expr) -> list[ast.expr]:
    """List the expressions that are put together, if this one puts a path together."""
    match node:
        case ast.BinOp(op=ast.Div() | ast.Add()):
            return [node.left, node.right]
        case ast.JoinedStr():
            return node.values
        case ast.FormattedValue():
            return [node.value]
        case ast.Call(func=ast.Attribute(attr=name, value=owner)) if name in {"joinpath", *_KEEPS_A_PATH} - {"abspath"}:
            return [owner, *node.args]
        case ast.Call() if _called(node) in _JOINS | _KEEPS_A_PATH:
            return node.args
    return []


def _key_and_holder(node: ast.AST | None) -> tuple[str, ast.expr | None]:
    """Take `holder.key`, `holder["key"]` or `holder.get("key")` apart. Anything else has no holder."""
    match node:
        case ast.Attribute(attr=key, value=holder) | ast.Subscript(slice=ast.Constant(value=str(key)), value=holder):
            return key, holder
        case ast.Call(func=ast.Attribute(attr="get", value=holder), args=[ast.Constant(value=str(key)), *_]):
            return key, holder
    return "", None
