"""Count the tokens of a text with no tokenizer, erring on the high side.

The pieces are about those of byte-pair vocabularies. docs/reference/route.md gives the error.
"""

import re

_PIECE = re.compile(
    r"[A-Z]?[a-z]{1,7}|[A-Z]{1,3}(?![a-z])|[0-9]{1,2}|[ \t]{2,8}|([-=#*_`])\1{1,3}|[!-~\t\n\r]"
)
# Hashes and base64, which no vocabulary has words for.
_RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*[0-9])[A-Za-z0-9]{20,}")
_ASCII = re.compile(r"[\0-\x7f]+")


def count_tokens(text: str) -> int:
    text, random = _RANDOM.sub("", text), sum(map(len, _RANDOM.findall(text)))
    other_bytes = len(_ASCII.sub("", text).encode(errors="replace"))
    return len(_PIECE.findall(text)) + (random * 4 + 4) // 5 + (other_bytes + 1) // 2
