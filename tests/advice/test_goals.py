"""Advice about goals."""

import signal
from pathlib import Path

import pytest

from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import add_round, move
from support.advice import follows
from support.delivery.goals import PASS, PLAN, fail, in_round, set_up_goals, work
from support.delivery.worker import stored
from support.fakes.claude_turns import gate

pytestmark = pytest.mark.slow

WORK = ("goals", "work", "--auto-accept")
SCRIPT = {"plan": [PLAN], "implement": [work({"work.txt": "done\n"})], "*": [PASS]}
HELD = f'echo $$ > "$NOTES/started"; {gate("open")}'


def add(user):
    return user.types("goals", "add", "Do the work.").out.strip()


def in_review(box, user, **settings):
    set_up_goals(box, **settings)
    goal_id = add(user)
    user.types("goals", "work")
    return goal_id, Path(stored(box, goal_id)["worktree"])


def is_done(box, goal_id):
    return stored(box, goal_id)["status"] == "done" and (box.repo / "work.txt").exists()


@follows(
    "cli/commands/goals/work.py run: agister goals add",
    "cli/commands/goals/add.py _check_source: agister goals add",
    "cli/commands/goals/list.py run: agister goals add",
    "cli/commands/goals/add.py _say_queued: agister goals work",
)
@pytest.mark.parametrize(("verb", "code"), [("work", 0), ("add", 64), ("list", 0)])
def test_a_first_goal_is_added_and_taken_up(box, user, verb, code):
    set_up_goals(box)
    user.place = box.repo if verb == "list" else user.place  # `list` is about no one repository
    text = user.types("goals", verb, code=code).text
    queued = user.follows(text, "agister goals add", fill={"REQUEST": "'Do it'"})
    assert "review" in user.follows(queued, "agister goals work")


@follows(
    "delivery/goals/store.py find: agister goals list",
    "cli/commands/goals/list.py run: agister goals show",
    "cli/commands/goals/show.py _next: agister goals work",
    "cli/commands/goals/show.py _next: agister",
)
def test_the_views_lead_from_a_wrong_id_to_a_merge(box, user):
    set_up_goals(box)
    goal_id = add(user)
    user.follows(user.types("goals", "show", goal_id).text, "agister goals work")
    listed = user.follows(user.types("goals", "show", "zz", code=64).text, "agister goals list")
    shown = user.follows(listed, "agister goals show")
    assert "work.txt" in user.follows(shown, "agister goals show --diff")
    user.follows(shown, "agister goals accept")
    assert is_done(box, goal_id)


@follows("delivery/goals/config.py goal_settings: agister init")
def test_init_installs_the_settings_of_goals(box, user):
    box.commit({".agister/verifies/repo.yaml": "command: ls\n"})
    goal_id = add(user)
    user.follows(user.types("goals", "work", code=None).text, "agister init")
    box.settings({"agents/default.yaml": {"runtime": "scripted", "script": SCRIPT}})
    user.types(*WORK)
    assert is_done(box, goal_id)


@follows("delivery/git.py require_identity: git config")
def test_git_is_told_who_commits(box, user):
    set_up_goals(box)
    goal_id = add(user)
    box.env = {k: v for k, v in box.env.items() if not k.endswith(("_NAME", "_EMAIL"))}
    box.git("config", "user.useConfigOnly", "true")
    text = user.types(*WORK, code=None).text
    user.follows(text, "git config user.name", fill={"NAME": "Me"})
    user.follows(text, "git config user.email", fill={"ADDRESS": "me@example.com"})
    user.types(*WORK)
    assert is_done(box, goal_id)


@follows("delivery/goals/transitions.py act_on_findings: agister goals retry")
def test_retry_gives_more_rounds(box, user):
    set_up_goals(box, {"quality": [fail("Odd.", when=in_round(n)) for n in (1, 2)] + [PASS]})
    goal_id = add(user)
    user.follows(user.types(*WORK, code=1).text, "agister goals retry")
    user.types(*WORK)
    assert is_done(box, goal_id)


