"""Merge an accepted goal: exactly the commit that was judged, or else open a round to rebase."""

from pathlib import Path

from agister.common.advice import agister_command, git_command
from agister.common.errors import RunError
from agister.common.text import listing
from agister.delivery.git import head_of, uncommitted
from agister.delivery.goals.git import branch
from agister.delivery.goals.git.fast_forward import fast_forward, require_room_after_rebase
from agister.delivery.goals.git.ignored_files import refuse_committed_copies
from agister.delivery.goals.git.rebase import conflict_markers
from agister.delivery.goals.git.state import locked
from agister.delivery.goals.git.worktree import check_worktree
from agister.delivery.goals.model import Goal
from agister.delivery.goals.transitions import add_round, move
from agister.delivery.goals.worker_state import Halt, LockedGoal
from agister.worktree.git import GitError


def require_candidate(goal: Goal) -> None:
    """Raise unless the branch and the worktree hold the round's commit, and nothing else."""
    has_worktree = goal.status != "review" or goal.root.exists()  # a merge needs only the branch
    if has_worktree:
        check_worktree(goal)
    tip = head_of(goal.root) if has_worktree else (branch.tip_of(goal, goal.branch) or "nothing")
    if tip != goal.round.commit:
        cause = f"{goal.branch} has moved to {tip[:12]}, which is not the commit under judgement"
    elif has_worktree and (changed := uncommitted(goal.root)):
        cause = f"{goal.root} has changes that are not in the candidate ({listing(changed, 3)})"
    else:
        return
    fix = agister_command("goals", "retry", goal.goal_id)
    if goal.status == "review":
        fix = agister_command("goals", "decline", goal.goal_id, "--reason", "Judge it as it is.")
    raise RunError("candidate", cause, f"`{fix}` takes that into a new round")


def holds_only_candidate(goal: Goal) -> bool:
    return head_of(goal.root) == goal.round.commit and not uncommitted(goal.root)


def require_judged(goal: Goal) -> None:
    require_candidate(goal)
    round = goal.round
    judges = {e.skill for e in round.invocations if e.skill and e.commit and e.accepted}
    passed = {v.source for v in round.verdicts if v.passed and v.commit == round.commit}
    failed = {v.source for v in round.verdicts if not v.passed}
    if missing := sorted(({"verify", *judges} - passed) | failed):
        cause = f"{listing(missing)} did not pass the tip of {goal.branch}"
        raise RunError("candidate", cause, "decline the goal, to have it judged again")


def merge_accepted(claimed: LockedGoal) -> None:
    """Merge, or open a round for the rebase. The goal is locked, so no cancel comes midway."""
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


def is_merged(goal: Goal, commit: str) -> bool:
    tips = {branch.target_commit(goal), branch.tip_of(goal, goal.target)}
    return any(branch.is_ancestor(goal, commit, tip) for tip in tips if tip)


def merge(goal: Goal, commit: str) -> bool:
    """Fast-forward the target, or return False if it has moved. A refusal changes nothing."""
    with locked(goal), locked(goal, shared=True):
        if is_merged(goal, commit):
            return True
        old = _local_target(goal, commit)
        base = branch.target_commit(goal) if goal.base_remote else old
        if not branch.is_ancestor(goal, old, commit) or branch.dropped_base(goal, commit, base):
            require_room_after_rebase(goal, old, commit)
            return False
        refuse_committed_copies(goal, commit, base)
        if marked := conflict_markers(goal, commit):
            fix = "decline the goal, and ask for them to be resolved"
            raise GitError(f"conflict markers are left in {listing(marked)}", fix)
        try:
            fast_forward(goal, old, commit)
        except GitError:
            if branch.local_target(goal) == old:
                raise
            return is_merged(goal, commit)
        return True


def _local_target(goal: Goal, commit: str) -> str:
    """Return the local target's commit. A goal leaves the remote's for it, if it is further on."""
    if not (goal.base_remote and (base := goal.round.base)):
        return branch.local_target(goal)
    directory, publish = Path(goal.directory), agister_command("goals", "publish", goal.goal_id)
    if (local := branch.tip_of(goal, goal.target)) is None:
        make = git_command(directory, "branch", goal.target, base[:12])
        cause = f"there is no local branch {goal.target} to merge into"
        raise GitError(cause, f"make it with `{make}` and accept again", f"run `{publish}`")
    if not branch.is_ancestor(goal, local, commit):
        if not branch.is_ancestor(goal, base, local):
            cause = f"your {goal.target} and the one of {goal.base_remote} have diverged"
            raise GitError(cause, "pull it and accept again", f"run `{publish}`")
        goal.base_remote = None
    return local
