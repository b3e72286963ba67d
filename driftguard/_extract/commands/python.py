"""Follows Python code through its syntax tree, with values traced through variables."""

from __future__ import annotations

import ast
import re
import warnings
from collections import ChainMap
from unicodedata import is_normalized

from driftguard._extract.commands.flow import (
    EMPTY,
    SECRETS,
    UNKNOWN,
    UNPARSED,
    Flow,
    merged,
    names_secret,
)
from driftguard._extract.commands.python_calls import PythonCall, PythonValue, apply
from driftguard._extract.commands.shell import Shell
from driftguard._extract.data import entry, word_list
from driftguard._extract.operation import Operation
from driftguard_core import Effect

_STEP = 30
"""What following one node costs, as so many characters."""
_FILE = "<code under guard>"
_SILENCED = ("ignore", None, Warning, re.compile(_FILE), 0)
_WORD_BREAKS = bytes(c if chr(c).isalnum() or c == 95 else 32 for c in range(128)) + b" " * 128
_RISKY = word_list("commands_code", "python.risky_names")
_NOTABLE = _RISKY | word_list("commands_code", "python.notable_names")
_STORING_METHODS = word_list("commands_code", "python.storing_methods")
_STARRED: dict[str, str] = entry("commands_code", "python.star_imports")
_NOTHING = PythonValue()


def follow_python(shell: Shell, source: str, stdin: Flow) -> Flow:
    """Record what the code does, and return what it prints."""
    # Most scripts name nothing that can reach outside them, and parsing is the whole cost.
    # "replace" is mostly a method of strings, so only the function of `os` counts.
    plain = source.replace("environ.setdefault(", "(").replace("os.replace", "os.rename")
    vocabulary = plain.encode("ascii", "replace").translate(_WORD_BREAKS).decode().split()
    if _NOTABLE.isdisjoint(vocabulary) and not _may_hide_a_call(source):
        return stdin.changed
    try:
        tree = _parse(shell, source)
    except (SyntaxError, ValueError):
        # Another version of Python may accept it.
        from driftguard._extract.commands.other_languages import follow_by_calls

        if not _RISKY.isdisjoint(vocabulary):
            shell.operations.append(UNPARSED)
        return follow_by_calls(shell, source, "python", stdin)
    reader = _PythonReader(shell, stdin)
    reader.block(tree.body)
    return merged(reader.printed).changed


def _may_hide_a_call(source: str) -> bool:
    """Whether it builds a name at run time, has look-alike letters, or has a notebook's magic."""
    return (
        not is_normalized("NFKC", source)
        or ("getattr" in source and re.search(r"\bos\b|builtins", source) is not None)
        or ("!" in source and re.search(r"(?m)^[ \t]*+!", source) is not None)
        or source.startswith("%")
    )


def _parse(shell: Shell, source: str) -> ast.Module:
    # The compiler would warn the host about the agent's code, on a stray backslash for one.
    # Adding a filter makes the host's own once-only warnings repeat, so it is not done each time.
    if _SILENCED not in warnings.filters[:1]:
        warnings.filterwarnings("ignore", module=_FILE)
    try:
        return ast.parse(source.replace(UNKNOWN, "_"), _FILE)
    except SyntaxError:
        # A notebook's cell may hold shell lines and magics.
        for command in re.findall(r"(?m)^[ \t]*+(?:!|%(?=pip ))(.+)", source):
            shell.script(command)
        if source.startswith(("%%bash", "%%sh")):
            shell.script(source.partition("\n")[2])
            return ast.parse("")
        return ast.parse(re.sub(r"(?m)^([ \t]*+)[!%].*", r"\1pass", source), _FILE)


