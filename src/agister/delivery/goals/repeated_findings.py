"""Tell a finding that came back unchanged from one that is getting smaller."""

import re
from itertools import product

from agister.delivery.goals.model import Finding

_PROGRAMS = ("verify", "hook")  # their findings have one title, so the output tells them apart
_VARYING = re.compile(r"\b0x[0-9a-f]+|\b[0-9a-f]{7,}\b|\btmp[\w.-]+|\d+")
_FAULTS = r"(?:error|fail|problem|warning|issue|violation|offen[cs]e|finding|file|test)\w*"
_COUNT = re.compile(
    rf"(?<![\w.:])(\d{{1,9}})(?= (?:[a-z]+ ){{0,2}}{_FAULTS})"
    rf"|\b{_FAULTS}[:= ] *(\d{{1,9}})\b(?!\.\d)"
    r"|^ *(\d{1,9}) *$",
    re.IGNORECASE | re.MULTILINE,
)


def first_repeat(before: list[Finding], now: list[Finding]) -> Finding | None:
    for new, old in product(now, before):
        pairs = zip(_counts(old), _counts(new), strict=False)
        is_smaller = new.source in _PROGRAMS and any(later < earlier for earlier, later in pairs)
        if _identity(old) == _identity(new) and not is_smaller:
            return new
    return None


def _identity(finding: Finding) -> tuple[str, str | None, str]:
    """Describe a finding without the numbers and temporary names that differ in each run."""
    words = finding.title
    if finding.source in _PROGRAMS:
        words += _VARYING.sub("", finding.evidence)
    return finding.source, finding.file, " ".join(words.casefold().split())


def _counts(finding: Finding) -> list[int]:
    """Extract the numbers that count faults, as in "Found 3 errors" or "failures=1"."""
    return [int("".join(groups)) for groups in _COUNT.findall(finding.evidence)]
