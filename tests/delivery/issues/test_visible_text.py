"""An agent is given what a person sees on the forge's page: no more, and no less."""

import pytest

from agister.delivery.issues.text import plain_text, visible_text

HIDDEN = [
    "seen <!-- SECRET --> seen",
    "seen\r\n<!--\r\nSECRET\r\n\r\n```\r\nSECRET\r\n```\r\n-->\r\nseen",
    "seen seen\n\n<!-- never closed\n\nSECRET",
    "seen seen\n\n> <!--\n\nSECRET --> SECRET",
    "seen <!--> <!-- SECRET --> seen <!---->",
    'seen <a title="`"><!-- SECRET -->`</a> seen',
    "seen\n\n`\u200b``\n<!-- SECRET -->\n\nseen",
    "seen\n\n<div>\n`<!-- SECRET -->`\n</div>\n\nseen",
    "seen\n\n[//]: # (SECRET)\n[//]: # (SECRET)\n[SECRET]: <>\n\nseen",
    "seen ![SECRET](a.png 'SECRET') [seen](b \"SECRET\")",
    '[seen][a] seen\n\n[a]: https://example.com "SECRET"',
    'seen <img alt="SECRET" data-x=\'SECRET\' src="a.png"> seen',
    "seen\n\n```python SECRET\nseen\n```",
    "seen <?SECRET ?> <![CDATA[SECRET]]> seen",
    "seen\n\n[<!-- -->x]: SECRET\n\nseen",
    "|a|b|\n|-|-|\n|seen \\| x|seen|SECRET|\n\n> a|b\n> -|-\n> 1|2|SECRET",
    "seen[^a]: x\n\n[^b]: SECRET words\nSECRET\n[^A]: seen here",
    "seen ![a [b] SECRET](a.png) ![\\] SECRET](a.png) <img alt=SECRET src=a.png> seen",
    '[seen](b_(c) "SECRET") [seen](<b c> "a \\" SECRET")',
    '![ seen <img alt="SECRET"> seen ] ![a b="SECRET" SECRET](a.png)',
    "- ```py SECRET\n  seen\n  ```\n\n> [a]: b 'SECRET'\n\n[seen][a]",
]
SHOWN = [
    "| a | b |\n|---|---|\n| `x \\| y` | z |\n| short |\n\n```\n|a|\n|-|\n|1|2|\n[^a]: b c\n```",
    "Run make X=1 or [a](b?c=d) with <img SRC=a.png> and [^a-z]+ today.[^1]\n\n[^1]: A note.",
    "Write `<!-- this -->` there, and \\<!-- that -->.",
    '```html\n<!-- a -->\n<img alt="b">\n[c]: d\n![e](f "g")\n```\n\n    <!-- indented -->',
    "- item\n\n  ~~~\n  <!-- nested -->\n  ~~~",
    'Set name = "x" if a --> b, and <details><summary>open</summary>this</details>',
    "See [the docs][1].\n\n[1]: https://example.com/a",
    "क्\u200cष 👩\u200d💻 ❤\ufe0f\u200d🔥 café 日本語\ttab",
]


@pytest.mark.parametrize("text", HIDDEN)
def test_what_the_page_hides_is_dropped(text):
    visible = visible_text(text)
    assert "SECRET" not in visible
    assert visible.count("seen") == 2


@pytest.mark.parametrize("text", SHOWN)
def test_what_the_page_shows_is_unchanged(text):
    assert visible_text(text) == text


def test_control_codes_and_invisible_characters_are_dropped():
    tags = "".join(chr(0xE0000 + ord(letter)) for letter in "SECRET")
    text = f"\ufeff\x1b[31ma\x1b[0m\x00\u202e\u200d\ud800b{tags}\x1b]0;title\x07\r\n"
    text += "é\u200c\u200d\u200c"
    assert plain_text(text) == "ab\né\u200c"
