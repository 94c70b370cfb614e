"""`agister runs logs`."""

from agister.cli.commands.runs.patch import part_json
from agister.cli.options import add_run_and_json, run_of
from agister.cli.output import print_json, print_note, print_result
from agister.cli.parser import Arguments, Parser
from agister.common.text import one_line, printable
from agister.record.log.codec import DamagedRun
from agister.record.redact import scrubber_of
from agister.reports import files


def add_arguments(parser: Parser) -> None:
    add_run_and_json(parser)
    parser.value("--step", "NAME", "only this step, and those inside it")


def run(args: Arguments) -> int:
    run = run_of(args)
    files.check_step(run.record, args.step)
    parts = files.logs_of(run.record, args.step)
    scrubber, logs, code = scrubber_of(run.record.request), [], 0
    for part in parts:
        try:
            text = scrubber.text(files.text(run, part.artifact))
        except DamagedRun as damage:  # the others are still worth reading
            print_note(f"agister: {damage}")
            text, code = None, damage.exit_code
        if args.json:
            logs.append(part_json(part) | {"text": text})
        elif text is not None:
            title = one_line(f"{part.step or 'the run'}: {part.artifact.path}", 500)
            print_result(printable(f"==> {title} <==\n{text}"))
    if args.json:
        print_json({"run_id": run.record.run_id, "logs": logs})
    elif not parts:
        print_note("there are no logs; one is kept when a program that printed something ends")
    return code
