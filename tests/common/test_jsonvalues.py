"""JSON from outside is valid Unicode and of bounded depth once it is parsed."""

import pytest

from agister.common.jsonvalues import MAX_DEPTH, TooDeep, parse_json


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (rb'"\ud83d\ude00 \uD83D"', "😀 ?"),
        (rb'"\\ud83d \\\ude00"', r"\ud83d \?"),
        (rb'"\ud83d\ud83d\ude00"', "?😀"),
        (b'"caf\xe9"', "caf\ufffd"),
        ('"caf\udce9"', "caf\ufffd"),
    ],
)
def test_only_broken_unicode_is_replaced(data, text):
    assert parse_json(data) == text


def test_depth_is_bounded():
    assert parse_json("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    for depth in (MAX_DEPTH + 1, 400_000):
        with pytest.raises(TooDeep):
            parse_json("[" * depth + "]" * depth)
