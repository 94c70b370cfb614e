"""`agister demo gate`: a step whose first review finds a major, on scripted agents."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from msgspec import structs

from agister.cli.commands.demo.scratch import DEMO, SCRIPTED, make_demo_repository
from agister.cli.commands.gate import summary_text, terminal_runs
from agister.cli.output import command_line, print_result
from agister.cli.parser import Arguments
from agister.delivery.gate.loop import run_gate
from agister.delivery.gate.model import GateOptions
from agister.engine.launcher import Launcher, RunHandle
from agister.operations.setting_up.init import DEFAULT_AGENT, plan_examples
from agister.record.journal import Observer
from agister.record.request import Request
from agister.settings.install import write_files


def _implement_script(pages: str) -> dict[str, Any]:
    code = (DEMO / "pages.py.txt").read_text().replace("len(items) // size", pages)
    report = {"summary": f"page_count is now {pages}.", "files_changed": ["pages.py"], "open": []}
    return {"implement": [{"write": {"pages.py": code}, "answer": report}]}


class _Scripted(NamedTuple):
    """A launcher that gives each run's agent the next script."""

    launcher: Launcher
    scripts: list[dict[str, Any]]

    async def start(self, request: Request, observer: Observer | None = None) -> RunHandle:
        documents = request.documents | {DEFAULT_AGENT: json.dumps({"script": self.scripts.pop(0)})}
        return await self.launcher.start(structs.replace(request, documents=documents), observer)


def run(args: Arguments, home: Path, repository: Path) -> int:
    files = plan_examples(home, "claude").result()
    write_files(home, {**files, DEFAULT_AGENT: b"runtime: scripted\nscript: {judge: [{}]}\n"})
    make_demo_repository(repository)
    story = yaml.safe_load((DEMO / "gate.yaml").read_bytes())
    scripts = [_implement_script(each) if isinstance(each, str) else each for each in story]
    runs = terminal_runs(home)
    scripted = runs._replace(launcher_for=lambda own: _Scripted(runs.launcher_for(own), scripts))
    title, command = "Count a last page that is not full", "agister gate --issue task.md"
    print_result(f"A scratch repository and home are in {home.parent}.\n{SCRIPTED}")
    print_result(f"\n$ {command} --title '{title}'")
    issue = repository / "task.md"
    options = GateOptions(issue=issue, directory=repository, title=title, command=command)
    summary = run_gate(options, home, scripted)
    if summary.exit_code == 0:
        print_result(f"\n== The fix brief\n{Path(summary.out or '', 'fix-1.md').read_text()}")
    print_result(f"\n== The summary\n{summary_text(summary)}")
    print_result(f"\n== Try next\n  {command_line(home, 'runs', 'list', '--tag', 'gate')}")
    return summary.exit_code
