"""From plain, annotated Python modules to one source in Cython's pure-Python mode.

The modules run as they stand, and mypy checks them. In all of them an integer with an upper-case
name becomes a literal, so a chain of `elif`s on such names is a C switch, and an index is never checked.
A module that imports `cython` makes its own declarations. The others get these:

- `int`, `bool` and `float` in annotations are C's 64-bit integer, boolean and double. Locals are inferred.
- A class is a C struct. Its fields are what `__init__` assigns; `array("H", ...)` is a C array, of zeros.
- A function is a C function, as is a method that is named `_*` or `on_*`. Python cannot call these,
  and they must not raise. `@inline` copies a function into its callers, and `unlikely` moves a case aside.
- `//` and `%` are for numbers that are not negative.
"""

import ast
import importlib
import pickle
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

PRELUDE = """\
# cython: infer_types=True, cdivision=True, boundscheck=False, wraparound=False, auto_pickle=False
# cython: binding=False, legacy_implicit_noexcept=True, show_performance_hints=False
import cython
"""
C_TYPES = {"int": "cython.longlong", "bool": "cython.bint", "float": "cython.double"}
ARRAY_TYPES = {"B": "cython.uchar", "H": "cython.ushort", "i": "cython.int", "q": "cython.longlong"}
PACKAGE = Path(__file__).resolve().parent


def joined(files: Sequence[Path], constants: Mapping[str, object]) -> str:
    """`constants` are for modules that import `cython`, which may not run uncompiled."""
    names = [_module_name(file) for file in files]
    parts = [PRELUDE]
    for file, name in zip(files, names, strict=True):
        text = file.read_text(encoding="utf-8")
        tree = ast.parse(text)
        tree.body = [node for node in tree.body if not _imports_from(node, names)]
        if re.search(r"^(import|from) cython\b", text, re.MULTILINE):
            tree = _Literals(constants).visit(tree)
        else:
            tree = _Declarer(vars(importlib.import_module(name))).visit(tree)
        parts.append(ast.unparse(ast.fix_missing_locations(tree)))
    return "\n".join(parts)


def _module_name(file: Path) -> str:
    return ".".join([str(__package__), *file.resolve().relative_to(PACKAGE).with_suffix("").parts])


def _imports_from(node: ast.stmt, modules: Sequence[str]) -> bool:
    return isinstance(node, ast.ImportFrom) and (node.level > 0 or node.module in modules)


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _c_type(annotation: ast.expr | None) -> ast.expr | None:
    if annotation is None:
        return None
    text = ast.unparse(annotation).strip("'")
    if "[" in text or "|" in text:
        return _expression("object")
    return _expression(C_TYPES.get(text, text))


class _Literals(ast.NodeTransformer):
    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self.namespace = dict(namespace)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._literal(node, self.namespace.get(node.id)) if node.id.isupper() else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if node.attr.isupper() and isinstance(node.value, ast.Name):
            return self._literal(node, getattr(self.namespace.get(node.value.id), node.attr, None))
        return self.generic_visit(node)

    def _literal(self, node: ast.Name | ast.Attribute, value: object) -> ast.expr:
        if type(value) is not int or not isinstance(node.ctx, ast.Load):
            return node
        return self._number(value)

    def _number(self, value: int) -> ast.expr:
        return ast.Constant(value)


class _Declarer(_Literals):
    in_class = False

    def _number(self, value: int) -> ast.expr:
        large = abs(value) >> 31  # Cython would make it a Python object
        return _expression(f"cython.cast(cython.longlong, {value})") if large else ast.Constant(value)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) == "unlikely":
            node.func = _expression("cython.unlikely")
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        names = [each.id for each in ast.walk(node.targets[0]) if isinstance(each, ast.Name)]
        if all(name.isupper() and type(self.namespace.get(name)) is int for name in names):
            return None  # every use is a literal
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.annotation = _c_type(node.annotation) or node.annotation
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        fields = []
        for method in node.body:
            if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                declared = [self._field(statement) for statement in method.body]
                fields += [ast.parse(text).body[0] for text in declared if text]
                pairs = zip(method.body, declared, strict=True)
                method.body = [statement for statement, text in pairs if not text.endswith("]")]
        self.in_class = True
        self.generic_visit(node)
        self.in_class = False
        node.body[1:1] = fields  # after the docstring
        node.decorator_list = [_expression("cython.cclass")]
        return node

    def _field(self, statement: ast.stmt) -> str:
        """The declaration of the field that a statement of `__init__` assigns, if it does."""
        match statement:
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], ast.Call(ast.Name("array")) as call):
                made = eval(ast.unparse(call), self.namespace)
                return f"{name}: {ARRAY_TYPES[made.typecode]}[{len(made)}]"
            case ast.AnnAssign(ast.Attribute(ast.Name("self"), name), annotation):
                kind = ast.unparse(_c_type(annotation) or annotation)
                return f"{name} = cython.declare({kind}, visibility='public')"
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], value):
                kind = C_TYPES[type(eval(ast.unparse(value), self.namespace)).__name__]
                return f"{name} = cython.declare({kind}, visibility='public')"
        return ""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        inline = any(ast.unparse(each) == "inline" for each in node.decorator_list)
        in_c = not self.in_class or bool(re.match("_[a-z]|on_", node.name))
        self.generic_visit(node)
        for argument in node.args.args:
            argument.annotation = _c_type(argument.annotation)
        if not in_c:
            node.returns = None
            return node
        returns_nothing = node.returns is None or ast.unparse(node.returns) == "None"
        node.returns = _expression("cython.void") if returns_nothing else _c_type(node.returns)
        node.decorator_list = [_expression("cython.cfunc")] + [_expression("cython.inline")] * inline
        return node


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(joined(*pickle.loads(Path(sys.argv[1]).read_bytes())), encoding="utf-8")
