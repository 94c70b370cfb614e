"""The diffs that a run was given."""

import re

from agister.record.model import all_inputs
from agister.record.run_folder import RunFolder

_HEADER = re.compile(r'^diff --git .* "?b/(.*)\n', re.MULTILINE)


def diffs_of(review: RunFolder) -> list[str]:
    """Return the diffs that the run was given, but for empty ones."""
    inputs = (item for item in all_inputs(review.record) if item.source == "git.diff")
    return list(dict.fromkeys(filter(None, map(review.input_text, inputs))))


def sections_of(diff: str) -> list[tuple[str, str]]:
    """Return each file's name, with the text that follows its first line."""
    _, *parts = _HEADER.split(diff)
    return list(zip(parts[::2], parts[1::2], strict=True))
