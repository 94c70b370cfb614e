"""`agister demo`: the shipped examples, run through the real engine in a scratch repository."""

import shlex
import shutil
import sys
import textwrap
from pathlib import Path

from agister.cli.commands.demo.scratch import DEMO, SCRIPTED, make_demo_repository
from agister.cli.foreground import execute
from agister.cli.output import command_line, print_note, print_result
from agister.cli.parser import Arguments
from agister.cli.terminal.progress import summary
from agister.common.exit_codes import EXIT_CODES
from agister.operations.setting_up.init import DEFAULT_AGENT, plan_examples
from agister.record.model import Record
from agister.record.request import Request
from agister.record.store import Store
from agister.settings.install import write_files


def run(args: Arguments, home: Path, repository: Path) -> int:
    files = plan_examples(home, args.agent or "claude").result()
    if args.agent is None:
        files[DEFAULT_AGENT] = (DEMO / "agent.yaml").read_bytes()
    write_files(home, files)
    make_demo_repository(repository)
    about = f"The agent is the real {args.agent}, so this costs money." if args.agent else SCRIPTED
    print_result(f"A scratch repository and home are in {home.parent}.\n{about}")
    brief = (repository / "task.md").read_text().strip()
    print_result(f"\nThe brief, task.md:\n\n{textwrap.indent(brief, '    ')}")
    records = []
    for title, workflow, params in (
        ("Implement, verify and repair", "implement_default", {"brief": "task.md"}),
        ("Review in parallel, then judge", "code_review", {"base": "HEAD", "goal": "task.md"}),
    ):
        flags = " ".join(f"--param {name}={value}" for name, value in params.items())
        print_result(f"\n== {title}\n$ agister run {workflow} {flags}")
        record = execute(Request(workflow=workflow, params=params, cwd=str(repository)), home)
        print_note("\n".join(summary(record)))
        if record.status != "completed":
            return EXIT_CODES[record.status]
        records.append(record)
    _conclude(records[0], records[1], home, scripted=not args.agent)
    return 0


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
