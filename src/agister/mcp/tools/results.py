"""The tools that give what a run found, and what it changed."""

from typing import Annotated

from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.mcp.tool import Arguments, Offset, RunName, Served, Tool, part_from
from agister.record.model import has_unrecorded_changes
from agister.record.redact import scrubber_of
from agister.reports import files
from agister.reports.page.build import page_of
from agister.reports.page.findings import Finding, Part
from agister.reports.page.formats import WRITERS, Format


class Reporting(Arguments):
    run: RunName
    format: Format = "markdown"
    offset: Offset = 0


class Report(Struct, kw_only=True):
    run_id: str
    status: str
    verdict: Annotated[str | None, Meta(description="Null is no approval: read `text`")]
    parts: Annotated[list[Part], Meta(description="Reviews inside the output")]
    findings: Annotated[list[Finding] | None, Meta(description="Those ruled `reject` too")]
    text: str
    next_offset: int | None


class Patching(Arguments):
    run: RunName
    step: Annotated[str | None, Meta(description="Only this step's or this try's")] = None
    offset: Offset = 0


class Patch(Struct, kw_only=True):
    run_id: str
    text: Annotated[str, Meta(description="Empty if nothing was changed")]
    next_offset: int | None
    is_exact: Annotated[bool, Meta(description="False if redacted or not UTF-8: do not apply it")]


def show_report(served: Served, args: Reporting) -> Report:
    """A run's verdict and findings, and as `text` a page that adds its changed files, its cost
    and what to do next."""
    page = page_of(served.run(args.run), served.store, served.options)
    text, next_offset = part_from(WRITERS[args.format](page), args.offset)
    return Report(
        run_id=page.run_id,
        status=page.status,
        verdict=page.verdict,
        parts=page.parts,
        findings=page.findings,
        text=text,
        next_offset=next_offset,
    )


def show_patch(served: Served, args: Patching) -> Patch:
    """What a run or one of its steps changed, as a patch. Follow `next_offset` for a long one."""
    run = served.run(args.run)
    record, parts = run.record, files.patches_of(run.record, args.step)
    fork = files.fork_around(record, args.step)
    if not parts and has_unrecorded_changes(record, fork.name if fork else None):
        cause = f"run {record.run_id} stopped before its changes were recorded"
        raise AgisterError(cause, "next_card says where to see them")
    data = b"".join(files.read(run, part.artifact) for part in parts)
    # Redacted first, or a secret could lie across two pages.
    whole = scrubber_of(record.request).text(data.decode(errors="replace"))
    text, next_offset = part_from(whole, args.offset)
    is_exact = whole.encode() == data and scrubber_of().text(text) == text and not record.redacted
    return Patch(run_id=record.run_id, text=text, next_offset=next_offset, is_exact=is_exact)


TOOLS: list[Tool] = [show_report, show_patch]
