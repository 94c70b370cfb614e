"""Begin a published goal's round with what others have pushed. It may be repeated after a kill."""

from pathlib import Path

from agister.common.text import listing
from agister.delivery.git import head_of, uncommitted
from agister.delivery.goals.git import branch
from agister.delivery.goals.git.attribution import attribution_of
from agister.delivery.goals.git.rebase import Merge, conflicts_in, move_onto
from agister.delivery.goals.git.remote import RemoteFailed, fetch_base, fetch_branch
from agister.delivery.goals.git.state import locked, state_path
from agister.delivery.goals.git.worktree import recover
from agister.delivery.goals.model import Goal, Intake
from agister.delivery.goals.transitions import move
from agister.delivery.goals.worker_state import LockedGoal
from agister.delivery.provenance.attribution import Attribution
from agister.worktree.git import line

_RESOLVE = (
    "Others have pushed commits, and the files below conflict with them. They are committed with"
    " conflict markers: the HEAD side is this goal's work, and the other is theirs. Edit them so"
    " that both intentions hold, and remove every marker. A file with no markers is binary, or was"
    " deleted on one side: decide what it should be. Do not commit, merge or rebase."
)


def take_in(claimed: LockedGoal) -> bool:
    """Move the branch as the round's intake says. False if that left nothing to plan."""
    _look_for_commits(claimed)
    goal, intake = claimed.goal, claimed.goal.round.intake
    if intake is None or intake.is_done:
        return True
    commit = _move_branch(goal, intake, attribution_of(goal, claimed.home))
    conflicts = conflicts_in(goal, commit) if commit != intake.head else []
    base = fork_of(goal, commit, intake.base)
    with claimed.change() as goal:
        round = goal.round
        assert goal.publication
        assert round.intake
        round.intake.is_done, round.base, goal.publication.commit = True, base, intake.head
        resolve = "\n- ".join([_RESOLVE, *conflicts])
        if round.kind != "update":
            round.request += f"\n\n{resolve}" if conflicts else ""
        elif conflicts:
            round.kind, round.request = "conflict", resolve
            move(goal, "plan", f"conflict in {listing(conflicts, 3)}")
        else:
            round.commit, round.checklist = commit, goal.rounds[-2].checklist
            move(goal, "implement", "no conflict, so it is only judged again")
    return goal.status == "plan"


def _look_for_commits(claimed: LockedGoal) -> None:
    """Give an intake to a round that the owner opened, if others have pushed to the branch."""
    goal, publication = claimed.goal, claimed.goal.publication
    if not (publication and publication.commit) or goal.round.kind not in ("decline", "request"):
        return
    has_begun = goal.round.intake or any(each.on != "setup" for each in goal.round.invocations)
    if has_begun or uncommitted(goal.root):
        return
    try:
        head = fetch_branch(Path(goal.repository), publication.remote, goal.branch)
        if head is None or head in (publication.commit, publication.pushing):
            return
        intake = Intake(head=head, base=fetch_base(goal, publication.remote))
    except RemoteFailed as failure:  # a sync takes them in later
        claimed.say(f"  goes on without what others may have pushed: {failure.cause}")
        return
    with claimed.change() as goal:
        goal.round.intake, goal.base_remote = intake, publication.remote
    claimed.say(f"  starts from {head[:12]}, which someone else has pushed")


def fork_of(goal: Goal, commit: str, base: str) -> str:
    """Return the last commit of the target that `commit` holds."""
    return line(branch.shared_git(goal, "merge-base", commit, base))


def _move_branch(goal: Goal, intake: Intake, by: Attribution | None) -> str:
    assert goal.publication
    pushed, root = goal.publication.commit or goal.round.base, goal.root
    assert pushed
    with locked(goal):
        recover(goal, root)
        if not _is_built_on(goal, head_of(root), intake.head, pushed):
            state_path(goal, "outdated").touch()
            move_onto(goal, pushed, intake.head, by, _merge_to_keep(goal, intake, pushed))
        if intake.merges_base and not branch.is_ancestor(goal, intake.base, head_of(root)):
            state_path(goal, "outdated").touch()
            fork = fork_of(goal, head_of(root), intake.base)
            move_onto(
                goal, fork, intake.base, by, _merge_of_target(goal, head_of(root), intake.base)
            )
        return head_of(root)


def _merge_of_target(goal: Goal, head: str, base: str) -> Merge:
    return Merge(f"Merge branch '{goal.target}' into {goal.branch}", (head, base))


def _merge_to_keep(goal: Goal, intake: Intake, pushed: str) -> Merge | None:
    """Keep an unpushed merge of the target, whose changes a replay would make the goal's own."""
    assert goal.publication
    own = head_of(goal.root)
    fork = fork_of(goal, own, intake.base)
    if any(branch.is_ancestor(goal, fork, each) for each in (intake.head, pushed)):
        return None
    if not branch.is_ancestor(goal, pushed, intake.head):  # `own` holds commits that were dropped
        return _merge_of_target(goal, intake.head, fork)
    return Merge(f"Merge branch '{goal.branch}' of {goal.publication.remote}", (own, intake.head))


def _is_built_on(goal: Goal, commit: str, head: str, pushed: str) -> bool:
    """Whether `commit` holds the remote's head, and no commit that a person took off the branch."""
    has_dropped = not branch.is_ancestor(goal, pushed, head)
    if has_dropped and branch.is_ancestor(goal, pushed, commit):
        return False
    return branch.is_ancestor(goal, head, commit)
