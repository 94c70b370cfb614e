"""`agister runs show` and `watch`."""

import signal
from argparse import Namespace

import msgspec

from agister.cli.output import emit, emit_json, tell
from agister.cli.progress import how_to_answer, progress_line, summary
from agister.common.advice import verify_advice
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_CODES, EXIT_STOPPED
from agister.common.home import find_home
from agister.common.text import printable, suggest
from agister.record.events import ApprovalRequested
from agister.record.log.codec import DamagedRun
from agister.record.model import Call, calls_by_step
from agister.record.run_folder import Damaged, RunFolder, folder_named
from agister.record.store import Store, read_folder

_STOPS = (signal.SIGINT, signal.SIGTERM)


def show(args: Namespace) -> int:
    run = RunFolder.find(Store(find_home(args.home)), args.run)
    record = run.record
    if args.step is None:
        emit_json(record)
        return 0
    calls = calls_by_step(record)
    if args.step not in calls:
        raise AgisterError(
            f"run {record.run_id} has no step {args.step!r}; {suggest(args.step, calls)}"
        )
    emit_json(_with_output(calls[args.step], run))
    return 0


def _with_output(call: Call, run: RunFolder) -> Call:
    try:
        output = run.output(call)
    except Damaged as damage:
        raise DamagedRun(f"{damage}; {verify_advice(run.folder)}") from None
    return msgspec.structs.replace(call, result=msgspec.structs.replace(call.result, output=output))


def watch(args: Namespace) -> int:
    from agister.record.log.follow import follow

    store = Store(find_home(args.home))
    run_id = (folder := folder_named(store, args.run)).name
    for number in _STOPS:
        signal.signal(number, signal.default_int_handler)
    try:
        for event, so_far in follow(folder):
            if isinstance(event, ApprovalRequested) and not event.answered:
                emit(printable(how_to_answer(store.home, run_id, event.step or "", event.question)))
            elif line := progress_line(event, so_far):
                emit(printable(line))
    except KeyboardInterrupt:
        tell(f"stopped watching; run {run_id} is not affected")
        return EXIT_STOPPED
    record = read_folder(folder)
    emit(printable("\n".join(summary(record))))
    return EXIT_CODES[record.status]
