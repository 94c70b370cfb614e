"""Publish a goal for a server, and look at its pull request without spending anything."""

import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from agister.common.errors import AgisterError, Fix
from agister.delivery.forge.connect import forge_for
from agister.delivery.goals.actions import WrongStatus
from agister.delivery.goals.git.cleanup import clean_up
from agister.delivery.goals.model import Goal, Publication, SeenChecks
from agister.delivery.goals.publishing.publish import claim_and_publish, require_publishable
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.syncing.sync import Sync
from agister.delivery.goals.transitions import FINISHED, forget_refusal, now, refuse
from agister.operations.launcher import read_reports, start_child

_TIMEOUT = 30  # seconds; a pre-push hook may take much longer


def publish(home: Path, goal_id: str, commit: str, allow_unpushed: bool) -> None:
    """Publish that commit in a child process, which outlives the server, and wait for a while."""
    with GoalStore(home).change(goal_id) as goal:
        require_publishable(goal, commit)  # the child checks again, once it has the goal's claim
        forget_refusal(goal, "publish")
    job = {"goal_id": goal_id, "commit": commit, "allow_unpushed": allow_unpushed}
    with tempfile.TemporaryFile() as output:
        child = start_child(home, {"publish": job}, output.fileno())
        try:
            child.wait(_TIMEOUT)
        except subprocess.TimeoutExpired:
            threading.Thread(target=child.wait, daemon=True).start()
            return
        output.seek(0)
        next(read_reports(output, "publishing was stopped"))  # raises the child's error


def publish_here(home: Path, goal_id: str, commit: str, allow_unpushed: bool) -> None:
    """Publish as the whole work of this process. A refusal is stored, as it may come late."""
    try:
        claim_and_publish(home, goal_id, lambda line: None, allow_unpushed, commit)
    except AgisterError as error:
        refusal = error
        if error.field == "allow_unpushed":  # its last fix is a command
            fixes = *error.fixes[:-1], Fix("allow unpushed commits, to publish them too")
            refusal = AgisterError(error.cause, *fixes, field=error.field, category="conflict")
        with GoalStore(home).change(goal_id) as goal:
            refuse(goal, "publish", refusal)
        raise refusal from None


def refresh(home: Path, goal_id: str) -> None:
    """Look once, as a read-only sync does, and store the checks even if a round is under way."""
    goals, before = GoalStore(home), now()
    goal = goals.read(goal_id)
    publication = _publication(goal)
    if goal.status not in FINISHED:
        Sync(goals, goal, lambda line: None, read_only=True).look()
    seen = goals.checks(goal_id)
    if publication.project and publication.number and not (seen and seen.time >= before):
        forge = forge_for(publication.project)
        head = forge.pull_request(publication.number).head
        goals.keep_checks(goal_id, SeenChecks(head, now(), forge.checks(head, publication.number)))
    with goals.change(goal_id) as goal:
        forget_refusal(goal, "sync")
    if goal.status in FINISHED and goal.worktree:
        with goals.claim(goal_id) as is_mine, suppress(AgisterError):  # or the next worker does
            if is_mine:
                clean_up(goals, goal_id)


def allow_rounds(home: Path, goal_id: str, max_rounds: int) -> None:
    """Raise the cap on the rounds that a sync may open. It is never lowered."""
    with GoalStore(home).change(goal_id) as goal:
        publication = _publication(goal)
        if goal.status in FINISHED:
            raise WrongStatus(goal, "it gets no more rounds")
        if max_rounds > publication.max_rounds:
            publication.max_rounds, publication.note = max_rounds, None


def _publication(goal: Goal) -> Publication:
    if goal.publication is None:
        raise AgisterError(f"goal {goal.goal_id} is not published", "publish it first")
    return goal.publication
