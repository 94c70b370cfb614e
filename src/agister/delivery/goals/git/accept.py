"""Merge exactly the commit that was judged, or open a round that rebases it."""

from agister.common.advice import agister_command
from agister.common.errors import RunError
from agister.common.text import listing
from agister.delivery.git import head_of, uncommitted
from agister.delivery.goals.git.branch import tip_of
from agister.delivery.goals.git.merge import is_merged, merge, rebase
from agister.delivery.goals.git.worktree import check_worktree
from agister.delivery.goals.model import Goal
from agister.delivery.goals.transitions import add_round, move
from agister.delivery.goals.worker_state import Halt, LockedGoal

_RESOLVE = (
    "The target branch has moved, and the files below conflict. They are committed with conflict"
    " markers: the HEAD side is this goal's work, and the other is the target's. Edit them so that"
    " both intentions hold, and remove every marker. A file with no markers is binary, or was"
    " deleted on one side: decide what it should be. Do not commit, merge or rebase."
)


def require_candidate(goal: Goal) -> None:
    """Raise unless the branch and the worktree hold the round's commit, and nothing else."""
    is_gone = goal.status == "review" and not goal.root.exists()  # a merge needs only the branch
    if not is_gone:
        check_worktree(goal)
    tip = tip_of(goal, goal.branch) or "nothing" if is_gone else head_of(goal.root)
    if tip != goal.round.commit:
        cause = f"{goal.branch} has moved to {tip[:12]}, which is not the commit under judgement"
    elif changed := [] if is_gone else uncommitted(goal.root):
        cause = f"{goal.root} has changes that are not in the candidate ({listing(changed, 3)})"
    else:
        return
    fix = agister_command("goals", "retry", goal.goal_id)
    if goal.status == "review":
        fix = agister_command("goals", "decline", goal.goal_id, "--reason", "Judge it as it is.")
    raise RunError("candidate", cause, f"`{fix}` takes that into a new round")


def require_judged(goal: Goal) -> None:
    require_candidate(goal)
    round = goal.round
    judges = {e.skill for e in round.invocations if e.skill and e.commit and e.accepted}
    passed = {v.source for v in round.verdicts if v.passed and v.commit == round.commit}
    failed = {v.source for v in round.verdicts if not v.passed}
    if missing := sorted({"verify", *judges} - passed | failed):
        cause = f"{listing(missing)} did not pass the tip of {goal.branch}"
        raise RunError("candidate", cause, "decline the goal, to have it judged again")


def merge_accepted(claimed: LockedGoal) -> None:
    """Merge, or open a round for the rebase. The goal's lock keeps a cancel before or after it."""
    with claimed.worker.goals.merging(), claimed.change() as goal:
        if goal.paused or not goal.accepting:
            raise Halt
        judged = goal.round
        assert judged.commit
        if not is_merged(goal, judged.commit):
            require_judged(goal)
            if not merge(goal, judged.commit):
                round = add_round(goal, "rebase", judged.request)
                round.checklist, round.verify_only = judged.checklist, goal.verify_only
                move(goal, "implement", f"{goal.target} has moved")
                return
        goal.merged, goal.accepting = judged.commit, False
        move(goal, "done", f"merged {judged.commit[:12]} into {goal.target}")


def rebase_on_target(claimed: LockedGoal) -> bool:
    """Rebase. False if nothing is left to merge, or a conflict has become the round's request."""
    rebased = rebase(claimed.goal, claimed.goal.rounds[-2].commit)
    with claimed.change() as goal:
        round = goal.round
        round.base = rebased.base
        if rebased.commit == rebased.base:
            round.commit, goal.merged, goal.accepting = rebased.commit, rebased.commit, False
            move(goal, "done", f"{goal.target} already has all of it")
            return False
        if not rebased.conflicts:
            round.commit = rebased.commit
            return True
        round.kind, round.checklist, round.verify_only = "conflict", [], False
        round.request = "\n- ".join([_RESOLVE, *rebased.conflicts])
        goal.accepting = False
        move(goal, "plan", f"conflict with {goal.target} in {listing(rebased.conflicts, 3)}")
    return False
