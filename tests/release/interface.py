"""Describes the public interface as JSON data, and says where one description breaks another.

Adapters and hooks are read from source, so that no framework is needed and files may move.
"""

import ast
import dataclasses
import enum
import inspect
import io
import re
import textwrap
import tomllib
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

import driftguard
from driftguard.__main__ import main

ROOT = Path(driftguard.__file__).parent.parent
MODULES = ["driftguard", "driftguard_core"] + [
    f"driftguard.{path.stem}" for path in sorted(ROOT.glob("driftguard/[!_]*.py"))
]
PROTOCOLS = {f"__{name}__" for name in "add call contains enter exit getitem iter len".split()}
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
REQUIRED = "required"


def describe():
    """Each public thing by its name, with what callers rely on."""
    parts = (_modules(), _dictionaries(), _adapters(), _hooks(), _commands(), _packaging())
    return {name: facts for part in parts for name, facts in part}


def breaks(old, new):
    """What a program written for `old` could trip over in `new`."""
    for name, facts in old.items():
        if name not in new:
            yield f"{name} is gone"
            continue
        for key, was in facts.items():
            now = new[name].get(key)
            if key == "parameters":
                fits = now is not None and _takes_the_same_calls(was, now)
            elif key == "includes":
                fits = set(was) <= set(now or ())
            else:
                fits = was == now
            if not fits:
                yield f"{name}: {key} was {was}, and is {now}"
    for name in new.keys() - old.keys():
        if new[name].get(REQUIRED) and name.rpartition(" ")[0] in old:
            yield f"{name} is new and required"


def additions(old, new):
    """The names, parameters and keys that `new` has and `old` lacks."""

    found = [name for name in new if name not in old and not name.endswith((" --help", " -h"))]
    for name in old.keys() & new.keys():
        was, now = old[name], new[name]
        known = {given[0] for given in was.get("parameters", ())}
        # A field is a name of its own, and is not listed again as a parameter.
        more = (given[0] for given in now.get("parameters", ()) if given[0] not in known)
        found += (f"{name}({given})" for given in more if f"{name}.{given}" not in new)
        if not name.startswith("driftguard"):
            keys = set(now.get("includes", ())) - set(was.get("includes", ()))
            found += (f"{name}: {key}" for key in keys)
    return sorted(found)


def _takes_the_same_calls(old, new):
    """Each parameter is [name, kind, default]."""
    for place, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR_"):
            found = [p for p in new if p[1] == kind]
        elif kind == "KEYWORD_ONLY":
            found = [p for p in new if p[0] == name and p[1] in (kind, "POSITIONAL_OR_KEYWORD")]
        else:
            found = [p for p in new[place : place + 1] if p[:2] == [name, kind]]
        if not found or default not in (REQUIRED, found[0][2]):
            return False
    known = {name for name, _, _ in old}
    return all(n in known or d != REQUIRED or kind.startswith("VAR_") for n, kind, d in new)


def _is_public(name):
    return not name.startswith("_") or name in PROTOCOLS


def _modules():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                yield from _class(path, value)
            elif inspect.isfunction(value):
                yield path, _function(value)
            elif isinstance(value, tuple):
                yield path, {"includes": list(value)}
            else:
                yield path, {"value": value} if isinstance(value, str | int) else {}


def _class(path, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("driftguard")]
    facts = {"includes": [base.__name__ for base in cls.__mro__ if base.__module__ == "builtins"]}
    members = {name for base in own for name in vars(base)}
    if issubclass(cls, enum.Enum):
        members -= set(cls.__members__)
        for name, member in cls.__members__.items():
            yield f"{path}.{name}", {"value": member.value}
    elif not getattr(cls, "_is_protocol", False):
        if any("__init__" in vars(base) or "__new__" in vars(base) for base in own):
            facts["parameters"] = _function(cls)["parameters"]
        facts["abstract"] = sorted(getattr(cls, "__abstractmethods__", ()))
    if dataclasses.is_dataclass(cls):
        traits = {"hashable": cls.__hash__, "mutable": not cls.__dataclass_params__.frozen}
        facts["includes"] += [trait for trait, holds in traits.items() if holds]
        names = filter(_is_public, (field.name for field in dataclasses.fields(cls)))
        facts["includes"] += [f"field {name}" for name in names]
    yield path, facts
    for base in own:
        members |= {*inspect.get_annotations(base), *_set_in_init(base)}
    for name in sorted(filter(_is_public, members)):
        member = getattr(cls, name, None)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        yield f"{path}.{name}", _function(member) if is_method else {}


def _set_in_init(cls):
    init = vars(cls).get("__init__")
    if not inspect.isfunction(init) or not Path(init.__code__.co_filename).is_file():
        return
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(init)))):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if ast.unparse(node.value) == "self":
                yield node.attr


