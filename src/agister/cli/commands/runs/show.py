"""`agister runs show`."""

import sys

from msgspec import structs

from agister.cli.options import RUN_HELP, run_of, store_of
from agister.cli.output import is_terminal, print_json, print_note, print_result
from agister.cli.parser import Arguments, Parser
from agister.cli.terminal.forks import apply_line, kept_fork_lines, try_tables
from agister.common.advice import verify_advice
from agister.common.errors import AgisterError
from agister.common.text import suggest
from agister.record.journal import record_json
from agister.record.log.codec import DamagedRun
from agister.record.model import Call, Fork, Selection, calls_by_step
from agister.record.run_folder import DamagedFile, RunFolder


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", RUN_HELP, "run")
    parser.value("--step", "NAME", "print only this step's call, or else its selection or fork")
    parser.flag(
        "--json", help="print the record, on a terminal too, and no tries or forks on stderr"
    )


def run(args: Arguments) -> None:
    run = run_of(args)
    record = run.record
    if args.step is None and not args.json and is_terminal(sys.stdout):
        from agister.cli.terminal.page import print_page

        print_page(run, store_of(args))
        return
    if args.step is None:
        print_result(record_json(record).decode())
        if not args.json:
            for line in (*try_tables(record), *kept_fork_lines(record), apply_line(record)):
                if line:
                    print_note(line)
        return
    parts: dict[str, Call | Selection | Fork] = {fork.name: fork for fork in record.forks}
    parts |= {selection.step: selection for selection in record.selections}
    parts |= calls_by_step(record)
    if args.step not in parts:
        cause = f"run {record.run_id} has no step {args.step!r}"
        raise AgisterError(cause, suggest(args.step, parts))
    part = parts[args.step]
    print_json(_with_output(part, run) if isinstance(part, Call) else part)


def _with_output(call: Call, run: RunFolder) -> Call:
    try:
        output = run.output(call)
    except DamagedFile as damage:
        raise DamagedRun(f"{damage}; {verify_advice(run.folder)}") from None
    return structs.replace(call, result=structs.replace(call.result, output=output))
