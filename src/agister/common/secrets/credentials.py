"""Tell whether a value under a name is a credential, or is code, a placeholder or a message."""

import re
from functools import lru_cache
from typing import Literal

MARK = "[REDACTED]"
SHORTEST = 8  # a shorter value, such as TOKEN=1, would blank out ordinary words
JUDGED = 200  # only so much of a value is looked at, which keeps the time linear

# `password` and `secret` surely name a credential. `maybe` needs a value that looks like one.
Kind = Literal["password", "secret", "maybe"]

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"
_PASSWORD = (
    r"(?:passw(?:or)?d|pass ?phrase"
    r"|(?:db|sql|smtp|mail|redis|admin|user|root|ssh) ?(?:pass|pwd))$"
)
_SECRET = (
    r"(?:secret|token|credentials?|authorization|(?:api|access|private|secret|signing|encryption"
    r"|master|licen[sc]e|auth|account|app) ?key|secret key base)$"
)
_MAYBE = r"\b(?:password|passwd|pwd|secrets?|token|apikey|cookie)\b|. (?:key|pass|pat)\b|^auth$"
_ABOUT_ONE = (
    r" (?:name|type|kind|id|url|uri|file|path|dir|label|field|env|var|header|prefix|pattern|regex"
    r"|length|len|count|limit|size|error|message|hint|prompt|endpoint|ttl|at|expiry|expires|ms"
    r"|algorithm|version|format|ref|helper)$|\b(?:cache|sort|primary|foreign|public|partition"
    r"|idempotency|row|object|config|storage|lookup|pad|eos|bos|unk|sep|cls|mask) (?:key|token)$"
)
_PLACEHOLDER = (
    r"\$(?:[A-Z_][A-Z0-9_]*|[A-Za-z_]+|\d)(?![\w$&#!@%^*])|\\?\$[({]|\{\{|#\{|<[\w .-]+>$|<%"
    r"|%(?:\(\w+\))?[sdr]$|%\w+%$|\*+$|\.\.\.$|sha256:|[\w :-]*\$?\{[\w.\[\]'\"()]*\}[\w -]*$"
    r"|(?i:your[_ -])[A-Za-z_ -]+$|[~.]*(?:/[a-z_.][a-z0-9_.-]*)+/?$|https?://\D*$"
)
# Values that stand under a secret's name in forms, schemas and settings.
_ORDINARY = (
    r"required|optional|undefined|same-origin|redacted|identifier|disabled|none|null|true|false"
)
_QUALIFIERS = "new old current confirm access refresh auth api x csrf id user client"
_SUBJECT = r"\b(?:pass(?:word|phrase)|token|secret|key|credential|authorization|cookie)s?\b"
_COMPLAINT = (
    r"\b(?:is|are|was|has|does|doesn't|must|should|may|can't|cannot|not|too|required|invalid"
    r"|incorrect|wrong|missing|expired|expected|unexpected|enter|please|failed|unable|no such)\b"
)
_PROSE_WORD = r"\b(?:the|a|an|to|of|for|or|if|be|denied|refused|found|error|your)\b"


def words_of(name: str) -> list[str]:
    """Split a name: `dbPassword2` and `DB_PASSWORD` both give db and password."""
    return [word.lower() for word in re.findall(_WORD, name)]


@lru_cache(maxsize=1024)
def kind_of(name: str) -> Kind | None:
    words = " ".join(words_of(name))
    if re.search(_ABOUT_ONE, words) or name in ("PWD", "OLDPWD"):
        return None
    if re.search(_PASSWORD, words) or (name.isupper() and name.endswith(("_PASS", "_PWD"))):
        return "password"
    if re.search(_SECRET, words):
        return "secret"
    return "maybe" if re.search(_MAYBE, words) else None


def has_letters_and_digits(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def is_made_of_words(value: str) -> bool:
    """Whether it reads like a name in code, as `self.oauth2_token` does, and not as generated."""
    if not re.fullmatch(r"[A-Za-z_][\w./-]*", value) or re.search(
        r"\d{4}|(?<![A-Za-z\d])\d", value
    ):
        return False
    words, numbers = re.findall(_WORD, value), re.findall(r"\d+", value)
    if not words or len(numbers) > 2 or max(map(len, words)) > 15:
        return False
    return len(words) < 3 or sum(map(len, words)) >= 3 * len(words)


def _is_long_and_opaque(value: str) -> bool:
    return len(value) >= 32 and value.isalnum() and not is_made_of_words(value)


def is_placeholder(value: str) -> bool:
    return value == MARK or bool(re.match(_PLACEHOLDER, value))


def repeats_its_name(name: str, value: str) -> bool:
    """Whether the value only repeats the name, as in `password = password1`."""
    words = set(words_of(value))
    return (
        bool(words) and words <= {*words_of(name), *_QUALIFIERS.split()} and is_made_of_words(value)
    )


def is_message(value: str) -> bool:
    """Tell a message, as "Password is too short", from a passphrase, as "correct horse battery"."""
    words = value.lower()
    if " " not in value:
        return False
    if re.match(_COMPLAINT, words):
        return True
    complains = bool(re.search(_COMPLAINT, words))
    if value[0].isupper():
        is_label = bool(re.search(_SUBJECT, words)) and not re.search(r"\d", value)
        return complains or is_label or value.endswith(".")
    return complains and bool(re.match(rf"(?:\w+ )?{_SUBJECT}", words))


def is_prose(value: str) -> bool:
    """Whether unquoted words read as a comment or an error. It is wider than `is_message`."""
    return bool(re.search(f"{_PROSE_WORD}|{_SUBJECT}|{_COMPLAINT}", value.lower()))


def is_credential(name: str, value: str, *, is_variable: bool = False) -> bool:
    """Whether a value that is surely text, as one in quotes is, is a credential.

    `is_variable` is for `NAME=value` as a shell or a .env file has it, which is never a message.
    """
    kind, value = kind_of(name[-100:]), value[:JUDGED].strip()
    if scheme := re.match(r"(?i)(?:bearer|basic|token)(?: |$)(?=\S*$)", value):
        value = value[scheme.end() :]
        if is_made_of_words(value):
            return False
    if kind is None or is_placeholder(value) or re.fullmatch(_ORDINARY, value.lower()):
        return False
    if len(value) < SHORTEST:
        looks_chosen = is_variable or has_letters_and_digits(value) or value.isdigit()
        return kind == "password" and len(value) >= 4 and looks_chosen
    if kind == "maybe":
        is_generated = has_letters_and_digits(value) and not is_made_of_words(value)
        is_one_piece = bool(re.fullmatch(r"[\w+/=.:~-]+", value))
        return is_variable or (is_one_piece and (is_generated or _is_long_and_opaque(value)))
    if not any(map(str.isdigit, value)):
        names_a_variable = re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value) and kind_of(value)
        if names_a_variable or repeats_its_name(name, value):
            return False
    return is_variable or not is_message(value)