@follows("cli/commands/goals/work.py run: agister goals work")
def test_work_goes_on_after_an_interruption(box, user):
    set_up_goals(box, setup=HELD)
    goal_id = add(user)
    flags = "--auto-accept --verify-only --watch --interval 5s --parallel 2 --max-cost 9.5"
    started = user.start("goals", "work", *flags.split())
    box.note("started")
    started.process.send_signal(signal.SIGINT)
    text = started.finish(2).err
    (box.notes / "open").touch()
    assert flags in text
    user.follows(text, "agister goals work")
    assert is_done(box, goal_id)


@follows(
    "cli/commands/goals/accept.py _command_for_the_rest: agister goals accept",
    "cli/commands/goals/accept.py run: ?",
)
def test_the_rest_are_accepted_after_a_second_look(box, user):
    scenes = [work({"work.txt": "both\n"}, when="conflict markers")]
    scenes += [work({"work.txt": "other\n"}, when="Say other."), work({"third": ""}, when="Third.")]
    first, _ = in_review(box, user, script={"implement": [*scenes, *SCRIPT["implement"]]})
    rest = [user.types("goals", "add", words).out.strip() for words in ("Say other.", "Third.")]
    user.types("goals", "work")
    user.follows(user.types("goals", "accept", first, *rest, code=1).text, "agister goals accept")
    assert all(is_done(box, goal_id) for goal_id in rest)


@follows("cli/commands/goals/control.py _name_waiting_goals: agister goals cancel")
def test_a_goal_that_can_never_start_is_cancelled(box, user):
    set_up_goals(box)
    first = add(user)
    second = user.types("goals", "add", "More.", "--after", first).out.strip()
    user.follows(user.types("goals", "cancel", first).text, "agister goals cancel")
    assert stored(box, second)["status"] == "cancelled"


@follows("cli/commands/goals/accept.py _next_step: agister goals work")
def test_work_finishes_an_accept_that_was_interrupted(box, user):
    check = f"test ! -e later.txt || {{ {HELD}; }}"
    goal_id, _ = in_review(box, user, check=check)
    box.commit({"later.txt": ""})
    started = user.start("goals", "accept", goal_id)
    box.note("started")
    started.process.send_signal(signal.SIGINT)
    text = started.finish(2).err
    (box.notes / "open").touch()
    user.follows(text, "agister goals work")
    assert is_done(box, goal_id)


@follows("delivery/goals/git/merge.py require_candidate: agister goals decline")
def test_decline_takes_a_persons_edit_into_a_new_round(box, user):
    goal_id, worktree = in_review(box, user)
    (worktree / "mine.txt").write_text("Mine.\n")
    user.follows(user.types("goals", "accept", goal_id, code=1).text, "agister goals decline")
    user.types(*WORK)
    assert (box.repo / "mine.txt").exists()


@follows("delivery/goals/git/merge.py require_candidate: agister goals retry")
def test_retry_takes_an_edit_made_between_two_judges_into_a_new_round(box, user):
    set_up_goals(box, {"governance": [{"error": "provider"}]})
    goal_id = add(user)
    user.types(*WORK, code=1)
    set_up_goals(box)
    Path(stored(box, goal_id)["worktree"], "mine.txt").write_text("Mine.\n")
    user.types("goals", "retry", goal_id)
    user.follows(user.types(*WORK, code=1).text, "agister goals retry")
    user.types(*WORK)
    assert (box.repo / "mine.txt").exists()


@follows("delivery/goals/git/fast_forward.py _refuse_under_way: git")
@pytest.mark.parametrize(
    "begun", [["bisect", "start"], ["merge", "--no-ff", "--no-commit", "side"]]
)
def test_what_git_has_under_way_is_ended_before_an_accept(box, user, begun):
    box.git("switch", "-qc", "side")
    box.commit({"side.txt": ""})
    box.git("switch", "-q", "main")
    goal_id, _ = in_review(box, user)
    box.git(*begun)
    user.follows(user.types("goals", "accept", goal_id, code=None).text, f"git {begun[0]}")
    user.types("goals", "accept", goal_id)
    assert is_done(box, goal_id)


