"""Compare a run with what its test expects."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agister.common.jsonvalues import as_text
from agister.common.text import shorten, suggest
from agister.record.model import Record
from agister.settings.formats.test import Expectation

_NOT_RUN = "not run"
_LONGEST_SHOWN = 200


def unmet(expect: Expectation, record: Record, root: Path) -> Iterator[str]:
    yield from _ending(expect, record)
    states = {state.step: state.status for state in record.steps}
    for step, status in expect.steps.items():
        actual = states.get(step, _NOT_RUN)
        if actual != status:
            yield f"step {step}: expected {status}, but found {actual}"
    verdicts = {each.step: each.verdict for made in record.selections for each in made.tries}
    for step, verdict in expect.tries.items():
        if (actual := verdicts.get(step, _NOT_RUN)) != verdict:
            yield f"try {step}: expected {verdict}, but found {actual}"
    if expect.output is not None:
        yield from _differences(expect.output, record.result.output, "output")
    for path, text in expect.files.items():
        expected = None if text is None else as_text(text)
        yield from _differences(expected, _text_of(root / path), f"file {path}")


def _ending(expect: Expectation, record: Record) -> Iterator[str]:
    error = record.result.error
    if record.status == expect.status and expect.error in (None, error and error.kind):
        return
    wanted = expect.status + (f" ({expect.error})" if expect.error else "")
    where = f" in {error.step}" if error and error.step else ""
    why = f"{where} ({error.kind}): {error.message}" if error else ""
    yield f"expected {wanted}, but the run ended as {record.status}{why}"


def _text_of(path: Path) -> str | None:
    return path.read_bytes().decode(errors="replace") if path.is_file() else None


def _differences(expected: Any, actual: Any, path: str) -> Iterator[str]:
    """Yield the mismatches. A map may have more fields than expected; all else must be equal."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, item in expected.items():
            if key in actual:
                yield from _differences(item, actual[key], f"{path}.{key}")
            else:
                yield f"{path}: expected a field {key}; {suggest(key, actual)}"
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif expected != actual or isinstance(expected, bool) != isinstance(actual, bool):
        if start := _far_start(expected, actual):
            path = f"{path} after {start:,} characters"
            expected, actual = expected[start:], actual[start:]
        yield f"{path}: expected {_short_json(expected)}, but found {_short_json(actual)}"


def _far_start(one: Any, other: Any) -> int:
    """Return where to start showing two long texts, so that their first difference shows."""
    if not (isinstance(one, str) and isinstance(other, str)):
        return 0
    differing = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    same = next(differing, min(len(one), len(other)))
    return same - 20 if same > _LONGEST_SHOWN // 2 else 0


def _short_json(value: Any) -> str:
    return shorten(as_text([value])[1:-1], _LONGEST_SHOWN)
