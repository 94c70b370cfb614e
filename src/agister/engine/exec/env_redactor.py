"""Keep the values of `--env` out of a run's folder, whatever their names."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from agister.common.exact_text import readable
from agister.common.secrets.redactor import MARK, Redactor, is_secret_name

_ANYWHERE = 4  # a shorter value is hidden only where it stands alone, or no text would be left
_TELLING_LINE = 8


def _spellings(value: str) -> Iterator[str]:
    yield from (value.strip(), repr(value)[1:-1])
    yield from (json.dumps(value, ensure_ascii=plain)[1:-1] for plain in (True, False))
    yield from (line.strip() for line in value.splitlines() if len(line.strip()) >= _TELLING_LINE)


def _standing_alone(values: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])")


def _names_a_secret(word: str) -> bool:
    return is_secret_name(word.lstrip("-").replace("-", "_"))


class EnvRedactor:
    def __init__(self, env: Mapping[str, str]) -> None:
        printed = (readable(value) for value in env.values() if value.strip())
        values = {spelling for value in printed for spelling in _spellings(value)}
        self.has_values = bool(values)
        self._long = {value for value in values if len(value) >= _ANYWHERE}
        short = values - self._long
        self._short = _standing_alone(short) if short else None
        self.redactor = Redactor(os.environ, self._long).including(env)

    def text(self, text: str) -> str:
        text = self.redactor.redact_all(readable(text))
        return self._short.sub(MARK, text) if self._short else text

    def finds(self, data: bytes) -> bool:
        text = data.decode(errors="replace")
        return any(v in text for v in self._long) or bool(self._short and self._short.search(text))

    def arguments(self, argv: Sequence[str]) -> list[str]:
        """Redact a command's words, also what follows `--password` or `API_KEY=`."""
        kept = []
        for before, word in zip(["", *argv], argv, strict=False):
            if re.fullmatch(r"-[\w-]+", before) and _names_a_secret(before):
                word = MARK
            kept.append(
                re.sub(r"""(?<![\w-])([\w-]++)=("[^"]*"|'[^']*'|\S+)""", _unset, self.text(word))
            )
        return kept


def _unset(assignment: re.Match[str]) -> str:
    if _names_a_secret(assignment[1]):
        return f"{assignment[1]}={MARK}"
    name, equals, _ = assignment[2].partition("=")  # as in --env=API_KEY=...
    return f"{assignment[1]}={name}={MARK}" if equals and _names_a_secret(name) else assignment[0]
