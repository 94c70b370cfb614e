"""`agister demo experiment`: two prompts whose runs both succeed, and a grader that accepts one."""

import shlex
import sys
from pathlib import Path

import yaml

from agister.cli.commands.demo import scratch
from agister.cli.commands.demo.serve import open_browser
from agister.cli.commands.serve import serve_until_stopped
from agister.cli.output import command_line, print_result
from agister.cli.parser import Arguments
from agister.settings.install import write_files

_NAME = "prompts"
_FILE = f".agister/experiments/{_NAME}.yaml"


def run(args: Arguments, home: Path, root: Path) -> int:
    _make_files(home, root)
    print_result(f"A scratch repository and home are in {home.parent}.\n{scratch.SCRIPTED}")
    print_result(f"\n== The question: is the new prompt better?\n$ cat {_FILE}")
    print_result((root / _FILE).read_text().rstrip())
    print_result("\n== Freeze it, and see what it can tell")
    scratch.run_command(args, home, root, "experiment", "prepare", _NAME)
    print_result("\n== The variants share their plan. The grader accepts only one fix")
    scratch.run_command(args, home, root, "experiment", "run", _NAME)
    if args.serve:
        return serve_until_stopped(home, [root], args, open_browser, page="/experiments")
    print_result("\n== Yet both runs completed, and passed the repository's own tests")
    scratch.run_command(args, home, root, "runs", "list")
    print_result("\n== Both receipts are valid, that of the failure too")
    scratch.run_command(args, home, root, "experiment", "verify", _NAME)
    print_result(f"\n== Try next\n  cd {shlex.quote(str(root))}")
    compare = command_line(home, "experiment", "compare", _NAME, "--format", "markdown")
    print_result(f"  {compare}\n  agister demo experiment --serve    # the grid in the web app")
    return 0


def _make_files(home: Path, root: Path) -> None:
    story = yaml.safe_load((scratch.DEMO / "experiment.yaml").read_bytes())
    agent = yaml.safe_dump({"runtime": "scripted", "script": story["script"]}, sort_keys=False)
    write_files(
        home, {"agents/scripted.yaml": agent.encode(), "verifies/repo.yaml": scratch.VERIFY}
    )
    python = shlex.quote(sys.executable)
    files = {
        name: text.replace("PYTHON", python).encode() for name, text in story["repository"].items()
    }
    broken = b"def page_count(items, size):\n    return len(items) // size\n"
    scratch.commit_files(root, files | {"pages.py": broken})
