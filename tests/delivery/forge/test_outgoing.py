"""Text that is posted shows its words, and makes the forge do nothing."""

import random
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from agister.delivery.forge.outgoing import safe_line, safe_text, safe_title

CLOSES = (
    r"(?i)\b(close[sd]?|fix(es|ed)?|resolve[sd]?|implements):? +(issue )?(\S*#\d|https://|GH-\d)"
)
PIECES = [
    *("@ann", "&#64;ann", "/merge", "fixes #1", "Closes: a/b#2", "implements issue #3", "word"),
    *("Resolved https://x.test/a/b/issues/4", "<!--", "<!-- /agister 1 cost -->", "<details>"),
    *("![x](https://x.test/a.png)", "`", "``", "```", "~~~", "\\", "|", "-|-", "> ", "- ", "*"),
    *(" ", " ", "    ", "\n", "\n", "\n", "\n\n", "\r", "\x1b[2J"),
]


def test_no_mixture_of_markup_acts_or_takes_in_what_follows():
    parser, choose = MarkdownIt("commonmark").enable("table"), random.Random(1).choices
    for _ in range(500):
        text = "".join(choose(PIECES, k=14))
        for safe in (safe_text(text), safe_text(text, 40), f"- x {safe_line(text)} `a`"):
            html = parser.render(f"{safe}\n\n# End")
            prose = re.sub(r"(?s)<code.*?</code>", "", html)
            assert html.endswith("<h1>End</h1>\n"), text
            assert not re.search(r"(?<![a-zA-Z0-9])@ann|<!--|<details|<img", prose), text
            assert not re.search(rf"{CLOSES}|(?m:^/merge(\s|$))|<!-- /agister|\x1b|\r", safe), text
        assert len(safe_text(text, 40)) <= 40


@pytest.mark.parametrize(
    "text",
    [
        "Mail ann@example.com about **this**, which fixes the bug in #12 & /etc/hosts.",
        "Use `@property` and `List<int>`.\n\n```python\n@cache\ndef f(a): return a < 1\n```",
        "1. Run:\n   ```sh\n   npm i @scope/name < in\n   ```\n2. 日本語 🎉",
    ],
)
def test_ordinary_words_and_code_are_unchanged(text):
    assert safe_text(text) == text


def test_secrets_and_the_users_folders_are_left_out(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "hunter2-Zq81-xxT0")
    text = f"/srv/app/a.py, /srv/apple, {Path.home()}/.ssh, /srv/app and hunter2-Zq81-xxT0"
    for make in (safe_text, safe_line, safe_title):
        safe = make(text, 200, ["/srv/app"])
        assert safe.startswith("a.py, /srv/apple, ~/.ssh, . and ")
        assert "hunter2" not in safe
