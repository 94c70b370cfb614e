"""`agister demo --serve`: the web app, on scripted runs that the real engine has just made."""

import signal
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import yaml

from agister.cli.commands.demo import scratch
from agister.cli.commands.serve import serve_until_stopped
from agister.cli.foreground import execute
from agister.cli.output import is_terminal, print_note
from agister.cli.parser import Arguments
from agister.common.durations import parse_duration
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_CODES
from agister.operations.control import deliver
from agister.operations.launcher import Detached
from agister.record.mailbox import ControlMessage
from agister.record.model import Record
from agister.record.request import Request
from agister.record.store import Store
from agister.settings.install import write_files
from agister.worktree.git import git

_WORKFLOWS = ("implement_default", "implement_reviewed", "code_review")  # those with a script
_BRIEF = {"brief": "task.md"}
_QUICK, _SLOW = 0.15, 12  # factors for the delays in agent.yaml
Script = dict[str, list[dict[str, Any]]]


def run(args: Arguments, home: Path, repository: Path) -> int:
    # The live run locks its worktree, so it gets its own. Runs started from the page use `repo`.
    busy = repository.with_name("live")
    _make_home(home)
    for root in (repository, busy):
        scratch.make_demo_repository(root)
    print_note(f"A scratch home and two repositories are in {home.parent}.\n{scratch.SCRIPTED}")
    for record in _finished_runs(home, repository):
        print_note(f"  {record.status}: {record.label}")
        if record.status in ("interrupted", "refused"):
            print_note(f"agister: {record.result.error and record.result.error.message}")
            return EXIT_CODES[record.status]

    def begin(link: str) -> None:
        Detached(home).start_blocking(_request(busy, "ship", "Ship the paging fix", "release"))
        open_browser(link)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        stopping = "ends it and its runs"
        return serve_until_stopped(home, [repository, busy], args, begin, stopping)
    finally:
        store = Store(home)
        for run_id in store.unfinished():
            with suppress(AgisterError):  # it has just ended
                deliver(store, run_id, ControlMessage("cancel"))


def open_browser(link: str) -> None:
    if is_terminal(sys.stdout):  # in a thread, as a text browser would wait for the server
        Thread(target=webbrowser.open, args=[link], daemon=True).start()


def _request(root: Path, workflow: str, label: str, tag: str, **more: Any) -> Request:
    return Request(workflow=workflow, cwd=str(root), label=label, tags=["scripted", tag], **more)


def _finished_runs(home: Path, root: Path) -> Iterator[Record]:
    def run(workflow: str, label: str, tag: str, **more: Any) -> Record:
        return execute(_request(root, workflow, label, tag, **more), home, quiet=True)

    label, stuck = "A fix that never passes the tests", {"*": "stuck_script"}
    yield run("implement_default", label, "bug", params=_BRIEF, agents=stuck)
    git(root, "restore", ".")
    yield run("implement_default", "Fix the lost last page, with one repair", "bug", params=_BRIEF)
    goal = {"goal": "task.md"}
    yield (review := run("code_review", "Review the fix three ways", "review", params=goal))
    with (home / "prompts/lens_tests.md").open("a") as prompt:
        prompt.write("\nName the input that each missing test should use.\n")
    yield run("code_review", "Review again after a prompt edit", "review", reuse=review.run_id)
    git(root, "restore", ".")
    yield run("implement_reviewed", "Review and revise until it is right", "bug", params=_BRIEF)
    git(root, "restore", ".")


def _make_home(home: Path) -> None:
    workflows = (f"workflows/{workflow}.yaml" for workflow in _WORKFLOWS)
    files = scratch.scripted_examples(home, "processes/", "prompts/", "schemas/", *workflows)
    first: Script = yaml.safe_load((scratch.DEMO / "agent.yaml").read_bytes())["script"]
    loop: Script = yaml.safe_load((scratch.DEMO / "loop.yaml").read_bytes())
    script = loop | {f"*{step}": turns for step, turns in first.items()}
    files |= {
        "agents/scripted.yaml": _agent(script, _QUICK),
        "agents/unhurried_script.yaml": _agent({"*": first["implement"]}, _SLOW),
        "agents/stuck_script.yaml": _agent({"*": first["implement"][:1] * 4}, _QUICK),
        "workflows/ship.yaml": (scratch.DEMO / "ship.yaml").read_bytes(),
    }
    write_files(home, files)


def _agent(script: Script, pace: float) -> bytes:
    def paced(turn: dict[str, Any]) -> dict[str, Any]:
        return turn | {"delay": f"{parse_duration(turn.get('delay', '600ms')) * pace:.2f}s"}

    agent = {
        "description": "A script that stands in for a model. It costs nothing.",
        "runtime": "scripted",
        "script": {step: [paced(turn) for turn in turns] for step, turns in script.items()},
    }
    return yaml.safe_dump(agent, sort_keys=False).encode()