class _PythonReader:
    def __init__(self, shell: Shell, stdin: Flow) -> None:
        self.shell = shell
        self.names: ChainMap[str, PythonValue] = ChainMap()
        self.functions: dict[str, ast.FunctionDef | ast.AsyncFunctionDef] = {}
        self.stdin = stdin.changed
        self.printed: list[Flow] = []
        self.returned = _NOTHING

    def block(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            self.statement(node)

    def statement(self, node: ast.AST) -> None:
        self.shell.spend_text(_STEP)
        if isinstance(node, ast.Expr):
            self.evaluate(node.value)
        elif isinstance(node, ast.Assign):
            value = self.evaluate(node.value)
            for target in node.targets:
                self.bind(target, value)
        elif isinstance(node, ast.AnnAssign) and node.value:
            self.bind(node.target, self.evaluate(node.value))
        elif isinstance(node, ast.AugAssign):
            self.bind(node.target, self.joined([node.target, node.value]))
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if alias.asname:
                    self.names[alias.asname] = PythonValue(name=alias.name)
        elif isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            for name in _STARRED.get(node.module or "", "").split():
                self.names[name] = PythonValue(name=f"{node.module}.{name}")
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                self.names[alias.asname or alias.name] = PythonValue(
                    name=f"{node.module}.{alias.name}"
                )
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            self.enter(node, [], {})
            self.functions[node.name] = node
        elif isinstance(node, ast.Return) and node.value:
            self.returned = self.evaluate(node.value)
        elif isinstance(node, ast.withitem):
            value = self.evaluate(node.context_expr)
            if node.optional_vars:
                self.bind(node.optional_vars, value)
        elif isinstance(node, ast.For):
            source = self.evaluate(node.iter)
            items = [item for item in source.items if item.text != UNKNOWN][:8]
            for item in items or [PythonValue(flow=source.flow)]:
                self.bind(node.target, item)
                self.block(node.body)
            self.block(node.orelse)
        else:
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.expr):
                    self.evaluate(child)
                else:
                    self.statement(child)

    def enter(
        self,
        function: ast.FunctionDef | ast.AsyncFunctionDef,
        arguments: list[PythonValue],
        keywords: dict[str, PythonValue],
    ) -> PythonValue:
        """Follow a function's body with these arguments, and return its result."""
        self.shell.spend(_STEP * len(function.args.args))
        outer, self.names, self.returned = self.names, self.names.new_child(), _NOTHING
        parameters = [parameter.arg for parameter in function.args.args]
        self.names.update(dict.fromkeys(parameters, _NOTHING))
        self.names.update(zip(parameters, arguments, strict=False), **keywords)
        self.block(function.body)
        self.names = outer
        return self.returned

    def bind(self, target: ast.expr, value: PythonValue) -> None:
        self.shell.spend_text(_STEP)
        if isinstance(target, ast.Name):
            self.names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            for element in target.elts:
                self.bind(element, PythonValue(flow=value.flow))
        elif isinstance(target, ast.Subscript | ast.Attribute):
            self.taint(target.value, value.flow)

    def taint(self, holder: ast.expr, flow: Flow) -> None:
        """Note that content has been put into a variable, as by `append`."""
        if isinstance(holder, ast.Name) and flow is not EMPTY and holder.id in self.names:
            held = self.names[holder.id]
            self.names[holder.id] = held._replace(flow=held.flow | flow)

    def joined(self, nodes: list[ast.expr], separator: str = "") -> PythonValue:
        values = [self.evaluate(node) for node in nodes]
        text = separator.join(value.text for value in values)
        self.shell.spend_text(len(text))
        items = tuple(item for value in values for item in value.items)[:200]
        return PythonValue(text, _merged(values), items=items)

    def evaluate(self, node: ast.AST) -> PythonValue:
        """What is known of an expression. The calls in it are recorded."""
        self.shell.spend_text(_STEP)
        if isinstance(node, ast.Constant):
            if isinstance(node.value, bytes):
                return PythonValue(node.value.decode("latin-1"))
            return PythonValue(node.value) if isinstance(node.value, str) else _NOTHING
        if isinstance(node, ast.Name):
            value = self.names.get(node.id) or PythonValue(name=node.id)
            self.shell.spend_text(value.flow.size + len(value.text) // 16)
            return self.resolved(value)
        if isinstance(node, ast.Attribute):
            owner = self.evaluate(node.value)
            return self.resolved(
                PythonValue(flow=owner.flow, name=f"{owner.name[-99:]}.{node.attr}")
            )
        if isinstance(node, ast.Call):
            return self.call(node)
        if isinstance(node, ast.JoinedStr):
            return self.joined(node.values)
        if isinstance(node, ast.FormattedValue | ast.Await | ast.Starred):
            return self.evaluate(node.value)
        if isinstance(node, ast.BinOp):
            joined = self.joined([node.left, node.right], "/" * isinstance(node.op, ast.Div))
            return joined._replace(name="Path()") if isinstance(node.op, ast.Div) else joined
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            items = [self.evaluate(element) for element in node.elts]
            return PythonValue(flow=_merged(items), items=tuple(items))
        if isinstance(node, ast.Subscript):
            owner, key = self.evaluate(node.value), self.evaluate(node.slice)
            return _variable(key) if owner.name == "os.environ" else PythonValue(flow=owner.flow)
        if isinstance(node, ast.comprehension):
            source = PythonValue(flow=self.evaluate(node.iter).flow)
            self.bind(node.target, source)
            return PythonValue(flow=_merged([source, *map(self.evaluate, node.ifs)]))
        children = [child for child in ast.iter_child_nodes(node) if child._fields]
        # A comprehension's variables are bound before its result is worked out.
        children.sort(key=lambda child: not isinstance(child, ast.comprehension))
        return PythonValue(flow=_merged([self.evaluate(child) for child in children]))

    def resolved(self, value: PythonValue) -> PythonValue:
        if value.name == "os.environ":
            return value._replace(flow=SECRETS)
        return value._replace(flow=self.stdin) if value.name == "sys.stdin" else value

    def call(self, node: ast.Call) -> PythonValue:
        arguments = [self.evaluate(argument) for argument in node.args]
        keywords = {keyword.arg or "": self.evaluate(keyword.value) for keyword in node.keywords}
        carried = _merged([*arguments, *keywords.values()])
        if isinstance(node.func, ast.Attribute):
            owner = self.evaluate(node.func.value)
            name = f"{owner.name[-99:]}.{node.func.attr}"
            if node.func.attr in _STORING_METHODS:
                self.taint(node.func.value, carried)
        else:
            owner, name = _NOTHING, self.evaluate(node.func).name
        if name in ("print", "sys.stdout.write"):
            self.printed.append(carried)
            if carried.exposure:
                self.shell.operations.append(
                    Operation(Effect.READ, "reads the environment", exposure=carried.exposure)
                )
            return _NOTHING
        if name in ("os.getenv", "os.environ.get") and arguments:
            return _variable(arguments[0])
        if function := self.functions.pop(name, None):  # Out of reach meanwhile, so recursion ends.
            result = self.enter(function, arguments, keywords)
            self.functions[name] = function
            return result
        return apply(PythonCall(self.shell, name, owner, arguments, keywords, carried))


def _variable(key: PythonValue) -> PythonValue:
    """The value of a variable of the environment."""
    if key.text == "HOME":
        return PythonValue("~")
    return PythonValue(flow=SECRETS if key.text == UNKNOWN or names_secret(key.text) else EMPTY)


def _merged(values: list[PythonValue]) -> Flow:
    return merged(value.flow for value in values)
