"""Begin a published goal's round with what others have pushed. It may be repeated after a kill."""

from agister.common.text import listing
from agister.delivery.git import head_of
from agister.delivery.goals.git import branch
from agister.delivery.goals.git.rebase import conflicts_in, move_onto
from agister.delivery.goals.git.state import locked
from agister.delivery.goals.git.worktree import recover
from agister.delivery.goals.model import Goal, Intake
from agister.delivery.goals.transitions import move
from agister.delivery.goals.worker_state import LockedGoal
from agister.worktree.git import line

_RESOLVE = (
    "Others have pushed commits, and the files below conflict with them. They are committed with"
    " conflict markers: the HEAD side is this goal's work, and the other is theirs. Edit them so"
    " that both intentions hold, and remove every marker. A file with no markers is binary, or was"
    " deleted on one side: decide what it should be. Do not commit, merge or rebase."
)


def take_in(claimed: LockedGoal) -> bool:
    """Move the branch as the round's intake says. False if that left nothing to plan."""
    goal, intake = claimed.goal, claimed.goal.round.intake
    if intake is None or intake.is_done:
        return True
    commit = _move_branch(goal, intake)
    conflicts = conflicts_in(goal, commit) if commit != intake.head else []
    base = fork_of(goal, commit, intake.base)
    with claimed.change() as goal:
        round = goal.round
        assert goal.publication
        assert round.intake
        round.intake.is_done, round.base, goal.publication.commit = True, base, intake.head
        resolve = "\n- ".join([_RESOLVE, *conflicts])
        if round.kind == "feedback":
            round.request += f"\n\n{resolve}" if conflicts else ""
        elif conflicts:
            round.kind, round.request = "conflict", resolve
            move(goal, "plan", f"conflict in {listing(conflicts, 3)}")
        else:
            round.commit, round.checklist = commit, goal.rounds[-2].checklist
            move(goal, "implement", "no conflict, so it is only judged again")
    return goal.status == "plan"


def fork_of(goal: Goal, commit: str, base: str) -> str:
    """Return the last commit of the target that `commit` holds."""
    return line(branch.shared_git(goal, "merge-base", commit, base))


def _move_branch(goal: Goal, intake: Intake) -> str:
    assert goal.publication
    pushed, root = goal.publication.commit or goal.round.base, goal.root
    assert pushed
    with locked(goal):
        recover(goal, root)
        if not _is_built_on(goal, head_of(root), intake.head, pushed):
            move_onto(goal, pushed, intake.head)
        if intake.merges_base and not branch.is_ancestor(goal, intake.base, head_of(root)):
            fork = fork_of(goal, head_of(root), intake.base)
            move_onto(goal, fork, intake.base, f"Merge branch '{goal.target}' into {goal.branch}")
        return head_of(root)


def _is_built_on(goal: Goal, commit: str, head: str, pushed: str) -> bool:
    """Whether `commit` holds the remote's head, and no commit that a person took off the branch."""
    has_dropped = not branch.is_ancestor(goal, pushed, head)
    if has_dropped and branch.is_ancestor(goal, pushed, commit):
        return False
    return branch.is_ancestor(goal, head, commit)
