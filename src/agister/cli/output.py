"""Stdout holds results and stderr everything else. A reader that has gone away is no error."""

import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from agister.common.home import find_home
from agister.common.text import printable


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    try:
        stream.write(text if text.endswith("\n") else f"{text}\n")
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or the exit would flush again
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            tell(f"agister: could not write to stdout ({error.strerror})")


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def emit(text: str) -> None:
    """A pipe gets the text exactly; a terminal gets it with control characters spelt out."""
    _write(sys.stdout, printable(text) if is_terminal(sys.stdout) else text)


def emit_json(value: object) -> None:
    import msgspec

    emit(msgspec.json.format(msgspec.json.encode(value, enc_hook=str), indent=2).decode())


def tell(text: str) -> None:
    _write(sys.stderr, printable(text))


def table(rows: Iterable[Sequence[str]], indent: str = "") -> list[str]:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def command_line(home: Path, *words: str) -> str:
    """A command that can be pasted, and that reaches the same home."""
    chosen = () if home == find_home() else ("--home", str(home))
    return shlex.join(("agister", *chosen, *words))
