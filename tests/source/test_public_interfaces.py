"""The source uses no private name of Python or of a library: any release may change those."""

import ast
import inspect
import pkgutil
from collections import namedtuple
from importlib import import_module
from pathlib import Path

import pytest

import agister

pytestmark = pytest.mark.slow

SOURCE = Path(agister.__file__).parent
DOCUMENTED = {*dir(namedtuple("Any", "")), "_exit"}  # public, despite their underscores


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def names_defined(node):
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
            return [name]
    return []


def names_used(node):
    match node:
        case ast.Attribute(attr=name):
            return [name]
        case ast.Call(ast.Name("getattr" | "setattr"), [_, ast.Constant(str(name)), *_]):
            return [name]
        case ast.Import(aliases):
            return [part for alias in aliases for part in alias.name.split(".")]
        case ast.ImportFrom(module, aliases):
            return [*module.split("."), *(alias.name for alias in aliases)]
    return []


def test_every_private_name_in_use_is_the_projects_own():
    nodes = [
        (path.relative_to(SOURCE), node)
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
    ]
    own = {name for _, node in nodes for name in names_defined(node)} | DOCUMENTED
    foreign = [
        f"{path}:{node.lineno} {name}"
        for path, node in nodes
        for name in names_used(node)
        if is_private(name) and name not in own
    ]
    assert foreign == []


def test_no_class_overrides_a_private_method_of_a_library():
    names = [found.name for found in pkgutil.walk_packages([str(SOURCE)], "agister.")]
    modules = [import_module(name) for name in names if name != "agister.__main__"]
    overridden = [
        f"{module.__name__}.{cls.__name__}.{name}"
        for module in modules
        for _, cls in inspect.getmembers(module, inspect.isclass)
        for name, value in vars(cls).items()
        if cls.__module__ == module.__name__ and inspect.isfunction(value) and is_private(name)
        for base in cls.__mro__
        if not base.__module__.startswith("agister.") and name in vars(base)
    ]
    assert overridden == []
