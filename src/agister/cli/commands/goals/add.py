"""`agister goals add`."""

import sys
from pathlib import Path

from agister.cli.commands.goals.control import report
from agister.cli.options import pairs
from agister.cli.output import print_json, print_note, print_result
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError, reason
from agister.common.exit_codes import EXIT_CODES
from agister.common.files import decode_text
from agister.common.size_limits import MAX_BRIEF, read_limited
from agister.delivery.goals.adding import GoalOptions, add
from agister.delivery.goals.config import remote_settings
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.view import view_of
from agister.delivery.images import images_of_request
from agister.record.request import Request


def add_arguments(parser: Parser) -> None:
    parser.flag("--json", help="print JSON")
    parser.value("request", "REQUEST", "what is to be done", nargs="?")
    parser.value("--file", "FILE", "read the request from FILE, or from stdin if it is -", "file")
    parser.value("--issue", "N|URL", "take the request from this issue on GitHub or GitLab")
    parser.value("--label", "LABEL", "add a goal for each open issue with this label, once")
    about = "the remote's branch that it is for (default: the current branch, or for an issue the"
    parser.value("--base", "BRANCH", f"{about} remote's default one)")
    parser.value("--branch", "NAME", "the goal's own, new branch (default: as goals.yaml says)")
    parser.many("--after", "GOAL", "start only when this goal is done; repeat for more")
    about = "run this workflow in place of Plan and Implement; its `brief` is the request"
    parser.value("--workflow", "NAME", about, "workflow")
    parser.many("--param", "NAME=VALUE", "set a param of the workflow, or one that a binding reads")
    parser.many("--text", "NAME=TEXT", "with --workflow: give a file param's text, not its path")
    parser.flag(
        "--sandbox", help="run every agent, command and check in a sandbox, but not git's hooks"
    )
    parser.add_dir("add it to the repository of DIR")


def run(args: Arguments) -> int:
    _check_source(args)
    request = None if (args.request, args.file) == (None, None) else _request(args)
    params, text = pairs("--param", args.param), pairs("--text", args.text)
    options = GoalOptions(
        directory=args.directory,
        after=args.after,
        run=_workflow(args, params, text),
        params=params,
        sandbox=args.sandbox,
        base=args.base,
        branch=args.branch,
    )
    if request is None:
        return _add_issues(args, options)
    file = Path(args.file) if args.file not in (None, "-") else None
    links = images_of_request(request, file, args.directory, is_own=args.file != "-")
    goal = add(args.home_dir, request, options, links.images)
    for warning in links.left_out.values():
        print_note(f"warning: {warning}")
    _warn_of_unread_pattern(goal, args)
    _print_goal(goal, args)
    _say_queued(goal, args)
    return 0


def _warn_of_unread_pattern(goal: Goal, args: Arguments) -> None:
    """A goal may be queued before its settings are right, but it keeps the name that it got."""
    try:
        remote_settings(args.directory, args.home_dir)
    except AgisterError as error:
        print_note(f"warning: goals.yaml was not used, so the branch is {goal.branch}: {error}")


def _check_source(args: Arguments) -> None:
    if sum(each is not None for each in (args.request, args.file, args.issue, args.label)) != 1:
        example = agister_command_here("goals", "add", "REQUEST")
        cause = f"give the request once: as in `{example}`, or by --file, --issue or --label"
        raise AgisterError(cause)
    if args.label is not None and args.branch is not None:
        fix = "leave it out, and set the pattern `branch` in goals.yaml"
        raise AgisterError("--branch names one goal's branch, and --label adds several", fix)


def _add_issues(args: Arguments, options: GoalOptions) -> int:
    from agister.delivery.goals.from_issues import IssueQueue

    goals = GoalStore(args.home_dir)
    queue, is_one = IssueQueue(goals, options), args.label is None
    outcomes = []
    for outcome in [queue.add_issue(args.issue)] if is_one else queue.add_labelled(args.label):
        outcomes.append(outcome)
        if outcome.goal and (is_one or (outcome.is_new and not args.json)):
            _print_goal(outcome.goal, args)
        for note in outcome.notes:
            print_note(note)
    added = [each.goal for each in outcomes if each.goal and each.is_new]
    if args.json and not is_one:
        skipped = [
            {"issue": e.number, "goal_id": e.goal and e.goal.goal_id, "reason": e.notes[0]}
            for e in outcomes
            if not e.is_new
        ]
        print_json({"goals": [view_of(goals, each.goal_id) for each in added], "skipped": skipped})
    if added:
        _say_queued(added[0], args)
    elif not outcomes:
        print_note(f"no open issue has the label {args.label!r}")
    return 0 if all(each.goal for each in outcomes) else EXIT_CODES["failed"]


def _print_goal(goal: Goal, args: Arguments) -> None:
    if args.json:
        report(goal, args)
    else:
        print_result(goal.goal_id)


def _say_queued(goal: Goal, args: Arguments) -> None:
    if not args.json:
        work = agister_command_here("goals", "work")
        place = f" on {goal.base_remote}" if goal.base_remote else ""
        print_note(f"queued for {goal.target}{place}; `{work}` takes it up")


def _workflow(args: Arguments, params: dict[str, str], text: dict[str, str]) -> Request | None:
    if args.workflow is None:
        if text:
            raise AgisterError("--text is for a workflow; name it with --workflow, or use --param")
        return None
    if not args.workflow:
        raise AgisterError("--workflow is empty; name a workflow, or leave it out")
    if piped := [name for name, value in params.items() if value == "-"]:
        raise AgisterError(f"--param {piped[0]} cannot read stdin here; give its text with --text")
    from agister.operations.request import make_request

    return make_request(args.workflow, params, text=text)


def _request(args: Arguments) -> str:
    if args.file is None:
        return str(args.request)
    try:
        if args.file != "-":
            return decode_text(read_limited(Path(args.file), MAX_BRIEF))
        return decode_text(read_limited(sys.stdin.buffer, MAX_BRIEF)) if sys.stdin else ""
    except OSError as error:
        raise AgisterError(f"cannot read --file ({reason(error)}); check the path") from None
    except ValueError as error:
        raise AgisterError(f"{'stdin' if args.file == '-' else args.file} {error}") from None
