"""Take secrets out of what programs print, before it is written anywhere."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

MARK = "[REDACTED]"
_SHORTEST = 8  # a shorter value, such as TOKEN=1, would blank out ordinary words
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
    ("glpat-", r"glpat-[\w-]{20,}"),
    ("xox", r"xox[abeprs]-[\w-]{10,}"),
    ("IA", r"A[KS]IA[A-Z0-9]{16}\b"),
    ("AIza", r"AIza[\w-]{35}"),
    ("npm_", r"npm_[A-Za-z0-9]{36}"),
    ("hf_", r"hf_[A-Za-z0-9]{30,}"),
    ("eyJ", r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
    (
        "-----BEGIN ",
        r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]+-----|\Z)",
    ),
    ("earer ", r"([Bb]earer )[\w.~+/=-]{12,}"),
    ("uthorization: Basic ", r"(uthorization: Basic )[\w.~+/=-]{12,}"),
    ("://", r"(://[^\s/:@]{0,256}+:)[^\s/@]{1,256}+(?=@)"),
)


def _blanked(found: re.Match[str]) -> str:
    return "".join(found.groups()) + MARK


def _spellings(secret: str) -> set[str]:
    """As it is, and as it looks inside a JSON string."""
    return {secret, *(json.dumps(secret, ensure_ascii=plain)[1:-1] for plain in (True, False))}


def _entries(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each variable, and each field of one that holds a CLI's configuration as JSON."""
    for name, value in environment.items():
        yield name, value
        if value.lstrip().startswith("{"):
            yield from ((key.replace("-", "_"), text) for key, text in _FIELD.findall(value))


class Redactor:
    def __init__(self, environment: Mapping[str, str], known: Iterable[str] = ()) -> None:
        named = (
            v for name, v in _entries(environment) if len(v) >= _SHORTEST and is_secret_name(name)
        )
        spelt = (spelling for value in named for spelling in _spellings(value))
        self._secrets = sorted({*spelt, *known}, key=len, reverse=True)

    def including(self, environment: Mapping[str, str]) -> "Redactor":
        return Redactor(environment, self._secrets)

    def values(self, text: str) -> str:
        """Remove only the environment's secrets: an agent's answer may discuss token shapes."""
        for secret in self._secrets:
            text = text.replace(secret, MARK)
        return text

    def everything(self, text: str) -> str:
        text = self.values(text)
        for sign, shape in _SHAPES:
            if sign in text:
                text = re.sub(shape, _blanked, text)
        return text
