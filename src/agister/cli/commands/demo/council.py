"""`agister demo council`: scripted members revise a claim, block a draft, and then sign."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from msgspec import structs

from agister.cli.commands.demo.scratch import DEMO, commit_files
from agister.cli.commands.demo.serve import open_browser
from agister.cli.commands.serve import serve_until_stopped
from agister.cli.foreground import execute
from agister.cli.output import command_line, print_note, print_result
from agister.cli.parser import Arguments
from agister.cli.terminal.progress import summary
from agister.common.exit_codes import EXIT_CODES
from agister.deliverables.formats import deliverable
from agister.operations.council import council_request
from agister.record.council import Claim, Council
from agister.settings.install import write_files

_SCRIPTED = (
    "The members are scripted: no model is asked, and nothing is spent.\n"
    "The engine, the tallies and the record are real."
)


def run(args: Arguments, home: Path, root: Path) -> int:
    story = yaml.safe_load((DEMO / "council.yaml").read_bytes())
    topic, description = story["topic"], story["description"]
    _make_home(home, story)
    commit_files(root, {"README.md": f"{description}\n".encode()})
    print_result(f"A scratch repository and home are in {home.parent}.\n{_SCRIPTED}")
    print_result(f"\n$ agister council {shlex.quote(topic)} --council scripted")
    request = council_request(home, root, topic, description=description, council="scripted")
    record = execute(structs.replace(request, tags=["scripted"]), home, quiet=True)
    if record.status != "completed":
        print_note("\n".join(summary(record)))
        return EXIT_CODES[record.status]
    if args.serve:
        page = f"/runs/{record.run_id}"
        return serve_until_stopped(home, [root], args, open_browser, page=page)

    print_result("\n".join(_council_lines(record.councils[0])))
    print_result(f"== Try next\n  {command_line(home, 'runs', 'show', 'last')}")
    print_result("  agister demo council --serve    # replay the same council in the web app")
    return 0


def _make_home(home: Path, story: dict[str, Any]) -> None:
    """Write a home with scripted agents only, so that no run started from a page costs money."""
    script = {
        step: [{"answer": answer | {"acknowledgements": []}}]
        for step, answer in story["script"].items()
    }
    members = [
        {"name": name, "role": role, "agent": "scripted"} for name, role in story["members"].items()
    ]
    documents = {
        "agents/scripted.yaml": {"runtime": "scripted", "script": script},
        "councils/scripted.yaml": {"members": members},
    }
    write_files(home, {name: json.dumps(d, indent=2).encode() for name, d in documents.items()})


def _council_lines(council: Council) -> Iterator[str]:
    """Describe the council as it was recorded, which shows what the engine made of the script."""
    yield f"\n== The plan of {council.chair}, the chair"
    for task in council.tasks:
        yield f"  {task.assignee}: {task.title}"
    yield f"\n== The debate, with {council.devils_advocate} drawn as the devil's advocate"
    for claim in council.claims:
        yield from _claim_lines(claim)
    yield "\n== The votes"
    for draft in council.drafts:
        votes = ", ".join(f"{vote.member}: {vote.vote}" for vote in draft.votes)
        yield f"  Draft {draft.number} is {'signed' if draft.signed else 'not signed'} ({votes})"
        yield from (f"    {vote.member}: {vote.reason}" for vote in draft.votes if vote.reason)
    yield f"\n== The deliverable, from scripted members\n{deliverable(council)}"


def _claim_lines(claim: Claim) -> Iterator[str]:
    yield f"  {claim.id}, {claim.member} claims: {[*claim.earlier_texts, claim.text][0]}"
    for challenge in claim.challenges:
        yield f"    {challenge.member} challenges: {challenge.text}"
        if challenge.answer:
            yield f"    {claim.member} {challenge.answer}s: {challenge.reply}"
    if claim.earlier_texts:
        yield f"    It now reads: {claim.text}"
    yield f"    It is {claim.status}."
