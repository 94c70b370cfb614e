"""`agister demo`: the shipped examples, run through the real engine in a scratch repository."""

import shlex
import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from agister.cli.init import DEFAULT_AGENT, plan_examples, verify_document
from agister.cli.output import command_line, emit, tell
from agister.cli.progress import summary
from agister.cli.run import execute
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_CODES
from agister.record.model import Record
from agister.record.request import Request
from agister.record.store import Store
from agister.settings.install import write_files
from agister.settings.layers import FOLDER
from agister.worktree.git import NO_GIT, GitError
from agister.worktree.temp_repository import make_repository

DEMO = Path(__file__).parent.parent / "demo"
SCRIPTED = (
    "The agent is scripted: no model is asked, and nothing is spent.\n"
    "The engine, git, the tests and the record are real."
)


def demo(args: Namespace) -> int:
    if args.serve and args.agent:
        raise AgisterError("--serve shows scripted runs only; leave out --agent or --serve")
    if args.port is not None and not args.serve:
        raise AgisterError("--port is the port of the web app; give --serve too")
    if args.topic and args.agent:
        raise AgisterError(f"the demo of {args.topic} is always scripted; leave out --agent")
    if args.topic == "gate" and args.serve:
        raise AgisterError("the demo of the gate has no page; leave out --serve")
    if not shutil.which("git"):
        raise GitError(NO_GIT)
    if args.topic == "gate":
        from agister.cli.demo_gate import demo_gate

        return demo_gate(args)
    if args.topic == "goals":
        from agister.cli.demo_goals import demo_goals

        return demo_goals(args)
    if args.topic == "council":
        from agister.cli.demo_council import demo_council

        return demo_council(args)
    return _demo_runs(args)


def scratch_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="agister-demo-")).resolve()


def _demo_runs(args: Namespace) -> int:
    folder = scratch_folder()
    if args.serve:
        from agister.cli.demo_site import serve_demo

        return serve_demo(folder, args.port)
    home, repository = folder / "home", folder / "repo"
    _make_home(home, args.agent)
    make_demo_repository(repository)
    emit(f"A scratch repository and home are in {folder}.")
    emit(f"The agent is the real {args.agent}, so this costs money." if args.agent else SCRIPTED)
    emit(f"\nThe brief, task.md:\n\n{_indented((repository / 'task.md').read_text())}")
    records = []
    for title, workflow, params in (
        ("Implement, verify and repair", "implement_default", {"brief": "task.md"}),
        ("Review in parallel, then judge", "code_review", {"base": "HEAD", "goal": "task.md"}),
    ):
        flags = " ".join(f"--param {name}={value}" for name, value in params.items())
        emit(f"\n== {title}\n$ agister run {workflow} {flags}")
        records.append(
            execute(Request(workflow=workflow, params=params, cwd=str(repository)), home)
        )
        tell("\n".join(summary(records[-1])))
        if records[-1].status != "completed":
            return EXIT_CODES[records[-1].status]
    _conclude(records[0], records[1], home, scripted=not args.agent)
    return 0


def _make_home(home: Path, agent: str | None) -> None:
    files = plan_examples(home, agent or "claude").result()
    if agent is None:
        files[DEFAULT_AGENT] = (DEMO / "agent.yaml").read_bytes()
    write_files(home, files)


def make_demo_repository(root: Path) -> None:
    def source(name: str) -> bytes:
        return (DEMO / f"{name}.txt").read_bytes()

    write_files(root, {name: source(name) for name in ("pages.py", "test_pages.py", "AGENTS.md")})
    make_repository(root)
    verify = verify_document(f"{shlex.quote(sys.executable)} -m unittest -q", python=True)
    write_files(
        root, {"task.md": source("task.md"), f"{FOLDER}/verifies/repo.yaml": verify.encode()}
    )


def _indented(text: str) -> str:
    return "\n".join(f"    {line}".rstrip() for line in text.strip().split("\n"))


def _conclude(implemented: Record, reviewed: Record, home: Path, *, scripted: bool) -> None:
    store, judgement = Store(home), reviewed.result.output
    emit(f"\n== The judge's verdict: {judgement['verdict']}\n{judgement['summary']}")
    for item in judgement["items"]:
        emit(f"  {item['severity']}, {item['ruling']}: {item['title']} ({item['file']})")
    emit("\n== The patch")
    patch = implemented.result.artifacts.get("changes.patch")
    path = patch and store.folder(implemented.run_id) / patch.path
    emit(path.read_text(errors="replace") if path else "The agent changed nothing.")
    emit("\n== The records")
    for record in (implemented, reviewed):
        emit(f"  {record.workflow}: {store.folder(record.run_id)}")
    # `make demo` runs a copy that is not on PATH.
    program = "agister" if shutil.which("agister") else f"{shlex.quote(sys.executable)} -m agister"
    own = [
        command_line(home, "runs", "show", "last"),
        command_line(home, "workflow", "show", "code_review"),
    ]
    real = ["agister demo --agent claude    # or codex: the same, with a real agent"] * scripted
    yours = [f"agister init && {program} init --repo    # in a repository of yours"]
    emit("\n== Try next")
    for command in (*own, *real, *yours):
        emit(f"  {program}{command.removeprefix('agister')}")
