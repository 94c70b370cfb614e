"""The commands under `agister goals` that start no agent."""

import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from agister.cli.output import emit, emit_json, tell
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError, reason
from agister.common.files import decode_text
from agister.common.home import find_home
from agister.common.sizes import MAX_BRIEF, read_limited
from agister.delivery.goals import actions
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import Goals
from agister.delivery.goals.view import standing_of


def add(args: Namespace) -> int:
    home = find_home(args.home)
    goal = actions.add(home, Path(args.dir or "."), _request(args), args.after)
    if args.json:
        report(home, goal, as_json=True)
    else:
        emit(goal.goal_id)
        tell(f"queued for {goal.target}; `{agister_command_here('goals', 'work')}` takes it up")
    return 0


def _request(args: Namespace) -> str:
    if (args.request is None) == (args.file is None):
        example = agister_command_here("goals", "add", "REQUEST")
        raise AgisterError(f"give the request once: as in `{example}`, or by --file")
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


def pause(args: Namespace) -> int:
    return _act(args, actions.pause)


def cancel(args: Namespace) -> int:
    from agister.delivery.goals.git.cleanup import kept_notice

    home = find_home(args.home)
    report(home, goal := actions.cancel(home, Goals(home).find(args.goal)), as_json=args.json)
    if goal.kept:
        tell(kept_notice(goal))
    return 0


def retry(args: Namespace) -> int:
    return _act(args, actions.retry)


def decline(args: Namespace) -> int:
    return _act(args, lambda home, goal_id: actions.decline(home, goal_id, args.reason))


def _act(args: Namespace, action: Callable[[Path, str], Goal]) -> int:
    home = find_home(args.home)
    report(home, action(home, Goals(home).find(args.goal)), as_json=args.json)
    return 0


def report(home: Path, goal: Goal, *, as_json: bool) -> None:
    if as_json:
        emit_json(standing_of(Goals(home), goal.goal_id))
    else:
        emit(f"{goal.goal_id}  {goal.status}{' (paused)' if goal.paused else ''}  {goal.title}")
