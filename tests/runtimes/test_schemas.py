"""A schema is adapted for each CLI, and the answer is turned back to fit the original."""

import json

import jsonschema_rs
import pytest

from agister.runtimes import schemas

TEXT = {"type": "string"}


def thing(required=(), **properties):
    return {"type": "object", "properties": properties, "required": [*required]}


@pytest.mark.parametrize(
    ("schema", "given", "restored"),
    [
        (TEXT, {"value": "é"}, "é"),
        (thing(value=TEXT), {"value": "x"}, {"value": "x"}),
        (thing(a=TEXT, b={"type": ["string", "null"]}), {"a": None, "b": None}, {"b": None}),
        (thing(["if"], **{"if": TEXT}), {"if": "x"}, {"if": "x"}),
        (thing(next={"$ref": "#"}), {"next": {"next": None}}, {"next": {}}),
        ({"oneOf": [TEXT, thing(a=TEXT)]}, {"value": {"a": None}}, {}),
        (thing(a={"type": ["string", "null"], "enum": ["x"]}), {"a": None}, {}),
    ],
)
def test_a_strict_answer_is_restored_to_fit_the_original(schema, given, restored):
    assert jsonschema_rs.is_valid(schemas.strict(schema), given)
    assert json.loads(schemas.restore(json.dumps(given), schema, was_strict=True)) == restored
    assert jsonschema_rs.is_valid(schema, restored)


@pytest.mark.parametrize(
    ("schema", "portable"),
    [
        ({"type": "object", "additionalProperties": TEXT}, True),
        (thing(anything={}), True),
        ({"type": "array", "prefixItems": [TEXT]}, False),
        ({"type": "array", "items": {"$ref": "#"}}, False),
        (thing(a=TEXT, b={"$ref": "#/properties/a"}), False),
        (True, False),
    ],
)
def test_a_schema_that_a_cli_cannot_express_is_not_given_to_it(schema, portable):
    assert schemas.strict(schema) is None
    assert (schemas.portable(schema) is not None) == portable


def test_bounds_and_patterns_that_a_cli_would_refuse_are_not_passed_as_keywords():
    number = {"type": "number", "minimum": 0}
    schema = thing(a=number | {"exclusiveMinimum": True}, b=TEXT | {"pattern": "(?i)x"})
    described = TEXT | {"description": "Must match the regular expression (?i)x"}
    assert schemas.portable(schema) == thing(a=number, b=described)
