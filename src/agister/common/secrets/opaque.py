"""Take out what looks generated, for settings that are shown: a key may stand under any name."""

import re

from agister.common.secrets.credentials import MARK, has_letters_and_digits, is_made_of_words

_KEPT = 4  # enough to tell two values apart
_WORD = r"(?<![\w+-])[\w+-]{12,}+(?!\.[a-z])"  # but not a part of a host's or a file's name
_PIECE = r"[A-Za-z0-9]{12,}"


def without_opaque_words(text: str) -> str:
    return re.sub(_WORD, _shortened, text)


def _shortened(found: re.Match[str]) -> str:
    pieces = re.findall(_PIECE, found[0])
    is_opaque = any(has_letters_and_digits(p) and not is_made_of_words(p) for p in pieces)
    return found[0][:_KEPT] + MARK if is_opaque else found[0]
