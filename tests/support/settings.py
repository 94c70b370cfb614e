"""Read what `check` and `show` report about the settings of a box."""

import shutil
from pathlib import Path

import agister

EXAMPLES = Path(agister.__file__).parent / "examples"


def install_examples(box):
    shutil.copytree(EXAMPLES, box.home, dirs_exist_ok=True)


def binding(process, agent="a"):
    return {"call": {"node": "n", "uses": f"process:{process}", "agent": agent}}


def check(box, *args, code=64, **options):
    return box.cli("check", "--json", *args, code=code, **options).json


def show(box, kind, name, *args, **options):
    return box.cli(kind, "show", name, "--json", *args, **options).json


def fields(shown, ref):
    """Map each leaf field of a shown document to its value and its layer."""
    (document,) = (d for d in shown["documents"] if d["ref"] == ref)
    return {name: (field["value"], field["layer"]) for name, field in document["fields"].items()}


def said(diagnostics):
    """Format each diagnostic as `<file name>:<line>: <field>: <message>; <fix>`."""
    return [
        f"{Path(d['file']).name}:{d['line'] or 0}: {d['field'] or '-'}: {d['message']}; {d['fix']}"
        for d in diagnostics
    ]


def assert_exactly(diagnostics, *expected):
    """Assert one diagnostic for each pattern, and no other. `...` stands for any text."""
    left = said(diagnostics)
    for pattern in expected:
        matching = [line for line in left if _matches(line, pattern)]
        assert matching, f"no {pattern!r} in:\n" + "\n".join(left)
        left.remove(matching[0])
    assert not left, "\n".join(left)
    assert all(d["fix"] for d in diagnostics)


def _matches(line, pattern):
    first, *others = pattern.split("...")
    if not line.startswith(first):
        return False
    for piece in others:
        _, found, line = line.partition(piece)
        if not found:
            return False
    return True
