"""One look at a published goal: end it, push its judged commit, open a round, or say why not."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NoReturn

from agister.common.advice import agister_command, git_command
from agister.common.text import count
from agister.delivery.forge.connect import forge_for
from agister.delivery.forge.interface import Forge
from agister.delivery.forge.model import PullRequest
from agister.delivery.git import require_identity
from agister.delivery.goals.config import remote_settings
from agister.delivery.goals.git import branch
from agister.delivery.goals.git.merge import require_candidate
from agister.delivery.goals.git.remote import fetch_base, fetch_branch
from agister.delivery.goals.model import FOR_USER, Goal, Intake, Publication, SeenChecks
from agister.delivery.goals.publishing.publish import is_published, publish
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.syncing.checks import Checks, read_checks
from agister.delivery.goals.syncing.comments import is_event_of_comment, read_comments
from agister.delivery.goals.syncing.endings import end, end_if_base_has_it
from agister.delivery.goals.syncing.feedback import feedback_of, names_of, summary_of
from agister.delivery.goals.syncing.intake import fork_of
from agister.delivery.goals.transitions import add_round, move, now
from agister.delivery.goals.worker_state import Halt

# A failed check waits for the others, so that one round answers them all. Some never end.
_PATIENCE = timedelta(minutes=30)
_KEEP = "People have added commits of their own to the branch. Keep what those do."


def is_at_rest(goal: Goal) -> bool:
    return goal.status == "review" and not (goal.paused or goal.accepting)


class Sync:
    """It writes only while the goal rests in the round in which it was read."""

    def __init__(
        self, goals: GoalStore, goal: Goal, say: Callable[[str], None], *, read_only: bool
    ) -> None:
        self._goals, self._goal, self._say, self._read_only = goals, goal, say, read_only

    @property
    def _publication(self) -> Publication:
        assert self._goal.publication
        return self._goal.publication

    def look(self) -> bool:
        """Return False if the goal is in review and another has its claim."""
        if is_at_rest(self._goal) and self._goals.is_claimed(self._goal.goal_id):
            return False  # before any request, since the caller soon tries again
        project, number = self._publication.project, self._publication.number
        forge = forge_for(project) if project else None
        pull_request = forge.pull_request(number) if forge and number else None
        if pull_request and pull_request.state != "open":
            end(self._goals, self._goal, pull_request, self._say)
        elif not forge and end_if_base_has_it(self._goals, self._goal, self._say):
            return True
        elif is_at_rest(self._goal):
            with self._goals.claim(self._goal.goal_id) as is_mine, suppress(Halt):
                if not is_mine:
                    return False
                self._answer(forge, pull_request)
        return True

    def _answer(self, forge: Forge | None, pull_request: PullRequest | None) -> None:
        with self._change() as goal:  # this also reads what was written before the claim
            remote = self._publication.remote
            if pull_request and pull_request.base != goal.target:
                goal.target, goal.base_remote = pull_request.base, remote
        head = fetch_branch(Path(goal.repository), remote, goal.branch)
        if head is None and self._publication.commit:
            refspec = f"{self._publication.commit}:refs/heads/{goal.branch}"
            restore = git_command(Path(goal.directory), "push", remote, refspec)
            fix = f"cancel it, or put that back with `{restore}`"
            self._wait(f"{FOR_USER}its branch was deleted; {fix}")
        if not is_published(goal):
            head = self._push(head)
        if forge and pull_request and head:
            self._answer_feedback(forge, pull_request, head)

    def _push(self, head: str | None) -> str | None:
        """Publish the judged commit, or open a round that puts it on what others have pushed."""
        goal, pushed, judged = self._goal, self._publication.commit, self._goal.round.commit
        assert judged
        if head and head != judged and (judged == pushed or branch.is_ancestor(goal, judged, head)):
            with self._change():  # it was pushed, and people have gone on from there
                pushed = self._publication.commit = judged
                self._publication.pushing = None
            if self._publication.number or not self._publication.project:
                return head
        if head and pushed and head not in (judged, pushed, self._publication.pushing):
            reason = f"someone else has pushed to {goal.branch}"
            self._require_round(reason)
            intake = Intake(head=head, base=fetch_base(goal, self._publication.remote))
            self._open("update", goal.round.request, intake, [], reason)
        if self._read_only:
            raise Halt
        publish(self._goals, goal.goal_id, self._say)
        if goal.round.kind == "feedback" and goal.round.intake and goal.round.intake.head == judged:
            self._say(f"{goal.goal_id}  round {goal.round.number} changed nothing")
        return judged

    def _answer_feedback(self, forge: Forge, pull_request: PullRequest, head: str) -> None:
        goal, answered, number = self._goal, self._publication.events, pull_request.number
        base = fetch_base(goal, self._publication.remote)
        fork = fork_of(goal, head, base)
        trusted = remote_settings(Path(goal.directory), self._goals.home).trusted
        comments = read_comments(forge, number, list(trusted), answered)
        checks = read_checks(forge, number, head, base, fork, answered)
        self._goals.keep_checks(goal.goal_id, SeenChecks(head, now(), checks.listed))
        # Just after a push, the forge still speaks of the head before it.
        conflicts = bool(pull_request.has_conflicts) and pull_request.head == head and fork != base
        with self._change():
            self._publication.comments_left_out = comments.left_out
            is_held = self._hold(checks, head)
        failed = checks.failed + ([] if is_held else checks.pending_on_base)
        if not (comments.new or conflicts or (failed and not is_held)):
            self._wait(_waits_for(checks, self._goal, head))
        conflict = f"it conflicts with {goal.target}" if conflicts else ""
        self._require_round(_joined(summary_of(failed, comments.new), conflict))
        intake = Intake(head=head, base=base, merges_base=conflicts or checks.is_mended_on_base)
        if not (failed or comments.new):
            self._open("update", goal.request, intake, [], conflict)
        request, events, summary = feedback_of(forge, head, failed, comments)
        self._open("feedback", request, intake, events, _joined(summary, conflict))

    def _hold(self, checks: Checks, head: str) -> bool:
        """Return whether the failed checks are to wait for others, and note since when."""
        publication = self._publication
        if not (checks.pending_on_base or (checks.failed and checks.pending)):
            publication.held_since = publication.held_head = None
            return False
        if not publication.held_since or publication.held_head != head:
            publication.held_since, publication.held_head = now(), head
        return datetime.now(UTC) - datetime.fromisoformat(publication.held_since) < _PATIENCE

    def _require_round(self, reason: str) -> None:
        spent = self._publication.rounds_spent
        if spent >= self._publication.max_rounds:
            more = agister_command("goals", "sync", self._goal.goal_id, "--more-rounds", "1")
            fix = f"`{more}` allows another"
            self._wait(
                f"{FOR_USER}{reason}, but its cap of {count(spent, 'round')} is spent; {fix}"
            )
        if self._read_only:
            self._wait(f"a round, as {reason}")
        require_candidate(self._goal)
        require_identity(Path(self._goal.directory))

    def _open(
        self, kind: str, request: str, intake: Intake, events: list[str], why: str
    ) -> NoReturn:
        """Store the round in one write with the events that it answers, and end the look."""
        with self._change() as goal:
            publication = self._publication
            if intake.head != publication.commit and _KEEP not in request:
                request = f"{request}\n\n{_KEEP}"
            add_round(goal, kind, request).intake = intake
            goal.base_remote = publication.remote
            publication.events = [*publication.events, *events]
            publication.rounds_spent += 1
            publication.held_since = publication.held_head = None
            note = f"{why} ({publication.rounds_spent} of {publication.max_rounds} rounds)"
            move(goal, "plan", note)
        self._say(f"{goal.goal_id}  plan, round {goal.round.number}: {note}")
        raise Halt

    def _wait(self, for_what: str) -> NoReturn:
        """Store what the goal waits for, say that if it is news, and end the look."""
        with self._change() as goal:
            is_news, self._publication.note = self._publication.note != for_what, for_what
        if is_news:
            self._say(f"{goal.goal_id}  waits for {for_what}")
        raise Halt

    @contextmanager
    def _change(self) -> Iterator[Goal]:
        with self._goals.change(self._goal.goal_id) as goal:
            if not is_at_rest(goal) or len(goal.rounds) != len(self._goal.rounds):
                raise Halt
            self._goal = goal
            yield goal


def _joined(*reasons: str) -> str:
    return ", and ".join(filter(None, reasons))


def _waits_for(checks: Checks, goal: Goal, head: str) -> str:
    if checks.pending_on_base:
        return f"{names_of(checks.pending_on_base)} to end on the base, as it failed here"
    if checks.pending:
        failed = f" ({names_of(checks.failed)} failed)" if checks.failed else ""
        return f"{names_of(checks.pending)} to end{failed}"
    if checks.answered:
        return f"{FOR_USER}{names_of(checks.answered)} still failed after its round changed nothing"
    if checks.failed_on_base:
        return f"a review or a merge ({names_of(checks.failed_on_base)} failed on the base too)"
    round, events = goal.round, goal.publication.events if goal.publication else []
    is_unchanged = round.kind == "feedback" and round.intake and round.intake.head == head
    if is_unchanged and is_event_of_comment(events[-1]):
        return f"a review or a merge (round {round.number} changed nothing for its comments)"
    return "a review or a merge"
