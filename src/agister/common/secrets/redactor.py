"""Take secrets out of what programs print, before it is written anywhere."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from urllib.parse import quote, quote_plus

from agister.common.exact_text import exact_bytes, readable
from agister.common.secrets.assignments import secret_spans
from agister.common.secrets.credentials import (
    MARK,
    SHORTEST,
    has_letters_and_digits,
    is_made_of_words,
    is_placeholder,
)

__all__ = ["MARK", "Redactor", "assigned_secrets", "is_secret_name"]

_FEW = 200  # up to this many secrets, one search for each is quicker than one pass for all
_LONGEST_INDEXED = 256
_LONG_PHRASE = 20
_LABELS = ("pass", "password", "token")  # as in a manual's `curl -u user:password`
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|PRIVATE|SECRET)?KEY|(?:AUTH)?TOKEN|SECRETS?|PASSWD|PASS"
    r"|PASSPHRASE|CREDENTIALS?|PAT|COOKIE|AUTHORIZATION|HEADERS?)(?:_|$)|PASSWORD(?:_|$)"
)
_FIELD = re.compile(r'"([\w-]{1,64})"\s*+:\s*+"([^"{]*+)"')
_NAMES_A_PLACE = re.compile(r"_(?:FILE|PATH|DIR|URL|HELPER|LIMIT|MS)$|^GIT_CONFIG_KEY_")


def is_secret_name(name: str) -> bool:
    name = name.upper()
    return bool(_SECRET_NAME.search(name)) and not _NAMES_A_PLACE.search(name)


# What a text must hold for a shape to be worth trying, and the shape. Each starts with a literal
# and never backtracks far, so the time is linear in the text. A first group is kept.
_SHAPES = (
    ("sk-", r"sk-(?<![A-Za-z0-9]sk-)[\w-]{20,}"),
    ("gh", r"gh[pousr]_[A-Za-z0-9]{30,}"),
    ("github_pat_", r"github_pat_\w{22,}"),
    ("agister_", r"agister_[0-9a-f]{12}_[0-9a-f]{48}"),
    ("glpat-", r"glpat-[\w-]{20,}"),
    ("xox", r"xox[abeprs]-[\w-]{10,}"),
    ("IA", r"A[KS]IA[A-Z0-9]{16}\b"),
    ("AIza", r"AIza[\w-]{35}"),
    ("npm_", r"npm_[A-Za-z0-9]{36}"),
    ("hf_", r"hf_[A-Za-z0-9]{30,}"),
    ("eyJ", r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
    (
        "-----BEGIN ",
        r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"""(?!["'](?:\)| in ))"""  # code that looks for this line holds no key
        r".*?(?:-----END [A-Z ]+-----|\Z)",
    ),
    ("earer ", r"([Bb]earer )[\w.~+/=-]{12,}"),
    ("uthorization: Basic ", r"(uthorization: Basic )[\w.~+/=-]{12,}"),
    (
        "curl ",
        r"""( (?:-u|-U|--user|--proxy-user)[ =]?["']?[\w.@+-]{1,256}+:)"""
        r"""(?!\d++\s|(?:root|nobody|nogroup|users|staff)\b)"""  # docker's -u names a group
        r"""[^\s"']{4,256}+""",
    ),
    ("machine ", r"(machine \S{1,256}+[\s+]++login \S{1,256}+[\s+]++password )\S++"),  # .netrc
    ("://", r"(://[^\s/:@]{0,256}+:)[^\s/@]{1,256}+(?=@)"),
    # A token in place of the user's name, as git takes it.
    ("://", r"(https?://)(?=[\w-]{0,255}\d)[\w-]{32,256}+(?=(?::[^\s/@]{0,256}+)?@)"),
)


def _blanked(found: re.Match[str]) -> str:
    kept = "".join(found.groups())
    value = found[0].removeprefix(kept)
    if kept.endswith("earer ") and is_made_of_words(value.rstrip(".")):
        is_header = found.string.endswith("uthorization: ", 0, found.start())
        if not is_header or value.isalpha() or is_placeholder(value):
            return found[0]  # "Add Bearer authentication"
    if kept.startswith(("://", " -", "machine")) and is_placeholder(value):
        return found[0]
    if kept.startswith((" -", "machine")) and value.lower() in _LABELS:
        return found[0]
    return kept + MARK


def _spellings(secret: str) -> set[str]:
    """Spell a secret as it is, as it is decoded from a program's output, and each as in JSON."""
    forms = {secret, readable(secret)}
    quoted = (json.dumps(form, ensure_ascii=plain) for form in forms for plain in (True, False))
    return {*forms, *(text[1:-1] for text in quoted)}


