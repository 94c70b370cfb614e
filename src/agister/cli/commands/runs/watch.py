"""`agister runs watch`."""

import signal
from pathlib import Path

from agister.cli.failure import Failure, print_failure
from agister.cli.foreground import result_in
from agister.cli.options import RUN_HELP, store_of
from agister.cli.output import print_json, print_lines, print_note, prose_on_stderr
from agister.cli.parser import Arguments, Parser
from agister.cli.terminal.progress import how_to_answer, progress_line, summary
from agister.common.exit_codes import EXIT_CODES, EXIT_STOPPED
from agister.record.approvals import approval_of
from agister.record.events import ApprovalRequested
from agister.record.run_folder import folder_named
from agister.record.store import Store, read_folder


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", RUN_HELP, "run")
    parser.flag("--json", help="print the result as JSON at the end; progress goes to stderr")


def run(args: Arguments) -> int:
    store = store_of(args)
    folder = folder_named(store, args.run)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with prose_on_stderr(args.json):
        try:
            _follow(folder, store.home)
        except KeyboardInterrupt:
            print_note(message := f"stopped watching; run {folder.name} is not affected")
            if args.json:
                print_failure(Failure("interrupted", message, EXIT_STOPPED))
            return EXIT_STOPPED
        record = read_folder(folder)
        print_lines(summary(record))
    if args.json:
        print_json(result_in(record, folder))
    return EXIT_CODES[record.status]


def _follow(folder: Path, home: Path) -> None:
    for event, so_far in Store.around(folder).follow(folder.name):
        if isinstance(event, ApprovalRequested) and not event.answered:
            print_lines([how_to_answer(home, folder.name, approval_of(event))])
        elif line := progress_line(event, so_far):
            print_lines([line])
