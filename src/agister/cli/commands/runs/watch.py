"""`agister runs watch`."""

import signal

from agister.cli.options import RUN_HELP, store_of
from agister.cli.output import print_lines, print_note
from agister.cli.parser import Arguments, Parser
from agister.cli.terminal.progress import how_to_answer, progress_line, summary
from agister.common.exit_codes import EXIT_CODES, EXIT_STOPPED
from agister.record.approvals import approval_of
from agister.record.events import ApprovalRequested
from agister.record.run_folder import folder_named
from agister.record.store import Store, read_folder


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", RUN_HELP, "run")


def run(args: Arguments) -> int:
    store = store_of(args)
    folder = folder_named(store, args.run)
    run_id = folder.name
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        for event, so_far in Store.around(folder).follow(run_id):
            if isinstance(event, ApprovalRequested) and not event.answered:
                print_lines([how_to_answer(store.home, run_id, approval_of(event))])
            elif line := progress_line(event, so_far):
                print_lines([line])
    except KeyboardInterrupt:
        print_note(f"stopped watching; run {run_id} is not affected")
        return EXIT_STOPPED
    record = read_folder(folder)
    print_lines(summary(record))
    return EXIT_CODES[record.status]
