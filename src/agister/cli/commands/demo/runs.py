"""`agister demo`: the shipped examples, run through the real engine in a scratch repository."""

import shlex
import shutil
import sys
from argparse import Namespace
from pathlib import Path

from agister.cli.commands.demo.scratch import DEMO, SCRIPTED, make_demo_repository, scratch_folder
from agister.cli.foreground import execute
from agister.cli.output import command_line, print_note, print_result
from agister.cli.terminal.progress import summary
from agister.common.exit_codes import EXIT_CODES
from agister.operations.init import DEFAULT_AGENT, plan_examples
from agister.record.model import Record
from agister.record.request import Request
from agister.record.store import Store
from agister.settings.install import write_files


def run(args: Namespace) -> int:
    folder = scratch_folder()
    home, repository = folder / "home", folder / "repo"
    _make_home(home, args.agent)
    make_demo_repository(repository)
    print_result(f"A scratch repository and home are in {folder}.")
    print_result(
        f"The agent is the real {args.agent}, so this costs money." if args.agent else SCRIPTED
    )
    print_result(f"\nThe brief, task.md:\n\n{_indented((repository / 'task.md').read_text())}")
    records = []
    for title, workflow, params in (
        ("Implement, verify and repair", "implement_default", {"brief": "task.md"}),
        ("Review in parallel, then judge", "code_review", {"base": "HEAD", "goal": "task.md"}),
    ):
        flags = " ".join(f"--param {name}={value}" for name, value in params.items())
        print_result(f"\n== {title}\n$ agister run {workflow} {flags}")
        records.append(
            execute(Request(workflow=workflow, params=params, cwd=str(repository)), home)
        )
        print_note("\n".join(summary(records[-1])))
        if records[-1].status != "completed":
            return EXIT_CODES[records[-1].status]
    _conclude(records[0], records[1], home, scripted=not args.agent)
    return 0


def _make_home(home: Path, agent: str | None) -> None:
    files = plan_examples(home, agent or "claude").result()
    if agent is None:
        files[DEFAULT_AGENT] = (DEMO / "agent.yaml").read_bytes()
    write_files(home, files)


def _indented(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.strip().split("\n"))


def _conclude(implemented: Record, reviewed: Record, home: Path, *, scripted: bool) -> None:
    store, judgement = Store(home), reviewed.result.output
    print_result(f"\n== The judge's verdict: {judgement['verdict']}\n{judgement['summary']}")
    for item in judgement["items"]:
        print_result(f"  {item['severity']}, {item['ruling']}: {item['title']} ({item['file']})")
    print_result("\n== The patch")
    patch = implemented.result.artifacts.get("changes.patch")
    path = patch and store.folder(implemented.run_id) / patch.path
    print_result(path.read_text(errors="replace") if path else "The agent changed nothing.")
    print_result("\n== The records")
    for record in (implemented, reviewed):
        print_result(f"  {record.workflow}: {store.folder(record.run_id)}")
    # `make demo` runs a copy that is not on PATH.
    program = "agister" if shutil.which("agister") else f"{shlex.quote(sys.executable)} -m agister"
    commands = [
        command_line(home, "runs", "show", "last"),
        command_line(home, "workflow", "show", "code_review"),
    ]
    if scripted:
        commands.append("agister demo --agent claude    # or codex: the same, with a real agent")
    commands.append(f"agister init && {program} init --repo    # in a repository of yours")
    print_result("\n== Try next")
    for command in commands:
        print_result(f"  {program}{command.removeprefix('agister')}")
