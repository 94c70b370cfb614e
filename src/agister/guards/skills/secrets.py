"""Find credentials in a skill, and tell them from the examples that manuals are full of."""

import re
from collections.abc import Iterator
from itertools import pairwise

from agister.common.files import digest, hex_of
from agister.common.secrets.assignments import secret_spans
from agister.common.secrets.credentials import is_made_of_words, is_placeholder
from agister.common.secrets.redactor import MARK, Redactor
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
_redact = Redactor({}).redact_tokens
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
    for word in _WORD.finditer(text):
        token = _token_in(word[0])
        if token and _is_random(token) and not word[0].endswith("..."):
            rule = POSSIBLE_SECRET if token.startswith(_OFTEN_PUBLIC) else SECRET
            yield rule, "an access token", word.start(), token
    spans = [*secret_spans(text), *(f.span(f.lastindex or 0) for f in _URL_PASSWORD.finditer(text))]
    for start, end in spans:
        value = text[start:end]
        is_whole = re.fullmatch(r"[\w+/=.~!@#%^&*-]{12,}", value) and text[end : end + 2] != ".."
        if is_whole and _is_random(value):
            yield POSSIBLE_SECRET, "what may be a password or a key", start, value


def _token_in(word: str) -> str | None:
    """Find a token that starts the word or follows a name. In encoded data, one comes by chance."""
    for token in (word, re.sub(r"^(?:[A-Z]+_)+", "", word)):
        if _MORE_TOKENS.match(token) or _redact(token).startswith(MARK):
            return token.rstrip(".")
    return None


def _is_random(value: str) -> bool:
    if _EXAMPLE.search(value) or is_placeholder(value) or is_made_of_words(value.rstrip("!")):
        return False
    body = "".join(part for part in re.split(r"[_.-]", value) if not re.fullmatch("[a-z]+", part))
    steps = [ord(b) - ord(a) for a, b in pairwise(body.lower())]
    counting = sum(step in (0, 1) for step in steps)  # as in abc123 and 0000
    return len(body) >= 12 and len(set(body)) >= 8 and counting < len(steps) / 3