@follows("delivery/goals/git/branch.py local_target: git branch")
def test_a_target_branch_is_made_again(box, user):
    set_up_goals(box)
    goal_id = add(user)
    box.git("branch", "-m", "renamed")
    user.follows(user.types(*WORK, code=1).text, "git branch", fill={"<commit>": "renamed"})
    user.types("goals", "retry", goal_id)
    user.types(*WORK)
    assert box.git("show", "main:work.txt") == "done"


@follows(
    "delivery/goals/git/worktree.py check_worktree: git switch",
    "delivery/goals/git/worktree.py check_worktree: git worktree",
)
def test_a_worktree_is_put_back_on_its_branch_and_registered_again(box, user):
    goal_id, worktree = in_review(box, user)
    box.git("switch", "-qc", "other", cwd=worktree)
    user.follows(user.types("goals", "accept", goal_id, code=None).text, "git switch")
    (registration,) = box.repo.glob(".git/worktrees/*/gitdir")
    registration.write_text(f"{box.root / 'former/.git'}\n")
    user.follows(user.types("goals", "accept", goal_id, code=None).text, "git worktree repair")
    user.types("goals", "accept", goal_id)
    assert is_done(box, goal_id)


@follows("delivery/goals/actions.py _refuse_if_merged: agister goals work")
def test_work_notes_a_merge_that_a_dead_worker_made(box, user):
    goal_id, _ = in_review(box, user)
    with GoalStore(box.home).change(
        goal_id
    ) as goal:  # as a worker leaves it that dies after the merge
        goal.accepting = True
    box.git("merge", "-q", "--ff-only", stored(box, goal_id)["branch"])
    user.follows(user.types("goals", "cancel", goal_id, code=64).text, "agister goals work")
    assert is_done(box, goal_id)


@follows("delivery/goals/git/rebase.py rebase: agister goals retry")
def test_retry_takes_a_commit_that_nobody_accepted_into_a_new_round(box, user):
    goal_id, worktree = in_review(box, user)
    box.commit({"later.txt": ""})
    with GoalStore(box.home).change(
        goal_id
    ) as goal:  # as a worker leaves it that dies before a rebase
        goal.accepting = True
        add_round(goal, "rebase", goal.request)
        move(goal, "implement")
    (worktree / "mine.txt").write_text("Mine.\n")
    box.git("add", "-A", cwd=worktree)
    box.git("commit", "-qm", "Mine", cwd=worktree)
    text = user.types("goals", "work", code=1).text
    assert "which nobody accepted" in text
    user.follows(text, "agister goals retry")
    user.types(*WORK)
    assert (box.repo / "mine.txt").exists()


@follows("delivery/goals/runs/invoker.py _observe: agister runs approve")
def test_the_approvals_of_a_goals_workflow_are_answered_as_advised(box, user):
    set_up_goals(box)
    write = {"node": "write", "run": "echo done > work.txt", "access": "read-write"}
    steps = [{"node": "first", "approve": "Begin?"}, write, {"node": "second", "approve": "Keep?"}]
    box.settings({"workflows/w.yaml": {"steps": steps}})
    goal_id = user.types("goals", "add", "Do the work.", "--workflow", "w").out.strip()
    worker = user.start(*WORK)
    lines = (line.decode() for line in worker.process.stderr)
    user.follows(next(line for line in lines if "Begin?" in line), "agister runs approve")
    next(line for line in lines if "Keep?" in line)
    shown = user.types("goals", "show", goal_id).text
    assert "waits for an approval in run" in shown
    user.follows(shown, "agister runs approve")
    worker.finish(0)
    assert is_done(box, goal_id)
