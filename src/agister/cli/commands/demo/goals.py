"""`agister demo goals`: the real commands, on a scripted agent in a scratch repository."""

from pathlib import Path

import yaml

from agister.cli.commands.demo import scratch
from agister.cli.commands.demo.scripted_goals import make_home, run_goals
from agister.cli.commands.demo.serve import open_browser
from agister.cli.commands.serve import serve_until_stopped
from agister.cli.output import command_line, print_bytes, print_result
from agister.cli.parser import Arguments
from agister.delivery.goals.store import GoalStore
from agister.worktree.git import git


def run(args: Arguments, home: Path, root: Path) -> int:
    story = yaml.safe_load((scratch.DEMO / "goals.yaml").read_bytes())
    make_home(home, story)
    scratch.commit_files(root, {name: text.encode() for name, text in story["files"].items()})
    print_result(f"A scratch repository and home are in {home.parent}.\n{scratch.SCRIPTED}")

    print_result("\n== In the evening: add goals, and leave a worker to them")
    for goal in story["goals"]:
        run_goals(args, home, root, "add", goal["request"])
    run_goals(args, home, root, "work", "--parallel", "3")
    print_result("\n== In the morning: one of them needed a second round")
    run_goals(args, home, root, "list")
    if args.serve:
        return serve_until_stopped(home, [root], args, open_browser, page="/goals")

    first, second, third = (goal.goal_id for goal in GoalStore(home).readable())
    run_goals(args, home, root, "show", second)
    print_result("\n== Accept the first: exactly the judged commit is merged")
    run_goals(args, home, root, "accept", first)
    print_result("\n== main has moved, so the second is rebased and judged again")
    run_goals(args, home, root, "accept", second)
    print_result("\n== The third is rebased and only verified again, which its round records")
    run_goals(args, home, root, "accept", third, "--verify-only")
    run_goals(args, home, root, "list", "--all")
    print_bytes(b"\n$ git log --oneline\n" + git(root, "log", "--format=%h %s"))
    print_result(f"\n== Try next\n  {command_line(home, 'goals', 'show', second)}")
    print_result("  agister demo goals --serve    # decide on the same goals in the web app")
    return 0
