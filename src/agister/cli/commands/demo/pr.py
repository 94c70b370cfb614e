"""`agister demo pr`: the real commands take an issue to a merge, on a scripted agent and forge."""

import os
import re
import shlex
from functools import partial
from pathlib import Path
from textwrap import indent

import yaml

from agister.cli.commands.demo import scratch, with_forge
from agister.cli.commands.demo.scripted_forge import CHECK, MAINTAINER, PROJECT, ScriptedForge, Team
from agister.cli.commands.demo.scripted_goals import make_home, run_goals
from agister.cli.output import command_line, print_result
from agister.cli.parser import Arguments
from agister.common.text import count
from agister.delivery.forge.interface import Forge
from agister.delivery.forge.model import PullRequest
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.issues.text import visible_text
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.settings.layers import FOLDER
from agister.worktree.git import git, line

_SCRIPTED = "The forge is scripted too, around a real bare repository. No network is used."
_LOG_END = 1000  # characters


def run(args: Arguments, home: Path, root: Path) -> int:
    story, folder = yaml.safe_load((scratch.DEMO / "pr.yaml").read_bytes()), home.parent / "forge"
    _ignore_git_settings(home.parent)
    make_home(home, story)
    files = story["files"] | {f"{FOLDER}/goals.yaml": f"forge: {PROJECT.kind}\n"}
    scratch.commit_files(root, {name: text.encode() for name, text in files.items()})
    forge, team = ScriptedForge(folder), Team(folder)
    team.host(root)
    goals = partial(run_goals, args, home, root, program=(with_forge.__name__, str(folder)))
    print_result(f"A scratch repository and home are in {home.parent}.\n{scratch.SCRIPTED}")
    print_result(_SCRIPTED)

    issue = team.open_issue(MAINTAINER, **story["issue"])
    print_result(f"\n== An issue\n{issue.url}, by {issue.author}: {issue.title}\n  {issue.body}")
    _run_check(forge, team, forge.default_branch())
    goals("add", "--issue", str(issue.number))
    goals("work", "--publish")
    (goal,) = GoalStore(home).readable()
    (opened,) = forge.pull_requests_from(goal.branch)
    print_result(f"\n== The pull request\n{_described(opened)}")

    print_result("\n== CI runs a check that the goal did not")
    _run_check(forge, team, goal.branch)
    goals("sync")
    _run_check(forge, team, goal.branch)

    print_result("\n== Two people comment")
    for comment in story["comments"]:
        team.comment(opened.number, **comment)
    for each in forge.comments(opened.number):
        access = "may push" if forge.can_write(each.author) else "may not push"
        print_result(f"{each.author}, who {access}, on {each.file}: {each.body}")
    goals("sync")
    _run_check(forge, team, goal.branch)

    print_result(f"\n== The {MAINTAINER} merges it by squash")
    team.squash_merge(forge.pull_request(opened.number))
    goals("sync")
    _print_outcome(forge, GoalStore(home).read(goal.goal_id), home, team.repository)
    print_result(f"\n== Try next\n  {command_line(home, 'goals', 'show', goal.goal_id)}")
    return 0


def _ignore_git_settings(folder: Path) -> None:
    """Drop the user's git settings, here and in children, since one could redirect a push."""
    for name in list(os.environ):
        if name.startswith("GIT_") and name != "GIT_EXEC_PATH":
            del os.environ[name]
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", GIT_ATTR_NOSYSTEM="1")
    os.environ["XDG_CONFIG_HOME"] = str(folder)  # git reads `ignore` and `attributes` from there


def _run_check(forge: Forge, team: Team, branch: str) -> None:
    check = team.run_check(branch)
    print_result(f"\nCI: `python {shlex.join(CHECK)}` {check.state} on {branch} ({check.id[:12]})")
    if log := forge.log_end(check, _LOG_END):
        print_result(indent(log, "  "))


def _described(found: PullRequest) -> str:
    state = "a draft" if found.is_draft else found.state
    body = indent(re.sub(r"\n{3,}", "\n\n", visible_text(found.body)), "  ")
    return f"{found.url}, {state}, from {found.branch} to {found.base}: {found.title}\n\n{body}"


def _print_outcome(forge: Forge, goal: Goal, home: Path, bare: Path) -> None:
    publication = goal.publication
    assert publication
    assert publication.number
    print_result(f"\n== What the record and git say\nThe goal is {goal.status}.")
    for round in goal.rounds:
        work = "; ".join(item.text for item in round.checklist)
        print_result(f"  Round {round.number} ({round.kind}), {(round.commit or '')[:12]}: {work}")
    print_result(f"It counts {count(publication.comments_left_out, 'comment')} as left out.")
    prompts = _prompts(Store(home))
    for each in forge.comments(publication.number):
        seen = sum(each.body in prompt for prompt in prompts)
        print_result(f"  The {each.author}'s comment is in {seen} of {len(prompts)} prompts.")
    changed = git(bare, "diff", "--name-only", f"{goal.round.commit}", f"{goal.merged}", "--")
    differing = count(len(changed.splitlines()), "file")
    print_result(f"The merged commit differs from the last judged one in {differing}.")
    for whose, repository in (("The forge's", bare), ("Your", Path(goal.directory))):
        log = line(git(repository, "log", "--format=  %h %s", goal.target, "--"))
        print_result(f"{whose} {goal.target}:\n{log}")


def _prompts(store: Store) -> list[str]:
    runs = (RunFolder.find(store, run_id) for run_id in store.ids())
    return [
        run.text(turn.message) for run in runs for call in run.record.calls for turn in call.turns
    ]
