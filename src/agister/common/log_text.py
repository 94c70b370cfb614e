"""Read what a program printed for a terminal: as plain text, and for where it failed."""

import re

TERMINAL_CODE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0B]|[78])"
)
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
# From the surest sign of a failure to the weakest. A log is read by the first that it has.
_FAILED_TEST = re.compile(r"\bFAIL(?:ED)?\b|^ *+(?:not ok\b|[✕✗✖✘] )", re.MULTILINE)
_SIGNS = (
    _FAILED_TEST,
    re.compile(
        r"\b(?:ERROR|FATAL|FAILURES?)\b|(?:Error|Exception|\berror|\bfatal)(?:\[\w+\]| TS\d+)?:"
        r"|Traceback \(most|panicked at|\bpanic:|ERR!"
    ),
    re.compile(r"(?<!\b0 )\b[Ff]ailed\b"),
)
_PASSED = re.compile(r"\bPASS(?:ED)?\b|^ *+(?:ok\b|[✓✔] )")
_MAX_CANDIDATES = 1000


def plain(text: str) -> str:
    """Drop colour codes, and keep only the last state of a line that was drawn over.

    Redact afterwards: a code may have stood in the middle of a secret.
    """
    if "\x1b" in text:
        text = TERMINAL_CODE.sub("", _TO_LINE_START.sub("\r", text))
    return "\n".join(map(_last_state, text.split("\n"))) if "\r" in text else text


def _last_state(line: str) -> str:
    return next((state for state in reversed(line.split("\r")) if state.strip()), "")


def failure_in(*texts: str) -> tuple[int, int] | None:
    """Return which plain text reports a failure most surely, and the offset of its first sign."""
    for sign in _SIGNS:
        for number, text in enumerate(texts):
            if (offset := _first(sign, text)) is not None:
                return number, offset
    return None


def failed_test(text: str) -> str | None:
    """Return the first line of plain text that reports a failed test."""
    offset = _first(_FAILED_TEST, text)
    return None if offset is None else text[slice(*line_around(text, offset))]


def line_around(text: str, offset: int) -> tuple[int, int]:
    end = text.find("\n", offset)
    return text.rfind("\n", 0, offset) + 1, len(text) if end < 0 else end


def _first(sign: re.Pattern[str], text: str) -> int | None:
    """A test that passed may have such a word in its name, so its line does not count."""
    position = 0
    for _ in range(_MAX_CANDIDATES):
        if (found := sign.search(text, position)) is None:
            break
        start, position = line_around(text, found.start())
        line = text[start:position]
        if not _PASSED.search(line) or line.startswith("FAIL") or " FAILED" in line:
            return found.start()
    return None
