"""Queue a goal. This starts no agent."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from msgspec import Struct

from agister.common.errors import AgisterError, Fix
from agister.common.exact_text import readable
from agister.common.images import Image
from agister.common.size_limits import MAX_BRIEF, require_within
from agister.common.text import is_blank
from agister.delivery.goals.actions import WrongStatus, repository_of
from agister.delivery.goals.config import branch_pattern, remote_settings
from agister.delivery.goals.git import branch_names
from agister.delivery.goals.git.base import Base, branches_on, current_base, remote_base
from agister.delivery.goals.git.remote import RemoteFailed, remotes
from agister.delivery.goals.model import Goal
from agister.delivery.goals.runs.binding_inputs import admit_params
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.transitions import add_round, move, now, title_of
from agister.delivery.images import pin_images
from agister.record.request import Request
from agister.worktree.git import Repository


class GoalOptions(Struct, frozen=True, kw_only=True):
    directory: Path
    after: Sequence[str] = ()
    run: Request | None = None  # its workflow and params stand in for Plan and Implement
    params: Mapping[str, str] | None = None  # for the bindings of a goal with no workflow
    sandbox: bool = False
    manual_accept: bool = False
    base: str | None = None
    branch: str | None = None
    marks: Mapping[str, str] | None = None  # by which a repeated request finds the goal


def add(home: Path, request: str, options: GoalOptions, images: Sequence[Image] = ()) -> Goal:
    if is_blank(request):
        raise AgisterError("the request is empty", "say what is to be done", field="request")
    require_within("the request", request, MAX_BRIEF, field="request")
    goals, repository = GoalStore(home), repository_of(options.directory)
    base = _base(home, repository, options)
    goal = new_goal(goals, repository, base, readable(request), options)
    with goals.adding():
        queue(goals, goal, repository, base, options, images)
    return goal


def _base(home: Path, repository: Repository, options: GoalOptions) -> Base:
    if options.base is None and options.branch is None:
        return current_base(repository)
    remote = remote_settings(options.directory, home).remote
    if options.base is not None:
        return remote_base(repository, remote, options.base)
    base = current_base(repository)
    with suppress(RemoteFailed):  # only an early warning: publishing never takes a name in use
        if remote in remotes(repository.common_dir):
            return base._replace(remote_branches=branches_on(repository, remote))
    return base


def new_goal(
    goals: GoalStore, repository: Repository, base: Base, request: str, options: GoalOptions
) -> Goal:
    """Make a goal in memory. `queue` names its branch and stores it."""
    directory = options.directory.resolve()
    for folder in (directory, repository.common_dir, goals.home.resolve()):
        if (shown := readable(str(folder))) != str(folder):
            cause = f"a goal cannot store the path {shown}, which is not UTF-8"
            raise AgisterError(cause, "rename that folder", field="dir")
    waits_for = list(dict.fromkeys(map(goals.find, options.after)))
    for other in map(goals.read, waits_for):
        if other.status == "cancelled":
            fix = Fix("it will never be done, so leave it out of {option}", "after")
            raise WrongStatus(other, fix, "after")
    goal = Goal(
        goal_id=goals.new_id(),
        title=title_of(request),
        request=request,
        created=now(),
        directory=str(directory),
        repository=str(repository.common_dir),
        target=base.branch,
        base_remote=base.remote,
        branch="",
        after=waits_for,
        sandbox=options.sandbox,
        manual_accept=options.manual_accept,
        marks=dict(options.marks or {}),
    )
    add_round(goal, "request", request)
    if run := options.run:
        goal.workflow, goal.params, goal.text_params = run.workflow, run.params, run.text_params
        goal.confined = run.confined
    elif options.params:
        goal.params = {readable(name): readable(value) for name, value in options.params.items()}
    require_within("the text of all params", str(goal.params), MAX_BRIEF, field="params")
    return goal


def queue(
    goals: GoalStore,
    goal: Goal,
    repository: Repository,
    base: Base,
    options: GoalOptions,
    images: Sequence[Image],
) -> None:
    """Check the goal against the settings, and store it. Call it under `goals.adding()`."""
    taken = chain(base.remote_branches, branch_names.of_other_goals(goals, goal))
    if options.branch is None:
        goal.branch = branch_names.name_from_pattern(goal, branch_pattern(goal, goals.home), taken)
    else:
        branch_names.require_free(goal, options.branch, taken)
        goal.branch = options.branch
    admit_params(goal, goals.home)
    if options.run:
        from agister.delivery.goals.runs.workflow_check import check_workflow

        # The later stages run what a sandboxed step of the workflow wrote.
        goal.sandbox = check_workflow(goal, goals.home, repository).sandbox is not None
    goal.images = pin_images(goals.folder(goal.goal_id), images)
    move(goal, "todo")
    goals.create(goal)
