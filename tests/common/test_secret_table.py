"""What is a secret, and what is not."""

import json
import re

import pytest

from agister.common.secrets.json_redactor import Scrubber
from agister.common.secrets.redactor import MARK, Redactor
from support.secret_table import READABLE, SECRETS

stored, shown = Redactor({}).redact_all, Scrubber({}, set()).text


@pytest.mark.parametrize("row", SECRETS)
def test_a_secret_goes_and_the_text_around_it_stays(row):
    text, expected = re.sub("[«»]", "", row), re.sub("(?s)«.*?»", MARK, row)
    assert stored(text) == expected
    assert stored(f"before\n{text}\nafter\n") == f"before\n{expected}\nafter\n"
    assert stored(expected) == expected
    assert json.loads(shown(json.dumps([f"#\n{text}"]))) == [f"#\n{expected}"]


@pytest.mark.parametrize("text", READABLE)
def test_code_and_messages_stay_as_they_are(text):
    assert stored(text) == shown(text) == text
    assert shown(json.dumps({"text": text})) == json.dumps({"text": text})


def test_a_long_value_goes_to_its_end():
    for length in range(195, 205):
        assert stored(f"token={'a1' * 400:.{length}}.{'b2' * 5000} next") == f"token={MARK} next"


def test_rows_do_not_reach_into_each_other():
    text = "\n".join(READABLE)
    assert stored(text) == text


@pytest.mark.parametrize(
    "printed",
    ["+it's 9 o&c\n+ab", "it's 9 o&c\r\nab", "it%27s%209%20o%26c%0Aab", "it'\\''s 9 o&c\nab"],
    ids=["a patch", "a terminal", "a URL", "a shell's trace"],
)
def test_a_variable_goes_however_a_program_prints_it(printed):
    assert Redactor({"MY_SECRET": "it's 9 o&c\nab"}).redact_all(printed).lstrip("+") == MARK
