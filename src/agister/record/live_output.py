"""The end of what running programs have printed, which their runner keeps in its scratch folder."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agister.record.model import is_within


class LiveOutput(Struct):
    step: str | None  # None for the set-up of the run's own fork
    kind: str  # stdout, stderr, verify or setup
    text: str  # plain and redacted
    bytes: int  # printed so far
    cut: bool  # the start is left out


def live_folder(scratch: Path) -> Path:
    return scratch / "output"


def live_outputs(scratch: Path, step: str | None, scrub: Callable[[str], str]) -> list[LiveOutput]:
    """Return those of that step and the steps in it. A lost run's stay until it is cleared up."""
    outputs = []
    for file in live_folder(scratch).glob("*.json"):
        with suppress(OSError, msgspec.MsgspecError):  # its program has just ended
            output = msgspec.json.decode(file.read_bytes(), type=LiveOutput)
            if is_within(output.step, step):
                output.text = scrub(output.text)
                outputs.append(output)
    return sorted(outputs, key=lambda output: (output.step or "", output.kind == "stderr"))
