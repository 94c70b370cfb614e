"""Find where an attempt's own files would keep a test from judging it."""

import ast
import doctest
import posixpath
import re
from collections.abc import Collection, Iterator

from agister.experiments.bundle import Bundle
from agister.experiments.model import Files

_SKIPS = re.compile(
    rb"\b(?:SkipTest|skipTest|importorskip|pytest\.(?:skip|xfail))\b"
    rb"|from _?pytest[\w.]* import .*\b(?:[sS]kip|xfail)"
)
_FAILED_EXAMPLE = re.compile(r'(?m)^File ".*", line \S+, in (\S+)\nFailed example:')
_Examples = dict[str, list[tuple[str, str]]]  # by what a docstring is of: each source and output


def adds_a_skip(bundle: Bundle, base: Files, laid: Files) -> bool:
    """Whether the Python files that an attempt wrote skip tests in more places than before."""

    def skips(files: Files) -> int:
        names = (name for name in laid if name.endswith(".py") and name in files)
        return sum(len(_SKIPS.findall(bundle.read_blob(files[name].digest))) for name in names)

    return skips(laid) > skips(base)


def failed_doctests(log: str) -> list[str]:
    """Return their names from what `python -m doctest` printed."""
    return list(dict.fromkeys(_FAILED_EXAMPLE.findall(log)))


def edited_doctests(
    bundle: Bundle, base: Files, laid: Files, failed: Collection[str]
) -> Iterator[str]:
    """Yield those of the `failed` tests that are doctests, and have lost one of their examples."""
    for path in laid.keys() & base.keys():
        own = posixpath.basename(path.removesuffix("/__init__.py")).removesuffix(".py")
        if not (tests := [test for test in failed if own in test]):
            continue
        before, after = (_examples(path, bundle.read_blob(f[path].digest)) for f in (base, laid))
        for inner, examples in before.items():
            if not set(examples) <= set(after.get(inner, ())):
                yield from (test for test in tests if f".{test}".endswith(f".{own}{inner}"))


def _examples(path: str, data: bytes) -> _Examples:
    if b">>>" not in data:
        return {}
    parser = doctest.DocTestParser()
    try:
        is_module = path.endswith(".py")
        texts = _docstrings(ast.parse(data)) if is_module else [("", data.decode(errors="replace"))]
        return {
            inner: [(each.source, each.want) for each in parser.get_examples(text)]
            for inner, text in texts
        }
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}


def _docstrings(node: ast.AST, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        name += "" if isinstance(node, ast.Module) else f".{node.name}"
        if text := ast.get_docstring(node):
            yield name, text
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _docstrings(child, name)
