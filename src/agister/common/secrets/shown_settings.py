"""Redact settings that are shown. There, a key may stand under any name, and no value is code."""

import re

from agister.common.secrets.credentials import MARK, has_letters_and_digits, is_made_of_words
from agister.common.secrets.redactor import Redactor, is_secret_name

_KEPT = 4  # enough to tell two values apart
_WORD = r"(?<![\w+-])[\w+-]{12,}+(?!\.[a-z])"  # but not a part of a host's or a file's name
_PIECE = r"[A-Za-z0-9]{12,}"
_VARIABLE = r"""(\b([A-Z][A-Z\d_]*+)["']?+(?:: | = ) *+["']?+)(?![$\[{])[^\s,"'}]++"""


def redact_setting(text: str) -> str:
    text = re.sub(_VARIABLE, _without_value, Redactor({}).redact_all(text))
    return re.sub(_WORD, _shortened, text)


def _without_value(found: re.Match[str]) -> str:
    return found[1] + MARK if is_secret_name(found[2]) else found[0]


def _shortened(found: re.Match[str]) -> str:
    pieces = re.findall(_PIECE, found[0])
    is_opaque = any(has_letters_and_digits(p) and not is_made_of_words(p) for p in pieces)
    return found[0][:_KEPT] + MARK if is_opaque else found[0]
