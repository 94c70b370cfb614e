"""A council's deliverable, made again from the record. Nothing is written to the run."""

from typing import NamedTuple

from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.deliverables.formats import export, file_name
from agister.record.council import Council
from agister.record.model import Record
from agister.record.redact import scrubber_of


class Rendered(NamedTuple):
    format: str
    name: str
    data: bytes


def council_of(record: Record, step: str | None) -> Council:
    """Return the council at `step`, or else the only outer one. Raises unless it has a draft."""
    run, steps = f"run {record.run_id}", listing([council.step for council in record.councils])
    councils = [
        c for c in record.councils if (c.parent is None if step is None else c.step == step)
    ]
    if not record.councils:
        raise AgisterError(f"{run} has no council, so no deliverable", "name a run that has one")
    if not councils:
        cause = f"{run} has no council at step {step!r}"
        raise AgisterError(cause, f"name one of: {steps}", field="step")
    if len(councils) > 1:
        fix = f"name the step of one: {steps}"
        raise AgisterError(f"{run} has several councils", fix, field="step")
    if not councils[0].drafts:
        cause = f"the council of {run} has no draft yet"
        raise AgisterError(cause, "wait for it", "resume the run")
    return councils[0]


def rendered(record: Record, council: Council, format: str) -> Rendered:
    data = export(council, format, scrubber_of(record.request))
    return Rendered(format, file_name(council, format), data)