def _function(function):
    fields = dataclasses.fields(function) if dataclasses.is_dataclass(function) else ()
    made = {f.name: f.default_factory() for f in fields if callable(f.default_factory)}
    parameters = [
        [name, p.kind.name, _shown(made.get(name, p.default))]
        for name, p in inspect.signature(function).parameters.items()
        if _is_public(name)
    ]
    return {"parameters": parameters, "async": inspect.iscoroutinefunction(function)}


def _shown(value):
    if value is inspect.Parameter.empty:
        return REQUIRED
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(_shown, value))) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_shown, value)) + "]"
    if isinstance(value, driftguard.PolicyThreshold):
        return f"{value.action.name} from {value.prob_threshold}"
    return repr(value) if isinstance(value, str | int | float | dict | None) else "an object"


def _dictionaries():
    session = driftguard.Session()
    verdict = session.gate("wipe_all_data").to_dict()
    yield "keys of a verdict", {"includes": sorted(verdict)}
    yield "keys of a verdict's call", {"includes": sorted(verdict["tool_call"])}
    yield "keys of a state", {"includes": sorted(session.state.to_dict())}
    yield "keys of a summary", {"includes": sorted(session.summary())}
    yield "keys of an audit entry", {"includes": sorted(session.audit_log[0].to_dict())}


def _trees(folder):
    return [ast.parse(path.read_bytes()) for path in sorted(folder.rglob("*.py"))]


def _written(node):
    """As `_function`, from source."""
    given = node.args
    positional = [(arg, "POSITIONAL_ONLY") for arg in given.posonlyargs]
    positional += [(arg, "POSITIONAL_OR_KEYWORD") for arg in given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    rows = [(*pair, default) for pair, default in zip(positional, defaults, strict=True)]
    rows.append((given.vararg, "VAR_POSITIONAL", None))
    keywords = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    rows += [(arg, "KEYWORD_ONLY", default) for arg, default in keywords]
    rows.append((given.kwarg, "VAR_KEYWORD", None))
    parameters = [
        [arg.arg, kind, ast.unparse(default) if default else REQUIRED]
        for arg, kind, default in rows
        if arg and arg.arg != "self" and _is_public(arg.arg)
    ]
    return {"parameters": parameters, "async": isinstance(node, ast.AsyncFunctionDef)}


def _adapters():
    for init in sorted(ROOT.glob("adapters/*/__init__.py")):
        package, top = init.parent.name, ast.parse(init.read_bytes()).body
        exported = [node.name for node in top if isinstance(node, FUNCTIONS)]
        for node in top:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
                exported += ast.literal_eval(node.value)
        for node in (node for tree in _trees(init.parent) for node in tree.body):
            if getattr(node, "name", None) not in filter(_is_public, exported):
                continue
            if isinstance(node, ast.ClassDef):
                (node_init,) = (n for n in node.body if getattr(n, "name", "") == "__init__")
                yield f"{package}.{node.name}", _written(node_init)
            else:
                yield f"{package}.{node.name}", _written(node)
    nodes = [node for tree in _trees(ROOT / "adapters/driftguard_mcp") for node in ast.walk(tree)]
    for node in nodes:
        if isinstance(node, FUNCTIONS) and node.name.startswith("dg_"):
            yield f"MCP tool {node.name}", {"parameters": _written(node)["parameters"]}


def _hooks():
    for node in (node for tree in _trees(ROOT / "driftguard_core") for node in ast.walk(tree)):
        marks = "".join(map(ast.unparse, getattr(node, "decorator_list", ())))
        if marks.startswith("hookspec"):
            # A plugin takes its arguments by name, and may leave some out.
            arguments = [arg.arg for arg in node.args.args]
            yield f"hook {node.name}", {"includes": arguments, "first": "firstresult=True" in marks}


def _help(command):
    with redirect_stdout(io.StringIO()) as output:
        assert main([*command.split(), "--help"]) == 0
    return output.getvalue()


def _commands():
    listed = re.findall(r"^  ([a-z-]+)  ", _help("").partition("Commands:")[2], re.M)
    for command in ["", *listed, "hook install"]:
        text, path = _help(command), f"command driftguard {command}".strip()
        usage = re.sub(r"\[[^\[\]]*\]", "", text.partition("\n\n")[0])
        yield path, {"required arguments": len(re.findall(r"\b[A-Z]{2,}\b", usage))}
        for entry in re.findall(r"^  (-.*(?:\n {4,}.*)*)", text, re.M):
            names, about = re.split(r" {2,}|\n|$", entry, maxsplit=1)
            about = " ".join(about.split())
            facts = {"takes a value": not names.split()[-1].startswith("-")}
            if default := re.search(r"\[default: ([^;\]]*)", about):
                facts["default"] = default[1]
            for flag in re.findall(r"(?<!\S)--?[a-z][a-z-]*", names):
                yield f"{path} {flag}", facts | {REQUIRED: "[required]" in about}


def _packaging():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    yield "extras", {"includes": sorted(project["optional-dependencies"])}
    for group, points in {"scripts": project["scripts"], **project["entry-points"]}.items():
        for name, target in points.items():
            yield f"entry point {group} {name}", {"target": target}