def _printings(secret: str) -> Iterator[str]:
    """Spell a secret as Python, a shell's trace, a URL or a patch may, and line by line."""
    secret = secret.strip()
    yield repr(secret)[1:-1]
    yield from (secret.replace("'", escaped) for escaped in ("'", "'\\''", "'\"'\"'"))
    yield from (encode(exact_bytes(secret), safe="") for encode in (quote, quote_plus))
    yield from (lines := [line.strip() for line in secret.splitlines()])
    if any(len(line) < SHORTEST for line in lines):  # such a line goes only with the others
        yield from (secret.replace("\n", end) for end in ("\n+", "\n-", "\n ", "\r\n"))


def _is_no_word(value: str) -> bool:
    """Whether a secret can be taken out wherever it stands, without blanking ordinary text."""
    return len(value) >= SHORTEST and has_letters_and_digits(value)


def _entries(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each variable, and each field of one that holds a CLI's configuration as JSON."""
    for name, value in environment.items():
        yield name, value
        if value.lstrip().startswith("{"):
            yield from ((key.replace("-", "_"), text) for key, text in _FIELD.findall(value))


class _Literals:
    """Texts to take out wherever they stand. However many there are, the time stays linear."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = set(texts)
        indexed = {t for t in self.texts if SHORTEST <= len(t) <= _LONGEST_INDEXED}
        indexed = indexed if len(indexed) > _FEW else set()
        self._one_by_one = sorted(self.texts - indexed, key=len, reverse=True)
        self._lengths: dict[str, set[int]] = {}
        for text in indexed:
            self._lengths.setdefault(text[:SHORTEST], set()).add(len(text))

    def removed_from(self, text: str) -> str:
        for secret in self._one_by_one:
            text = text.replace(secret, MARK)
        return _without(text, self._spans(text)) if self._lengths else text

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        end, lengths = 0, self._lengths
        for at in range(len(text)):
            if at >= end and (start := text[at : at + SHORTEST]) in lengths:
                found = [n for n in lengths[start] if text[at : at + n] in self.texts]
                if found:
                    yield at, (end := at + max(found))


def _without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    kept, at = [], 0
    for start, end in spans:
        kept.append(text[at:start])
        at = end
    return MARK.join([*kept, text[at:]])


def _repeatable(text: str, spans: Iterable[tuple[int, int]]) -> set[str]:
    values = (text[start:end] for start, end in spans if end - start <= _LONGEST_INDEXED)
    return {v for v in values if MARK not in v and (_is_no_word(v) or len(v) >= _LONG_PHRASE)}


def assigned_secrets(text: str) -> set[str]:
    """Return the values assigned to a secret's name that are safe to redact elsewhere too."""
    return _repeatable(text, secret_spans(text))


class Redactor:
    """Redacts at three levels: `redact_known`, `redact_tokens` and `redact_all`."""

    def __init__(self, environment: Mapping[str, str], known: Iterable[str] = ()) -> None:
        self._named = {
            v for name, v in _entries(environment) if len(v) >= SHORTEST and is_secret_name(name)
        }
        self._known = set(known)

    def including(self, environment: Mapping[str, str]) -> "Redactor":
        wider = Redactor(environment, self._known)
        if wider._named <= self._named:
            return self
        wider._named |= self._named
        return wider

    @cached_property
    def _values(self) -> _Literals:
        lines = (line.strip() for value in self._named for line in value.splitlines())
        distinctive = {line for line in lines if _is_no_word(line) and " " not in line}
        spelt = (spelling for value in self._named | distinctive for spelling in _spellings(value))
        return _Literals({*spelt, *self._known})

    @cached_property
    def _printed(self) -> _Literals:
        printed = (text for value in self._named for text in _printings(value))
        spelt = (
            spelling for text in printed if len(text) >= SHORTEST for spelling in _spellings(text)
        )
        return _Literals({*spelt, *self._values.texts})

    def redact_known(self, text: str) -> str:
        """Remove only the environment's secrets: an agent's answer may discuss token shapes."""
        return self._values.removed_from(text)

    def redact_tokens(self, text: str) -> str:
        """Also remove what has the shape of a token. Later steps get text at this level."""
        return _without_shapes(self.redact_known(text))

    def redact_all(self, text: str) -> str:
        """Also remove what is assigned to a secret's name. For logs, which no step reads."""
        text = _without_shapes(self._printed.removed_from(text))
        if not (spans := list(secret_spans(text))):
            return text
        return _Literals(_repeatable(text, spans)).removed_from(_without(text, spans))


def _without_shapes(text: str) -> str:
    for sign, shape in _SHAPES:
        if sign in text:
            text = re.sub(shape, _blanked, text)
    return text
