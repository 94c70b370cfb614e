"""`agister demo best`: four scripted tries at one fix, of which a check and a judge leave one."""

import json
from collections.abc import Iterator
from pathlib import Path

import yaml

from agister.cli.commands.demo import scratch
from agister.cli.commands.demo.serve import open_browser
from agister.cli.commands.serve import serve_until_stopped
from agister.cli.foreground import execute
from agister.cli.output import command_line, print_note, print_result
from agister.cli.parser import Arguments
from agister.cli.terminal.progress import summary
from agister.common.exit_codes import EXIT_CODES
from agister.record.model import Record
from agister.record.request import Request
from agister.record.store import Store
from agister.settings.install import write_files

_WORKFLOW = "implement_best"
_EXAMPLES = ("processes/implement.yaml", "prompts/implement.md", f"workflows/{_WORKFLOW}.yaml")


def run(args: Arguments, home: Path, root: Path) -> int:
    _make_home(home)
    scratch.make_demo_repository(root)
    print_result(f"A scratch repository and home are in {home.parent}.\n{scratch.SCRIPTED}")
    flags = "--param brief=task.md --param count=2 --agent b=rival"
    print_result(f"\n$ agister run {_WORKFLOW} {flags}")
    params, agents = {"brief": "task.md", "count": "2"}, {"b": "rival"}
    request = Request(workflow=_WORKFLOW, params=params, agents=agents, cwd=str(root))
    record = execute(request, home)
    print_note("\n".join(summary(record)))
    if record.status != "completed":
        return EXIT_CODES[record.status]
    if args.serve:
        page = f"/runs/{record.run_id}"
        return serve_until_stopped(home, [root], args, open_browser, page=page)
    print_result("\n".join(_conclusion(record, home)))
    return 0


def _make_home(home: Path) -> None:
    """Write a home with scripted agents only, so that no run started from a page costs money."""
    files = scratch.scripted_examples(home, *_EXAMPLES)
    script = yaml.safe_load((scratch.DEMO / "best.yaml").read_bytes())
    agent = json.dumps({"runtime": "scripted", "script": script}, indent=2).encode()
    files[_EXAMPLES[-1]] = files[_EXAMPLES[-1]].replace(b"judge: default", b"judge: scripted")
    write_files(home, files | {"agents/scripted.yaml": agent, "agents/rival.yaml": agent})


def _conclusion(record: Record, home: Path) -> Iterator[str]:
    (selection,) = record.selections
    patch = Store(home).folder(record.run_id) / record.result.artifacts["changes.patch"].path
    yield f"\n== The patch of {selection.winner}, now in the worktree\n{patch.read_text()}"
    other = next(each.step for each in selection.tries if each.verdict == "passed")
    yield "== Try next"
    yield f"  {command_line(home, 'runs', 'apply', 'last', '--step', other)}    # take the other"
    yield "  agister demo best --serve    # the tries side by side in the web app"
