"""A schema that is taken as valid at a glance is one that the validator takes too."""

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agister.settings.plain_schemas import is_plain

pytestmark = pytest.mark.slow

WORDS = ["object", "string", "null", "a", "$ref", "$id", "#", ""]
ODD = st.sampled_from([*WORDS, 0, 3, -1, 1.5, 2**70, True, None]) | st.lists(
    st.sampled_from([*WORDS, 1]), max_size=2
)
KEYWORDS = st.sampled_from(
    [
        *("type", "required", "enum", "title", "description", "minItems", "maxLength", "minimum"),
        *("items", "properties", "additionalProperties", "$ref", "$schema", "pattern", "a"),
    ]
)
SCHEMAS = st.dictionaries(
    KEYWORDS,
    st.recursive(ODD, lambda inner: st.dictionaries(KEYWORDS, inner, max_size=2), max_leaves=3),
    max_size=2,
)


def test_a_plain_schema_is_valid():
    plain = []

    @settings(max_examples=500, derandomize=True, database=None, deadline=None)
    @given(SCHEMAS, st.sampled_from([{}, {"$schema": "http://json-schema.org/draft-07/schema#"}]))
    def holds(schema, draft):
        if is_plain(draft | schema):
            plain.append(schema)
            jsonschema_rs.validator_for(draft | schema, offline=True)

    holds()
    assert len(plain) > 20
