"""Text that keeps its bytes, UTF-8 or not: a path, an argument, or the output of a command.

Python holds each stray byte of such text as a lone surrogate, which no encoder takes. Bytes that
never go back to the system need nothing from here: decode them once, with replacement.
"""

import re

_NOT_FROM_A_BYTE = "[\ud800-\udc7f\udd00-\udfff]"


def exact_bytes(text: str) -> bytes:
    """Return the bytes that the text came from, with a question mark for any other surrogate."""
    return re.sub(_NOT_FROM_A_BYTE, "?", text).encode(errors="surrogateescape")


def readable(text: str) -> str:
    """Put the replacement character for each byte that is not UTF-8, for people and agents."""
    return text if text.isascii() else exact_bytes(text).decode(errors="replace")
