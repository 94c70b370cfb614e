"""The tools that read goals, and the one that `--allow-goals` adds."""

from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from agister.common.errors import AgisterError, message_for
from agister.common.text import suggest
from agister.delivery.goals.adding import GoalOptions, add
from agister.delivery.goals.model import STATUSES, Fault, Item, Verdict
from agister.delivery.goals.store import Unreadable
from agister.delivery.goals.view import Standing, is_earlier
from agister.delivery.images import images_of_request
from agister.mcp.tool import PAGE_BYTES, Arguments, Offset, Served, Tool, size_of
from agister.operations.errors import option_names
from agister.operations.goals import goal_list, goal_view, is_served
from agister.operations.start_body import InSandbox
from agister.record.model import Cost

GoalName = Annotated[
    str, Meta(description="A goal's id, a unique part of it, or `last`", max_length=64)
]


class GoalListing(Arguments, Struct):
    statuses: Annotated[list[str], Meta(description=f"Any of: {', '.join(STATUSES)}")] = []
    this_repository: Annotated[bool, Meta(description="Only goals of the served one")] = False
    limit: Annotated[int, Meta(ge=1, le=100)] = 20
    offset: Offset = 0


class OneGoal(Arguments):
    goal: GoalName


class Adding(Arguments, Struct):
    request: Annotated[str, Meta(description="What is to be done; its first line is the title")]
    after: Annotated[list[GoalName], Meta(description="Start when these goals are done")] = []
    params: Annotated[dict[str, str], Meta(description="Texts that the bindings read")] = {}
    sandbox: InSandbox = False


class GoalEntry(Struct, kw_only=True):
    goal_id: str
    title: str
    status: str
    paused: bool
    waits_for: str | None
    created: str
    directory: str
    target: str
    cost: Cost
    issue_url: Annotated[str | None, Meta(description="Where it was queued from")] = None
    pull_request_url: Annotated[str | None, Meta(description="Where it is merged")] = None


class Goals(Struct):
    goals: list[GoalEntry]
    next_offset: int | None
    unreadable: list[Unreadable]


class GoalDetails(GoalEntry, kw_only=True):
    request: str
    branch: str
    after: list[str]
    manual_accept: Annotated[bool, Meta(description="No worker merges it unasked")]
    candidate: Annotated[str | None, Meta(description="The commit that is judged")]
    merged: str | None
    error: Fault | None
    round: Annotated[int, Meta(description="The number of the current round")]
    round_kind: Annotated[str, Meta(description="What opened it, such as feedback")] = "request"
    pushed: Annotated[str | None, Meta(description="The last commit known to be pushed")] = None
    checklist: list[Item]
    verdicts: Annotated[list[Verdict], Meta(description="Of this round, on the candidate")]
    runs: Annotated[list[str], Meta(description="Of every round, oldest first; see show_run")]


def list_goals(served: Served, args: GoalListing) -> Goals:
    """List goals, newest first. A goal is a change that is planned, made and judged on a branch of
    its own, and then waits for a person to accept it, or to merge its pull request."""
    if unknown := next((name for name in args.statuses if name not in STATUSES), None):
        raise AgisterError(f"there is no status {unknown[:60]!r}", suggest(unknown, STATUSES))
    stored = goal_list(served)
    fitting = [goal for goal in stored.goals if goal.status in (args.statuses or STATUSES)]
    if args.this_repository:
        fitting = [goal for goal in fitting if is_served(served, goal)]
    fitting.reverse()
    entries = [_entry(goal) for goal in fitting[args.offset : args.offset + args.limit]]
    while len(entries) > 1 and size_of(entries) > PAGE_BYTES:
        entries.pop()
    end = args.offset + len(entries)
    return Goals(entries, end if end < len(fitting) else None, stored.unreadable)


def show_goal(served: Served, args: OneGoal) -> GoalDetails:
    """Show a goal's request, status, checklist, verdicts, cost and runs."""
    goal = goal_view(served, args.goal)
    return GoalDetails(
        **structs.asdict(_entry(goal)),
        request=goal.request,
        branch=goal.branch,
        after=goal.after,
        manual_accept=goal.manual_accept,
        candidate=goal.candidate,
        merged=goal.merged,
        error=goal.error,
        round=goal.round.number,
        round_kind=goal.round.kind,
        pushed=goal.publication.commit if goal.publication else None,
        checklist=goal.round.checklist,
        verdicts=[verdict for verdict in goal.round.verdicts if not is_earlier(verdict, goal)],
        runs=[run for round in goal.rounds for each in round.invocations for run in each.runs],
    )


def add_goal(served: Served, args: Adding) -> GoalDetails:
    """Queue a goal for the served worktree's branch. This starts nothing: the user's worker takes
    it up, which costs money. It is merged only once a person accepts it."""
    options = GoalOptions(
        directory=served.directories[0],
        after=args.after,
        sandbox=args.sandbox,
        manual_accept=True,
        params=args.params,
    )
    try:
        links = images_of_request(args.request, None, options.directory, is_own=False)
        goal = add(served.store.home, args.request, options, links.images)
    except AgisterError as error:
        # The server would word the advice for the arguments of start_run.
        names = option_names(Adding.__struct_fields__)
        raise AgisterError(message_for(error.cause, error.fixes, names)) from None
    return show_goal(served, OneGoal(goal=goal.goal_id))


def _entry(goal: Standing) -> GoalEntry:
    links: dict[str, Any] = {
        "issue_url": goal.issue.url if goal.issue else None,
        "pull_request_url": goal.publication.url if goal.publication else None,
    }
    copied = (name for name in GoalEntry.__struct_fields__ if name not in links)
    return GoalEntry(**{name: getattr(goal, name) for name in copied} | links)


TOOLS: list[Tool] = [list_goals, show_goal]
