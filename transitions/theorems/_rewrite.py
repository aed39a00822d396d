"""A copy of a function whose comparisons and calls go through a watcher.

Python offers no way to see the operands of ``a <= b`` between floats. So, as pytest does with
assertions, the function is compiled again from its source, with these replacements:

    a <= b      watcher.compare("a <= b", "LtE", a, b)
    f(x)        watcher.callee(f)(x)
    a / b       watcher.divide(a, b)
    0.5         watcher.literal(0.5)
    T.matrix    watcher.matrix(T)
"""

import ast
import inspect
import sys
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any, TypeGuard

_WATCHER = "__watcher__"


def _watch(method: str, *arguments: ast.expr) -> ast.Call:
    function = ast.Attribute(ast.Name(_WATCHER, ast.Load()), method, ast.Load())
    return ast.Call(function, list(arguments), [])


class _Rewriter(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        texts = [ast.unparse(operand) for operand in (node.left, *node.comparators)]
        operands = [self.visit(operand) for operand in (node.left, *node.comparators)]
        links: list[ast.expr] = []
        for i, op in enumerate(node.ops):
            if isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn):
                links.append(ast.Compare(operands[i], [op], [operands[i + 1]]))
                continue
            text = ast.unparse(ast.Compare(ast.Name(texts[i]), [op], [ast.Name(texts[i + 1])]))
            names = ast.Constant(text), ast.Constant(type(op).__name__)
            links.append(_watch("compare", *names, *operands[i : i + 2]))
        return links[0] if len(links) == 1 else ast.BoolOp(ast.And(), links)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if getattr(node.func, "id", None) not in ("super", "locals"):  # They read their caller.
            node.func = _watch("callee", node.func)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return _watch("divide", node.left, node.right) if isinstance(node.op, ast.Div) else node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return _watch("literal", node) if isinstance(node.value, float) else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        is_read = node.attr == "matrix" and isinstance(node.ctx, ast.Load)
        return _watch("matrix", node.value) if is_read else node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.pattern:
        return node  # A pattern cannot hold a call.


def _source(function: FunctionType) -> str:
    """The whole file or notebook cell in which it was written; empty if that is lost."""
    if function.__code__.co_filename == "<string>" and sys.argv[:1] == ["-c"]:
        return sys.orig_argv[-len(sys.argv)]
    try:
        return "".join(inspect.findsource(function)[0])
    except OSError:
        return ""


def _encloses(node: Any, code: CodeType) -> bool:
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    return all(
        start <= (line, column) and (end_line, end_column) <= end
        for line, end_line, column, end_column in code.co_positions()
        if column or end_column
    )


def _defines(node: ast.AST, code: CodeType) -> TypeGuard[ast.FunctionDef | ast.Lambda]:
    if isinstance(node, ast.FunctionDef):
        line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
        return (node.name, line) == (code.co_name, code.co_firstlineno)
    if isinstance(node, ast.Lambda):
        is_there = (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno)
        return is_there and _encloses(node.body, code)
    return False


def _definition(code: CodeType, source: str) -> ast.FunctionDef | ast.Lambda | None:
    try:
        found = [node for node in ast.walk(ast.parse(source)) if _defines(node, code)]
    except SyntaxError:
        return None
    return found[-1] if found else None  # Of nested lambdas, the walk meets the innermost last.


def _last_code(code: CodeType) -> CodeType:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]


@lru_cache(maxsize=256)
def _rewritten(code: CodeType, source: str) -> CodeType | None:
    if (node := _definition(code, source)) is None:
        return None
    # The outer function makes free variables of the names that were free in the original.
    names = ", ".join((_WATCHER, *code.co_freevars))
    module: Any = ast.parse(f"def outer({names}):\n def {_WATCHER}copy(): pass")
    inner = module.body[0].body[0]
    body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
    inner.args, inner.body = node.args, [_Rewriter().visit(statement) for statement in body]
    compiled = compile(ast.fix_missing_locations(module), code.co_filename, "exec")
    return _last_code(_last_code(compiled))


def watched(function: FunctionType, watcher: object) -> FunctionType | None:
    """The copy, or None if Python has not kept the function's source."""
    original = function.__code__
    if _WATCHER in original.co_freevars:  # It was defined inside a copy.
        return function
    if (code := _rewritten(original, _source(function))) is None:
        return None
    cells = dict(zip(original.co_freevars, function.__closure__ or (), strict=True))
    cells[_WATCHER] = CellType(watcher)
    closure = tuple(cells[name] for name in code.co_freevars)
    copy = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
