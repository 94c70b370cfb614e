"""Redact a recorded run's texts and JSON values for showing or export, more widely than the log."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from agister.common.jsonvalues import map_strings
from agister.common.secrets.assignments import secret_spans
from agister.common.secrets.credentials import SHORTEST, is_credential
from agister.common.secrets.redactor import MARK, Redactor, is_secret_name

_VAGUE = re.compile(r"(?i)key|pass|pat|.*headers?")  # secret in an environment, but not in code
_ESCAPE = re.compile(r"(\\[nrt])")


def _names_a_secret(name: str) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name)
    return is_secret_name(name) and not _VAGUE.fullmatch(name)


def given_secrets(params: Mapping[str, Any]) -> Iterator[str]:
    for name, value in params.items():
        named = _names_a_secret(name) and isinstance(value, str) and len(value) >= SHORTEST
        if named and value != MARK and not value.startswith("sha256:"):
            yield value


def is_named_secret(name: Any, value: Any) -> bool:
    """Whether a field of a map holds a secret, by its name and value."""
    return isinstance(name, str) and isinstance(value, str) and is_credential(name, value)


def without_split_secrets(items: list[Any]) -> list[Any]:
    """If a list holds a text's lines, take out each value that lies over several of them."""
    if len(items) < 2 or not all(isinstance(item, str) and "\n" not in item for item in items):
        return items
    text, at = "\n".join(items), 0
    kept: list[str] = []
    for start, end in secret_spans(text):
        if breaks := text.count("\n", start, end):
            kept += (text[at:start], "\n".join([MARK] * (breaks + 1)))
            at = end
    return "".join((*kept, text[at:])).split("\n") if kept else items


def without_named(value: Any) -> Any:
    """Redact the texts of a JSON value that stand under a secret's name."""
    if isinstance(value, list):
        return [without_named(item) for item in without_split_secrets(value)]
    if not isinstance(value, dict):
        return value
    return {
        key: MARK if is_named_secret(key, item) else without_named(item)
        for key, item in value.items()
    }


class Scrubber:
    def __init__(self, environment: Mapping[str, str], known: set[str]) -> None:
        self._redactor = Redactor(environment, known)

    def text(self, text: str) -> str:
        """Redact a text. JSON stays valid JSON, and a text with no secret is not changed."""
        if len(text) < SHORTEST:
            return text
        if text.lstrip()[:1] in ("{", "[", '"'):
            with suppress(ValueError, RecursionError):  # a text may hold JSON of any depth
                return self._json(text)
        return self._plain(text)

    def value(self, value: Any) -> Any:
        """Redact any JSON value."""
        return map_strings(without_named(value), self.text)

    def _json(self, text: str) -> str:
        value = json.loads(text)
        cleaned = self.value(value)
        if cleaned == value and self._redactor.redact_tokens(text) == text:
            return text
        return json.dumps(cleaned, indent=2 if "\n" in text.strip() else None)

    def _plain(self, text: str) -> str:
        text = self._redactor.redact_all(text)
        if "\\" in text:  # in quoted text, the n of a \n hides where a token starts
            text = "".join(map(self._redactor.redact_tokens, _ESCAPE.split(text)))
        return text
