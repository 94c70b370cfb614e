"""Find the secrets in a finished run's texts. It looks harder than a run does while it records."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from agister.common.jsonvalues import map_strings
from agister.common.redaction import MARK, Redactor, is_secret_name

_SHORTEST, _SHORTEST_LINE = 8, 20
_VAGUE = re.compile(r"(?i)key|pass|pat|.*headers?")  # secret in an environment, but not in code
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])([A-Za-z][\w-]{2,63}+)(["']?[ \t]{0,8}[:=][ \t]{0,8}["']?)"""
    r"""([^\s"'`$(){}<>\[\],;\\]{8,512}+)(?![(\[{])"""
)
_ESCAPE = re.compile(r"(\\[nrt])")


def _names_a_secret(name: str) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name)
    return is_secret_name(name) and not _VAGUE.fullmatch(name)


def _is_no_word(value: str) -> bool:
    """Only such a value can be taken out wherever it stands, without blanking ordinary text."""
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return mixed and len(value) >= _SHORTEST and not value.startswith("sha256:")


def _is_secret(found: re.Match[str]) -> bool:
    """`token = self.token` is code. A quoted value is not, nor is `NAME=value`."""
    name, between, value = found.groups()
    literal = between[-1] in "\"'" or (name.isupper() and between in ("=", ": "))
    usable = not value.startswith("sha256:") and value != MARK
    return _names_a_secret(name) and usable and (literal or _is_no_word(value))


def assigned_secrets(text: str) -> Iterator[str]:
    found = (match[3] for match in _ASSIGNMENT.finditer(text) if _is_secret(match))
    return filter(_is_no_word, found)


def given_secrets(params: Mapping[str, Any]) -> Iterator[str]:
    for name, value in params.items():
        named = _names_a_secret(name) and isinstance(value, str) and len(value) >= _SHORTEST
        if named and value != MARK and not value.startswith("sha256:"):
            yield value


def without_named(value: Any) -> Any:
    """A JSON value without the texts that stand under a secret's name."""
    if isinstance(value, list):
        return [without_named(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: MARK if any(given_secrets({key: item})) else without_named(item)
        for key, item in value.items()
    }


class Scrubber:
    def __init__(self, environment: Mapping[str, str], known: set[str]) -> None:
        # A patch puts a sign before each line, so a secret of several lines is not there whole.
        values = (value for name, value in environment.items() if is_secret_name(name))
        lines = (line.strip() for value in values for line in value.splitlines())
        long_lines = {line for line in lines if len(line) >= _SHORTEST_LINE}
        self._redactor = Redactor(environment, known | long_lines)

    def text(self, text: str) -> str:
        """JSON stays JSON, and a text with no secret stays as it is."""
        if len(text) < _SHORTEST:
            return text
        if text.lstrip()[:1] in ("{", "[", '"'):
            with suppress(ValueError, RecursionError):
                return self._json(text)
        return self._plain(text)

    def value(self, value: Any) -> Any:
        """Of any JSON value."""
        return map_strings(without_named(value), self.text)

    def _json(self, text: str) -> str:
        value = json.loads(text)
        cleaned = self.value(value)
        if cleaned == value and self._redactor.everything(text) == text:
            return text
        return json.dumps(cleaned, indent=2 if "\n" in text.strip() else None)

    def _plain(self, text: str) -> str:
        text = self._redactor.everything(text)
        if "\\" in text:  # in quoted text, the n of a \n hides where a token starts
            text = "".join(map(self._redactor.everything, _ESCAPE.split(text)))
        return _ASSIGNMENT.sub(lambda m: m[1] + m[2] + MARK if _is_secret(m) else m[0], text)
