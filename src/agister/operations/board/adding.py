"""Queue a goal or an issue for a server's caller, once for each idempotency key."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.delivery.goals.adding import GoalOptions, add
from agister.delivery.goals.config import remote_settings
from agister.delivery.goals.from_issues import IssueQueue
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore, NoSuchGoal
from agister.delivery.goals.view import Standing, view_of
from agister.delivery.images import images_of_request
from agister.operations.idempotency import MARKS, locked_key, marks_of
from agister.operations.request import confine_files, make_request
from agister.operations.scope import Scope
from agister.operations.start_body import FileTexts, InSandbox
from agister.record.redact import redacted


class NewGoal(Struct, kw_only=True, forbid_unknown_fields=True):
    request: Annotated[str | None, Meta(description="Its first line is the title")] = None
    issue: Annotated[str | int | None, Meta(description="A number or URL, for no `request`")] = None
    dir: Annotated[str | None, Meta(description="A directory in a served repository")] = None
    base: Annotated[str | None, Meta(description="The remote's branch that it is for")] = None
    branch: Annotated[str | None, Meta(description="Its own, new branch")] = None
    after: Annotated[list[str], Meta(description="Start when these goals are done")] = []
    workflow: Annotated[str | None, Meta(description="In place of Plan and Implement")] = None
    params: Annotated[dict[str, str], Meta(description="For the workflow or the bindings")] = {}
    text: FileTexts = {}
    sandbox: InSandbox = False


class AddedGoal(Struct):
    goal: Standing
    is_new: Annotated[bool, Meta(description="False if the issue had a goal, or the key did")]
    notes: list[str]


def add_goal(scope: Scope, body: NewGoal, key: str | None, *, manual_accept: bool) -> AddedGoal:
    _check(body)
    goals, marks = GoalStore(scope.store.home), {} if key is None else marks_of(key, body)
    directory = served_directory(scope, body.dir)
    run = None
    if body.workflow:
        run = confine_files(make_request(body.workflow, body.params, text=body.text), directory)
    options = GoalOptions(
        directory=directory,
        after=body.after,
        run=run,
        params=body.params,
        sandbox=body.sandbox,
        manual_accept=manual_accept,
        base=body.base,
        branch=body.branch,
        marks=marks,
    )
    with ExitStack() as stack:
        if marks:
            stack.enter_context(locked_key(goals.home, marks))
            if earlier := _added_with(goals, marks):
                return redacted(AddedGoal(view_of(goals, earlier.goal_id), False, []))
        try:
            goal, is_new, notes = _add(goals, body, options)
        except NoSuchGoal as error:
            raise AgisterError(error.cause, "take the id from the board", field="after") from None
    return redacted(AddedGoal(view_of(goals, goal.goal_id), is_new, notes))


def served_directory(scope: Scope, name: str | None) -> Path:
    scope.project(name)  # raises unless it is served
    return (scope.directories[0] / (name or "")).resolve()


def _check(body: NewGoal) -> None:
    if (body.request is None) == (body.issue is None):
        cause = "a goal takes either a request or an issue"
        raise AgisterError(cause, "give one of them", field="request")
    if body.text and not body.workflow:
        raise AgisterError("text is for a workflow", "name one, or use params", field="text")


def _added_with(goals: GoalStore, marks: dict[str, str]) -> Goal | None:
    key = MARKS[0]
    earlier = next((g for g in goals.readable() if g.marks.get(key) == marks[key]), None)
    if earlier and earlier.marks != marks:
        cause = f"this idempotency key added goal {earlier.goal_id} with another body"
        raise AgisterError(cause, "use a new key", field="idempotency_key", category="conflict")
    return earlier


def _add(goals: GoalStore, body: NewGoal, options: GoalOptions) -> tuple[Goal, bool, list[str]]:
    if body.request is None:
        outcome = IssueQueue(goals, options).add_issue(str(body.issue))
        assert outcome.goal
        return outcome.goal, outcome.is_new, outcome.notes
    links = images_of_request(body.request, None, options.directory, is_own=False)
    goal, notes = add(goals.home, body.request, options, links.images), [*links.left_out.values()]
    try:
        remote_settings(options.directory, goals.home)
    except AgisterError as error:
        notes.append(f"goals.yaml was not used, so the branch is {goal.branch}: {error}")
    return goal, True, notes
