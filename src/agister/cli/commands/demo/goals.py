"""`agister demo goals`: the real commands, on a scripted agent in a scratch repository."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from agister.cli.commands.demo import scratch
from agister.cli.commands.demo.serve import open_browser
from agister.cli.commands.serve import serve_until_stopped
from agister.cli.output import command_line, print_bytes, print_result
from agister.cli.parser import Arguments
from agister.common.errors import AgisterError
from agister.delivery.goals.store import GoalStore
from agister.settings.install import write_files
from agister.worktree.git import git

Json = dict[str, Any]


def run(args: Arguments, home: Path, root: Path) -> int:
    story = yaml.safe_load((scratch.DEMO / "goals.yaml").read_bytes())
    _make_home(home, story)
    scratch.commit_files(root, {name: text.encode() for name, text in story["files"].items()})
    print_result(f"A scratch repository and home are in {home.parent}.\n{scratch.SCRIPTED}")

    print_result("\n== In the evening: add goals, and leave a worker to them")
    for goal in story["goals"]:
        _run_goals(args, home, root, "add", goal["request"])
    _run_goals(args, home, root, "work", "--parallel", "3")
    print_result("\n== In the morning: one of them needed a second round")
    _run_goals(args, home, root, "list")
    if args.serve:
        return serve_until_stopped(home, [root], args, open_browser, page="/goals")

    first, second, third = (goal.goal_id for goal in GoalStore(home).readable())
    _run_goals(args, home, root, "show", second)
    print_result("\n== Accept the first: exactly the judged commit is merged")
    _run_goals(args, home, root, "accept", first)
    print_result("\n== main has moved, so the second is rebased and judged again")
    _run_goals(args, home, root, "accept", second)
    print_result("\n== The third is rebased and only verified again, which its round records")
    _run_goals(args, home, root, "accept", third, "--verify-only")
    _run_goals(args, home, root, "list", "--all")
    print_bytes(b"\n$ git log --oneline\n" + git(root, "log", "--format=%h %s"))
    print_result(f"\n== Try next\n  {command_line(home, 'goals', 'show', second)}")
    print_result("  agister demo goals --serve    # decide on the same goals in the web app")
    return 0


def _run_goals(args: Arguments, home: Path, root: Path, *words: str) -> None:
    typed = shlex.join(("agister", "goals", *words))
    print_result(f"\n$ {typed}")
    command = [sys.executable, "-P", "-m", "agister", "--home", str(home), "goals", *words]
    stdout = sys.stderr if args.json else None
    # subprocess.run would kill the command at Ctrl-C, before it could end its agents.
    with subprocess.Popen(command, cwd=root, stdin=subprocess.DEVNULL, stdout=stdout) as process:
        code = process.wait()
    if code:
        error = AgisterError(f"the demo ends here, as `{typed}` did not succeed")
        error.exit_code = code if code > 0 else 128 - code
        raise error


def _make_home(home: Path, story: Json) -> None:
    files = scratch.scripted_examples(home, "goals.yaml", "skills/goal_")
    agent = {"runtime": "scripted", "script": _script(story)}
    files["agents/scripted.yaml"] = yaml.safe_dump(agent, sort_keys=False).encode()
    write_files(home, files | {"verifies/repo.yaml": scratch.VERIFY})


def _script(story: Json) -> dict[str, list[Json]]:
    """Add to the story's default scenes one for each step of each round."""
    script: dict[str, list[Json]] = story["script"]
    for goal in story["goals"]:
        for number, round in enumerate(goal["rounds"], 1):
            cue = {"when": [goal["request"], f"in round {number} of goal"]}
            plan = {"summary": "One step.", "checklist": [round["item"]]}
            evidence = f"See {', '.join(round['write'])}."
            done = {"summary": evidence, "items": {"*": {"outcome": "done", "evidence": evidence}}}
            script["plan"].append(cue | {"answer": plan})
            script["implement"].append(cue | {"write": round["write"], "answer": done})
            if "quality" in round:
                script["quality"].append(cue | {"answer": round["quality"]})
    return script
