"""The flags of `agister goals`."""

from agister.cli.parser import Group, Parser
from agister.delivery.goals.model import STATUSES

_WHICH = "a goal's id, a unique part of it, or `last`"
_VERIFY_ONLY = "if the target has moved, rebase and verify again, but do not judge again"


def goals(parser: Parser) -> None:
    goals = parser.group()
    add = _command(goals, "add", "queue a request for the current branch", "goals:add")
    add.value("request", "REQUEST", "what is to be done", nargs="?")
    add.value("--file", "FILE", "read the request from FILE, or from stdin if it is -", "file")
    add.many("--after", "GOAL", "start only when this goal is done; repeat for more")
    add.value("--dir", "DIR", "add it to the repository of DIR", "directory")

    listing = _command(
        goals, "list", "list the unfinished goals of every repository", "goal_views:list_goals"
    )
    listing.value(
        "--status",
        "STATUS",
        f"only goals of this status, or of any if repeated: {', '.join(STATUSES)}",
        action="append",
        default=[],
        choices=STATUSES,
    )
    listing.flag("--all", help="also those that are done or cancelled")
    show = _of_goal(goals, "show", "show a goal's rounds and evidence", "goal_views:show")
    show.flag("--diff", help="print its changes instead")

    work = _command(goals, "work", "work on this repository's goals", "goal_work:work")
    work.value("--parallel", "N", "work on N goals at once (default: 1)", type=int, default=1)
    work.flag("--auto-accept", help="merge each goal that passes, unasked")
    work.flag("--verify-only", help=f"with --auto-accept: {_VERIFY_ONLY}")
    work.value(
        "--max-cost", "USD", "start no turn once this command has spent this much", type=float
    )
    work.value("--dir", "DIR", "work on the goals of the repository of DIR", "directory")
    _steering(goals)


def _steering(goals: Group) -> None:
    _of_goal(goals, "pause", "let a goal start nothing new until retry or accept", "goals:pause")
    _of_goal(goals, "cancel", "end a goal; its branch is kept", "goals:cancel")
    _of_goal(goals, "retry", "let a failed or paused goal go on when `work` runs", "goals:retry")
    accept = _of_goal(goals, "accept", "merge the commit that was judged", "goal_work:accept")
    accept.value("--commit", "SHA", "refuse unless this is the goal's candidate")
    accept.flag("--verify-only", help=_VERIFY_ONLY)
    decline = _of_goal(goals, "decline", "send a goal back for another round", "goals:decline")
    decline.value("--reason", "TEXT", "the next round's request", required=True)


def _command(goals: Group, name: str, about: str, handler: str) -> Parser:
    command = goals.command(name, about, handler)
    command.flag("--json", help="print JSON")
    return command


def _of_goal(goals: Group, name: str, about: str, handler: str) -> Parser:
    command = _command(goals, name, about, handler)
    command.value("goal", "GOAL", _WHICH)
    return command
