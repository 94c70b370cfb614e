"""The names that a broken document gives, so that one fault does not hide a missing document."""

from collections.abc import Iterator

from agister.settings.catalog import Document
from agister.settings.files import Ref
from agister.settings.nodes import Node, Path

_NODES = ("call", "fan_out.*", "join")
_NAMING = {
    "agent": {"runtime": "runtime", "fallback": "agent", "skills.*": "skill"},
    "process": {
        "prompt": "prompt",
        "guidance.*": "prompt",
        "skills.*": "skill",
        "output.schema": "schema",
    },
    "workflow": {
        **{f"{node}.uses": "process" for node in _NODES},
        **{f"{node}.agent": "agent" for node in _NODES},
    },
}


def references(document: Document) -> Iterator[tuple[Ref, Path]]:
    for field, kind in _NAMING.get(document.ref.kind, {}).items():
        for node, path in _at(document.node, field.split("."), ()):
            if isinstance(node.value, str):
                yield Ref(kind, node.value.removeprefix(f"{kind}:")), path


def _at(node: Node | None, keys: list[str], path: Path) -> Iterator[tuple[Node, Path]]:
    if node is None:
        return
    if not keys:
        yield node, path
    elif keys[0] != "*":
        yield from _at(node.fields.get(keys[0]), keys[1:], (*path, keys[0]))
    elif isinstance(node.value, list):
        for index, item in enumerate(node.value):
            yield from _at(item, keys[1:], (*path, index))
