"""Find credentials in a skill, and tell them from the examples that manuals are full of."""

import re
from collections.abc import Iterator
from itertools import pairwise

from agister.common.files import digest, hex_of
from agister.common.secrets.assignments import secret_spans
from agister.common.secrets.credentials import is_made_of_words, is_placeholder
from agister.common.secrets.redactor import Redactor
from agister.guards.report import Issue, Rule
from agister.guards.skills.rules import POSSIBLE_SECRET, SECRET

_WORD = re.compile(r"[A-Za-z0-9][\w.-]{19,}", re.ASCII)
_MORE_TOKENS = re.compile(r"[sr]k_live_\w{24,}|pypi-AgE[\w-]{50,}")
_OFTEN_PUBLIC = ("AIza", "eyJ")  # a web app's Google key, and a manual's JWT
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s|\\n|[\w-]{1,20}: [^\n]{0,80}\n){1,80}+"
    r"((?:[A-Za-z0-9+/=]{1,4096}+(?:\s|\\n){0,80}+){1,400}+)-----END"
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,256}+:([^\s/@]{12,256}+)@|[Bb]earer ([\w.~+/=-]{20,})")
_EXAMPLE = re.compile(r"(?i)example|sample|dummy|fake|your|redacted|placeholder|xxxx|\.\.\.")
_SHORTEST_KEY = 60  # the body of an Ed25519 key has 64 characters
_FIX = "revoke it if it is real, and name an environment variable in its place"


def secret_issues(path: str, text: str) -> Iterator[Issue]:
    """Report each line once. The message has a short digest of the value, never the value."""
    lines = set()
    for rule, what, start, value in _found(text):
        if (line := text.count("\n", 0, start) + 1) not in lines:
            lines.add(line)
            yield rule.at(path, line, f"holds {what} (sha256 {hex_of(digest(value))[:6]}…)", _FIX)


def _found(text: str) -> Iterator[tuple[Rule, str, int, str]]:
    for key in _PRIVATE_KEY.finditer(text):
        if len(key[1]) >= _SHORTEST_KEY and len(set(key[1])) > 25:
            yield SECRET, "a private key", key.start(), key[1]
    redact = Redactor({}).redact_tokens
    for word in _WORD.finditer(text):
        token = word[0].rstrip(".")
        if (_MORE_TOKENS.match(token) or _starts_a_token(token, redact(token))) and _is_random(
            token
        ):
            rule = POSSIBLE_SECRET if token.startswith(_OFTEN_PUBLIC) else SECRET
            yield rule, "an access token", word.start(), token
    spans = [*secret_spans(text), *(f.span(f.lastindex or 0) for f in _URL_PASSWORD.finditer(text))]
    for start, end in spans:
        value = text[start:end]
        if re.fullmatch(r"[\w+/=.~!@#%^&*-]{12,}", value) and _is_random(value):
            yield POSSIBLE_SECRET, "what may be a password or a key", start, value


def _starts_a_token(word: str, redacted: str) -> bool:
    """Whether the shape is at the word's start: inside encoded data, one turns up by chance."""
    return not redacted.startswith(word[:2])


def _is_random(value: str) -> bool:
    if _EXAMPLE.search(value) or is_placeholder(value) or is_made_of_words(value):
        return False
    body = "".join(part for part in re.split(r"[_.-]", value) if not re.fullmatch("[a-z]+", part))
    steps = [ord(b) - ord(a) for a, b in pairwise(body.lower())]
    counting = sum(step in (0, 1) for step in steps)  # as in abc123 and 0000
    return len(body) >= 12 and len(set(body)) >= 8 and counting < len(steps) / 3
