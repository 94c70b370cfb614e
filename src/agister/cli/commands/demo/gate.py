"""`agister demo gate`: a step whose first review finds a major, on scripted agents."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from agister.cli.commands.demo.scratch import DEMO, SCRIPTED, make_demo_repository, scratch_paths
from agister.cli.commands.gate import summary_text, terminal_runs
from agister.cli.output import command_line, print_result
from agister.cli.parser import Arguments
from agister.delivery.gate.loop import run_gate
from agister.delivery.gate.model import GateOptions
from agister.engine.launcher import Launcher, RunHandle
from agister.operations.init import DEFAULT_AGENT, plan_examples
from agister.record.journal import Observer
from agister.record.request import Request
from agister.settings.install import write_files

_MAJOR = {
    "title": "A full last page is followed by an empty one",
    "severity": "major",
    "ruling": "fix",
    "file": "pages.py",
    "line": 5,
    "reason": "Three items in pages of three count as two pages. The tests only use a size of 2.",
    "action": "Round up for every size.",
    "raised_by": ["correctness"],
}
_FINDING = {key: _MAJOR[key] for key in ("title", "severity", "file", "line")} | {
    "evidence": _MAJOR["reason"],
    "suggestion": _MAJOR["action"],
}


def _implement_script(pages: str) -> dict[str, Any]:
    code = (DEMO / "pages.py.txt").read_text().replace("len(items) // size", pages)
    report = {"summary": f"page_count is now {pages}.", "files_changed": ["pages.py"], "open": []}
    return {"implement": [{"write": {"pages.py": code}, "answer": report}]}


def _review_script(*, sound: bool) -> dict[str, Any]:
    nothing = {"summary": "Nothing found.", "findings": []}
    faulty = {"summary": "It is right only for a size of 2.", "findings": [_FINDING]}
    approve = {"verdict": "approve", "summary": "It rounds up for every size.", "items": []}
    revise = {"verdict": "revise", "summary": faulty["summary"], "items": [_MAJOR]}
    return {
        "correctness": [{"answer": nothing if sound else faulty}],
        "judge": [{"answer": approve if sound else revise}],
        "*": [{"answer": nothing}],
    }


class _Scripted(NamedTuple):
    """A launcher that gives each run's agent the next script."""

    launcher: Launcher
    scripts: list[dict[str, Any]]

    async def start(self, request: Request, observer: Observer | None = None) -> RunHandle:
        documents = request.documents | {DEFAULT_AGENT: json.dumps({"script": self.scripts.pop(0)})}
        return await self.launcher.start(structs.replace(request, documents=documents), observer)


def run(args: Arguments) -> int:
    home, repository = scratch_paths()
    files = plan_examples(home, "claude").result()
    write_files(home, {**files, DEFAULT_AGENT: b"runtime: scripted\nscript: {judge: [{}]}\n"})
    make_demo_repository(repository)
    first, fixed = "(len(items) + 2 * size - 3) // size", "(len(items) + size - 1) // size"
    scripts = [
        _implement_script(first),
        _review_script(sound=False),
        _implement_script(fixed),
        _review_script(sound=True),
    ]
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
