"""`agister demo guards`: from a change, through route, impact and a check, to the cards."""

import sys
from functools import partial
from pathlib import Path

import yaml

from agister.cli.commands.demo.scratch import DEMO, VERIFY, commit_files, run_command
from agister.cli.output import command_line, print_result
from agister.cli.parser import Arguments
from agister.settings.install import write_files

_TASK = "Count a last page that is not full"


def run(args: Arguments, home: Path, repository: Path) -> int:
    story = yaml.safe_load((DEMO / "guards.yaml").read_bytes())
    files = {name: text.encode() for name, text in story.items()}
    files |= {name: (DEMO / f"{name}.txt").read_bytes() for name in ("pages.py", "test_pages.py")}
    commit_files(repository, files | {".agister/verifies/repo.yaml": VERIFY})
    agister = partial(run_command, args, home, repository)
    print_result(f"A scratch repository and home are in {home.parent}. No model is asked.")

    print_result("\n== The change\npage_count in pages.py now rounds up.")
    fixed = files["pages.py"].replace(b"len(items) // size", b"-(-len(items) // size)")
    write_files(repository, {"pages.py": fixed})
    print_result("\n== What an agent should read for it")
    agister("route", "--files", "pages.py", "--prompt", _TASK)
    print_result("\n== What it can break")
    agister("impact")
    print_result("\n== Whether the instructions and skills still hold")
    agister("guard")
    print_result("\n== The picked tests, as a recorded run")
    check = (sys.executable, "-P", "-m", "agister", "--home", str(home), "impact", "--run")
    agister("exec", "--label", _TASK, "--tag", "guards", "--", *check)
    print_result("\n== The cards for whoever goes on")
    agister("runs", "handoff", "last")
    agister("runs", "next", "last")
    agister("runs", "context", "--tag", "guards")
    agister("runs", "verify", "last")
    print_result(f"\n== Try next\n  {command_line(home, 'impact', '--dir', str(repository))}")
    return 0
