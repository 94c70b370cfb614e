"""A program written against the first release keeps working. Never remake these snapshots."""

import json
from pathlib import Path

import pytest

from agister.record import events
from support.public import SURFACES, breaks

RELEASED = Path(__file__).parents[1] / "fixtures/public-v1"


@pytest.mark.parametrize("surface", SURFACES, ids=lambda surface: surface.__name__)
def test_nothing_that_was_released_is_gone_or_changed(box, surface):
    released = json.loads((RELEASED / f"{surface.__name__}.json").read_text())
    assert breaks(released, surface(box)) == []


@pytest.mark.parametrize(
    ("now", "is_break"),
    [
        ({"fields": {"a": {"enum": [1, 2]}, "b": {}}, "required": ["a"]}, False),
        ({"fields": {"a": {"enum": [1]}, "b": {}}, "required": ["a", "b"]}, True),
        ({"fields": {"a": {"enum": [1], "required": ["c"]}}, "required": ["a"]}, True),
        ({"fields": {"a": {"enum": [2]}}, "required": ["a"]}, True),
        ({"fields": {"b": {"enum": [1]}}, "required": ["a"]}, True),
    ],
)
def test_only_an_optional_addition_is_no_break(now, is_break):
    assert bool(breaks({"fields": {"a": {"enum": [1]}}, "required": ["a"]}, now)) == is_break


def test_a_type_may_gain_alternatives_but_must_stay_among_them():
    flag, number, text = ({"type": name} for name in ("boolean", "integer", "string"))
    assert not breaks(flag, {"oneOf": [number, flag]})
    assert breaks(flag, {"oneOf": [number, text]})
    assert breaks(flag, {"oneOf": [number, flag], "required": ["a"]})


def test_every_event_has_its_own_tag_and_is_read_back():
    def below(kind):
        return {kind}.union(*map(below, kind.__subclasses__()))

    assert set(events.BY_TYPE.values()) == below(events.Event) - {events.Event, events.Ordered}
