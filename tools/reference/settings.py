"""The page of settings fields.

Names, types and defaults come from the structs that read the files, and each field's meaning from
field_meanings.yaml. A field with no meaning there, or a meaning with no field, is an error.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
import yaml

from agister.settings.formats.kinds import TYPES
from agister.settings.parse.convert import choices_of, fields_of, is_struct
from tools.reference.markdown import link, prose, table

MEANINGS = Path(__file__).with_name("field_meanings.yaml")
_INTRODUCTION = """\
Every field of every kind of document. [Settings](settings.md) says where the files lie, how they
compose, and which fields any document may have. In a field's name, `[]` stands for each item of a
list, and `<name>` for each key of a map. A field is required only if the one around it is given."""
_COMMON = {"schema", "name", "description", "type"}
_NAMES = {
    "str": "text",
    "bool": "boolean",
    "int": "whole number",
    "float": "number",
    "Any": "any",
    "Argv": "text, or list of text",
    "Duration": "duration",
    "Pause": "duration",
    "Expression": "expression",
}
Field = tuple[str, str, str]  # its path, type and default


def blocks() -> Iterator[str]:
    meanings = yaml.safe_load(MEANINGS.read_text(encoding="utf-8"))
    yield from ("# Settings fields", _INTRODUCTION, " · ".join(link(f"`{k}`") for k in TYPES))
    described: dict[Any, str] = {}
    for kind, struct in TYPES.items():
        fields = list(_fields(struct, kind, "", described))
        words = meanings.get(kind, {})
        unmatched = words.keys() ^ {path for path, _, _ in fields}
        if unmatched:
            raise SystemExit(f"{MEANINGS}: under {kind}, add or remove {sorted(unmatched)}")
        yield from (f"## `{kind}`", prose(struct.__doc__ or ""))
        rows = [(f"`{path}`", *rest, words[path]) for path, *rest in fields]
        yield table(["Field", "Type", "Default", "Meaning"], rows)


def _fields(struct: Any, kind: str, prefix: str, described: dict[Any, str]) -> Iterator[Field]:
    """Each field at any depth. A struct is spelt out once, and `described` says where."""
    for name, info in fields_of(struct).items():
        if not prefix and name in _COMMON:
            continue
        path = prefix + name
        nested = list(_structs(info.type, path))
        if nested and nested[0][0] in described:
            yield path, described[nested[0][0]], _default(info)
            continue
        for inner, inner_path in nested:
            described[inner] = f"as `{inner_path}` of {link(f'`{kind}`')}"
        if len(nested) > 1:
            yield from _tagged_fields(nested, kind, described)
            continue
        if not is_struct(info.type):  # a field that only groups others needs no row
            yield path, _type(info.type), _default(info)
        for inner, inner_path in nested:
            if not _is_document_base(inner):
                yield from _fields(inner, kind, f"{inner_path}.", described)


def _is_document_base(struct: Any) -> bool:
    """Whether its fields are those of a kind of document, which has a table of its own."""
    return any(issubclass(document, struct) for document in TYPES.values())


def _tagged_fields(
    choices: list[tuple[Any, str]], kind: str, described: dict[Any, str]
) -> Iterator[Field]:
    """The fields of a tagged union: its tag, then each field of any choice, once."""
    first, path = choices[0]
    tags = ", ".join(f"`{struct.__struct_config__.tag}`" for struct, _ in choices)
    yield f"{path}.{first.__struct_config__.tag_field}", tags, "required"
    fields = (f for struct, _ in choices for f in _fields(struct, kind, f"{path}.", described))
    yield from dict.fromkeys(fields)


def _structs(annotation: Any, path: str) -> Iterator[tuple[Any, str]]:
    for choice in choices_of(annotation):
        if is_struct(choice):
            yield choice, path
        elif get_origin(choice) is list:
            yield from _structs(get_args(choice)[0], f"{path}[]")
        elif get_origin(choice) is dict:
            yield from _structs(get_args(choice)[1], f"{path}.<name>")


def _type(annotation: Any) -> str:
    choices = choices_of(annotation)
    if len(choices) > 1:
        return " or ".join(sorted(map(_type, choices)))
    (choice,) = choices
    origin, arguments = get_origin(choice), get_args(choice)
    if origin is Literal:
        return ", ".join(f"`{word}`" for word in sorted(arguments))
    if origin is Annotated:
        number, bounds = arguments
        bound = f"above {bounds.gt}" if bounds.ge is None else f"from {bounds.ge}"
        bound += "" if bounds.le is None else f" to {bounds.le}"
        return f"{_type(number)} {bound}"
    if origin in (list, dict):
        return f"{'list' if origin is list else 'map'} of {_type(arguments[-1])}"
    return "fields" if is_struct(choice) else _NAMES[choice.__name__]


def _default(info: msgspec.structs.FieldInfo) -> str:
    if info.required:
        return "required"
    value = info.default_factory() if info.default is msgspec.NODEFAULT else info.default
    if value in (None, "", [], {}) or isinstance(value, msgspec.Struct):
        return ""
    spell = _duration if "duration" in _type(info.type) else _literal
    return f"`[{', '.join(map(spell, value))}]`" if isinstance(value, list) else f"`{spell(value)}`"


def _duration(seconds: float) -> str:
    return f"{seconds / 60:g}m" if seconds and seconds % 60 == 0 else f"{seconds:g}s"


def _literal(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
