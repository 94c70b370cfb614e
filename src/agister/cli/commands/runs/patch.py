"""`agister runs patch`."""

import base64
from typing import Any

from msgspec import structs

from agister.cli.options import add_run_and_json, run_of
from agister.cli.output import print_bytes, print_json, print_note
from agister.cli.parser import Arguments, Parser
from agister.common.text import listing
from agister.record.model import Artifact, has_unrecorded_changes
from agister.record.run_folder import RunFolder
from agister.reports import files


def add_arguments(parser: Parser) -> None:
    add_run_and_json(parser)
    parser.value("--step", "NAME", "only this step and those inside it, or this try")


def run(args: Arguments) -> None:
    run = run_of(args)
    parts = files.patches_of(run.record, args.step)
    data = b"".join(files.read(run, part.artifact) for part in parts)
    fork = files.fork_around(run.record, args.step)
    if args.json:
        patches = [part_json(part) for part in parts]
        print_json({"run_id": run.record.run_id, "patches": patches, **_content(data)})
    elif parts:
        print_bytes(data)
    elif has_unrecorded_changes(run.record, fork.name if fork else None):
        place = f"the fork {fork.path}" if fork else "the worktree"
        print_note(f"the run stopped before its changes were recorded; they are in {place}")
    else:
        print_note("nothing was changed, so there is no patch")
    warn_if_redacted(run, [part.artifact for part in parts])
    if any(state.reverted and state.step == args.step for state in run.record.steps):
        print_note(f"the changes of {args.step} were taken back")


def warn_if_redacted(run: RunFolder, artifacts: list[Artifact]) -> None:
    mark = run.record.redacted
    if mark and (paths := {*mark.changed, *mark.dropped} & {file.path for file in artifacts}):
        names = listing(sorted(paths))
        print_note(f"warning: this copy is redacted, so {names} is not the original")


def part_json(part: files.StepFile) -> dict[str, Any]:
    return {"step": part.step, "kind": part.kind, **structs.asdict(part.artifact)}


def _content(data: bytes) -> dict[str, str | None]:
    try:
        return {"text": data.decode(), "base64": None}
    except UnicodeDecodeError:
        return {"text": None, "base64": base64.b64encode(data).decode()}
