"""Stdout holds results and stderr everything else. A reader that has gone away is no error."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from agister.common.errors import AgisterError
from agister.common.home import find_home
from agister.common.text import printable

write_errors: list[OSError] = []  # of stdout; a command whose result was lost has failed


class _Stdout:
    is_written = False
    is_kept_for_json = False


def has_printed_result() -> bool:
    return _Stdout.is_written


@contextmanager
def prose_on_stderr(as_json: bool) -> Iterator[None]:
    """With `as_json`, keep stdout for `print_json`, and send all else that is printed to stderr."""
    before, _Stdout.is_kept_for_json = _Stdout.is_kept_for_json, as_json
    try:
        yield
    finally:
        _Stdout.is_kept_for_json = before


def _write(stream: TextIO | None, text: str, end: str = "\n") -> None:
    if stream is None:
        return
    _Stdout.is_written |= stream is sys.stdout
    try:
        stream.write(text if text.endswith(end) else text + end)
        stream.flush()
    except OSError as error:
        _discard_stream(stream, error)


def _discard_stream(stream: TextIO, error: OSError) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())  # or the exit would flush again
    if stream is sys.stdout and not isinstance(error, BrokenPipeError):
        write_errors.append(error)
        print_note(f"agister: could not write to stdout ({error.strerror})")


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def print_result(text: str) -> None:
    """Print to stdout. On a terminal, control characters are spelt out."""
    if _Stdout.is_kept_for_json:
        print_note(text)
    else:
        _print_to_stdout(text)


def _print_to_stdout(text: str) -> None:
    _write(sys.stdout, printable(text) if is_terminal(sys.stdout) else text)


def print_bytes(data: bytes) -> None:
    """Print to stdout. A pipe or a file gets exactly these bytes, with no newline added."""
    if sys.stdout is None or is_terminal(sys.stdout) or _Stdout.is_kept_for_json:
        print_result(data.decode(errors="backslashreplace"))
        return
    _Stdout.is_written = True
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        _discard_stream(sys.stdout, error)


def print_json(value: object) -> None:
    import msgspec

    from agister.common.jsonvalues import plain_json

    data = msgspec.json.encode(plain_json(value))
    _print_to_stdout(msgspec.json.format(data, indent=2).decode())


def print_lines(lines: Iterable[str]) -> None:
    """Print a report to stdout. Control characters are spelt out, in a pipe too."""
    print_result(printable("\n".join(lines)))


def print_report(value: object, lines: Iterable[str], *, as_json: bool) -> None:
    """Print `value` as JSON, or else the `lines` that describe it."""
    if as_json:
        print_json(value)
    else:
        print_lines(lines)


def print_note(text: str) -> None:
    """Print to stderr."""
    _write(sys.stderr, printable(text))


def ask(question: str) -> None:
    """Print a question to stderr. On a terminal, the answer follows on the same line."""
    _write(sys.stderr, printable(question), "" if is_terminal(sys.stdin) else "\n")


def confirm(question: str, *, yes: bool, otherwise: str = "nothing was written") -> None:
    if yes:
        return
    ask(f"{question} Type yes: ")
    if not sys.stdin or sys.stdin.buffer.readline(100).strip() != b"yes":
        raise AgisterError(f"cancelled, and {otherwise}; answer yes, or pass --yes")


def table(rows: Iterable[Sequence[str]], indent: str = "") -> list[str]:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def command_line(home: Path, *words: str) -> str:
    """Spell a command that can be pasted, and that reaches the same home."""
    chosen = () if home == find_home() else ("--home", str(home))
    return shlex.join(("agister", *chosen, *words))
