"""A council's deliverable, made again from the record. Nothing is written to the run."""

from typing import NamedTuple

from agister import deliverables
from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.record.council import Council
from agister.record.model import Record
from agister.record.redact import scrubber_of


class Rendered(NamedTuple):
    format: str
    name: str
    data: bytes


def council_of(record: Record, step: str | None) -> Council:
    """Without `step`, the only one. It has at least a draft."""
    run, steps = f"run {record.run_id}", listing([council.step for council in record.councils])
    found = [council for council in record.councils if step in (None, council.step)]
    if not record.councils:
        raise AgisterError(f"{run} has no council, so no deliverable; name a run that has one")
    if not found:
        raise AgisterError(f"{run} has no council at step {step!r}; name one of: {steps}")
    if len(found) > 1:
        raise AgisterError(f"{run} has several councils; name the step of one: {steps}")
    if not found[0].drafts:
        raise AgisterError(f"the council of {run} has no draft yet; wait for it, or resume the run")
    return found[0]


def rendered(record: Record, council: Council, format: str) -> Rendered:
    data = deliverables.export(council, format, scrubber_of(record.request))
    return Rendered(format, deliverables.file_name(council, format), data)
