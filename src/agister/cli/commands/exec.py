"""`agister exec`."""

import os
from pathlib import Path
from typing import get_args

from agister.cli.foreground import redirections, report_unrecorded, result_json, send_trace_or_warn
from agister.cli.options import labels_of, pairs
from agister.cli.output import print_json, print_note
from agister.cli.parser import Arguments, Parser
from agister.cli.terminal.progress import progress_line, summary
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError, RunError
from agister.common.exit_codes import EXIT_CODES
from agister.common.vocabulary import PermissionLevel
from agister.engine.exec.command import ExecCommand
from agister.operations.exec import exec_request
from agister.record.events import Event, RunWaiting, WarningRaised
from agister.record.model import Record


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s [FLAG ...] -- COMMAND [ARGUMENT ...]"
    about = "the program and its arguments; no shell reads them"
    parser.value("argv", "COMMAND", about, nargs="...")
    parser.add_dir("run the command in DIR")
    parser.many("--env", "NAME=VALUE", "set a variable; its value is kept out of the record")
    parser.value("--timeout", "DURATION", "stop the run after this long, such as 90s or 1h30m")
    about = (
        "readonly and safe run nothing unconfirmed, standard nothing plainly destructive, "
        "operator anything (default: that of exec.yaml, else standard)"
    )
    parser.value("--permission-level", "LEVEL", about, choices=get_args(PermissionLevel))
    parser.value("--confirm", "TOKEN", "run the command whose refusal printed this token")
    about = "record the arguments, redacted, beside their digest"
    parser.flag("--include-command-args", help=about)
    parser.flag("--include-raw-output", help="keep the logs as they were printed, secrets and all")
    parser.flag("--wait", help="queue for the worktree, and keep other runs out of it meanwhile")
    parser.flag("--json", help="print the result as JSON; the command's stdout goes to stderr")
    parser.flag("--quiet", "-q", help="add nothing to the command's output but warnings and errors")
    parser.value("--agent", "NAME", "who ran it: a label that `runs list --agent` finds")
    about = "the provider that it uses: one of exec.yaml, or any label (default: that of exec.yaml)"
    parser.value("--provider", "NAME", about)
    parser.value("--model", "MODEL", "the model that it uses: a label (default: the provider's)")
    about = "a protocol that it bridges, such as mcp: a label; repeat for more"
    parser.many("--protocol-adapter", "NAME", about)
    parser.many("--capability", "NAME", "something that it can do: a label; repeat for more")
    parser.add_label_flags()


def run(args: Arguments) -> int:
    from agister.engine.exec.admit import ExecAdmission
    from agister.engine.launcher import run_until_signalled
    from agister.engine.runner import Runner

    _fill_closed_streams()
    home, command = args.home_dir, _command_of(args)
    options = {name: getattr(args, name) for name in ("dir", "timeout", "wait")}
    request = exec_request(command, agent=args.agent or None, **options, **labels_of(args))

    def show(event: Event, record: Record) -> None:
        if isinstance(event, WarningRaised) or (isinstance(event, RunWaiting) and not args.quiet):
            print_note(progress_line(event, record) or "")

    admission = ExecAdmission(command, (2 if args.json else 1, 2))
    try:
        runner = Runner(request, home, show, redirections(), admission=admission)
        record = run_until_signalled(runner)
    except RunError as unrecorded:
        return report_unrecorded(unrecorded, as_json=args.json)
    if args.json:
        print_json(result_json(record, home))
    code = _conclude(record, quiet=args.quiet)
    send_trace_or_warn(record, home)
    return code


def _conclude(record: Record, *, quiet: bool) -> int:
    error, outcome = record.result.error, record.result.output
    command_failed = error is not None and error.kind == "command"
    if not (quiet and command_failed and outcome["started"]):
        for line in summary(record, quiet=quiet):
            print_note(line)
    return int(outcome["exit_code"]) if command_failed else EXIT_CODES[record.status]


def _command_of(args: Arguments) -> ExecCommand:
    argv = args.argv[1:] if args.argv[:1] == ["--"] else args.argv
    if not argv:
        example = f"{agister_command_here('exec')} -- make test"
        raise AgisterError(f"name the command, as in `{example}`")
    if not all(item.find("=") > 0 for item in args.env):  # it may be a value, so it is not quoted
        raise AgisterError("an --env has no name; write --env NAME=VALUE")
    directory, env = Path(os.path.realpath(args.directory)), pairs("--env", args.env)
    return ExecCommand(
        argv,
        directory,
        env,
        level=args.permission_level,
        confirm=args.confirm,
        keeps_arguments=args.include_command_args,
        keeps_raw_output=args.include_raw_output,
        provider=args.provider,
        model=args.model,
        protocol_adapters=args.protocol_adapter,
        capabilities=args.capability,
    )


def _fill_closed_streams() -> None:
    """Open /dev/null on each closed standard stream, or a run's file could get the output."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
