"""Hold a run against what its test expects."""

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
        if (found := states.get(step, _NOT_RUN)) != status:
            yield f"step {step}: expected {status}, but found {found}"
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


def _differences(expected: Any, found: Any, path: str) -> Iterator[str]:
    """A map need only have the fields that are named. Anything else must be equal."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, item in expected.items():
            if key in found:
                yield from _differences(item, found[key], f"{path}.{key}")
            else:
                yield f"{path}: expected a field {key}; {suggest(key, found)}"
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif expected != found or isinstance(expected, bool) != isinstance(found, bool):
        if start := _far_start(expected, found):
            path, expected, found = (
                f"{path} after {start:,} characters",
                *(text[start:] for text in (expected, found)),
            )
        yield f"{path}: expected {_shown(expected)}, but found {_shown(found)}"


def _far_start(one: Any, other: Any) -> int:
    """Where to show two texts from, if their difference lies past what would be shown."""
    if not (isinstance(one, str) and isinstance(other, str)):
        return 0
    differing = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    same = next(differing, min(len(one), len(other)))
    return same - 20 if same > _LONGEST_SHOWN // 2 else 0


def _shown(value: Any) -> str:
    return shorten(as_text([value])[1:-1], _LONGEST_SHOWN)
