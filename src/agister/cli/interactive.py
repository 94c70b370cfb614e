"""Run an interactive session on this terminal, and say what became of it."""

import os

from agister.cli.foreground import redirections, result_json, send_trace_or_warn
from agister.cli.output import print_json, print_note
from agister.cli.parser import Arguments
from agister.cli.terminal.progress import progress_line, summary
from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_CODES
from agister.engine.interactive.admit import SessionAdmission
from agister.engine.interactive.model import SessionPlan
from agister.engine.launcher import run_until_signalled
from agister.engine.runner import Runner
from agister.record import events
from agister.record.model import Record
from agister.record.request import Request

_SHOWN = (events.WarningRaised, events.RunWaiting, events.SetupStarted)


def run_interactive(request: Request, plan: SessionPlan, args: Arguments) -> int:
    home = args.home_dir
    admission = SessionAdmission(plan, _screen(as_json=args.json))

    def show(event: events.Event, record: Record) -> None:
        if isinstance(event, events.TurnStarted):
            print_note(_opening_line(record))
        elif isinstance(event, _SHOWN):
            print_note(progress_line(event, record) or "")

    record = run_until_signalled(Runner(request, home, show, redirections(), admission=admission))
    if args.json:
        print_json(result_json(record, home))
    for line in summary(record):
        print_note(line)
    opened = plan.opened.run.record if plan.opened else None
    if opened and record.calls and opened.status != "completed" and not opened.request.interactive:
        if request.worktree:
            print_note(f"run {opened.run_id} has no part in this, since it was done in a new fork")
        else:
            resume = agister_command("runs", "resume", opened.run_id)
            print_note(f"to go on with the run that you opened: {resume}")
    send_trace_or_warn(record, home)
    return EXIT_CODES[record.status]


def _screen(*, as_json: bool) -> int:
    """Return the descriptor to draw on: stderr, unless only stdout is the terminal."""
    screens = [number for number in ((2,) if as_json else (2, 1)) if os.isatty(number)]
    if not (screens and os.isatty(0)):
        cause = "an interactive session needs a terminal"
        raise AgisterError(cause, "type the command in one, with stdin and stderr not redirected")
    return screens[0]


def _opening_line(record: Record) -> str:
    (call,), place = record.running, record.in_place
    where = f"the fork {record.forks[0].path}" if record.forks else place and place.path
    return f"run {record.run_id}: agent {call.agent} is yours in {where}; its changes are recorded"
