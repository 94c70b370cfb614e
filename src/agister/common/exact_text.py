"""Text that came from bytes which need not be UTF-8, such as a file's name."""

import re

_NOT_FROM_A_BYTE = "[\ud800-\udc7f\udd00-\udfff]"


def exact_bytes(text: str) -> bytes:
    """Undo `decode(errors="surrogateescape")`. Any other lone surrogate becomes a question mark."""
    return re.sub(_NOT_FROM_A_BYTE, "?", text).encode(errors="surrogateescape")


def readable(text: str) -> str:
    """Put the replacement character for each byte that is not UTF-8, for people and agents."""
    return text if text.isascii() else exact_bytes(text).decode(errors="replace")
