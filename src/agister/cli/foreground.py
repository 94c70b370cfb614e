"""Run a request in this process: show its progress, heed signals, and print its result."""

import asyncio
import os
import re
import signal
import sys
from argparse import Namespace
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from agister.cli.output import command_line, is_terminal, print_json, print_note, print_result
from agister.cli.terminal.approval_prompt import Asker
from agister.cli.terminal.progress import progress_line, summary, warning_line
from agister.common.errors import RunError
from agister.common.exit_codes import EXIT_CODES
from agister.engine.runner import Runner
from agister.record.events import Event
from agister.record.journal import Observer
from agister.record.log.codec import now
from agister.record.model import LIVE, Error, Record, Result, Timing
from agister.record.request import Request
from agister.record.store import Store

_SIGNALS: dict[int, str] = {
    signal.SIGINT: "the run was interrupted",
    signal.SIGTERM: "the runner was told to end",
    signal.SIGHUP: "the terminal closed",
}


def carry_out(request: Request, home: Path, args: Namespace) -> int:
    start = detach if args.detach else execute
    try:
        record = start(request, home, quiet=args.quiet)
    except RunError as unrecorded:
        return report_unrecorded(unrecorded, as_json=args.json)
    if args.json:
        print_json(result_json(record, home))
    else:
        _emit_output(record)
    if record.status not in LIVE:
        _conclude(record, home, quiet=args.quiet)
        if not args.detach:  # its own process has seen to that
            traced(record, home)
        return EXIT_CODES[record.status]
    if not args.quiet:
        watch = command_line(home, "runs", "watch", record.run_id)
        print_note(f"the run goes on; follow it with `{watch}`")
    return 0


def detach(request: Request, home: Path, *, quiet: bool) -> Record:
    from agister.cli.detach import detached

    outputs = redirections()
    return detached(
        lambda observer: traced(until_signalled(Runner(request, home, observer, outputs)), home),
        _warnings_only if quiet else _plain,
    )


def traced(record: Record, home: Path) -> Record:
    if any(os.environ.get(f"OTEL_EXPORTER_OTLP_{part}ENDPOINT") for part in ("", "TRACES_")):
        from agister.cli.commands.runs.trace import after_run

        after_run(record, home)
    return record


def _emit_output(record: Record) -> None:
    output, error = record.result.output, record.result.error
    if record.status in LIVE:
        print_result(record.run_id)
    elif _is_a_council(record) and record.status == "completed":
        print_result(output["text"])
    elif not isinstance(output, str | None):
        print_json(output)
    elif output and (error is None or error.kind == "rejected"):
        print_result(output)


def _is_a_council(record: Record) -> bool:
    """One that was asked directly, which a resume or a reuse of it is too."""
    return bool(record.councils) and "workflows/council.yaml" in record.request.documents


def _delivered(record: Record, folder: Path) -> Iterator[str]:
    from agister.deliverables import file_name

    for council in record.councils:
        of = f" of {council.step}" * (len(record.councils) > 1)
        if council.devils_advocate:
            yield f"the devil's advocate{of} was {council.devils_advocate}"
        for format in ("md", *record.request.outputs):
            if kept := record.result.artifacts.get(file_name(council, format)):
                yield f"{format}{of}: {folder / kept.path}"


def _conclude(record: Record, home: Path, *, quiet: bool) -> None:
    folder = Store(home).folder(record.run_id)
    for line in _delivered(record, folder) if record.councils and not quiet else ():
        print_note(line)
    for line in summary(record, quiet=quiet):
        print_note(line.replace("the log is artifacts/", f"the log is {folder}/artifacts/"))
    if not quiet and _is_worth_resuming(record):
        command = command_line(home, "runs", "resume", record.run_id, *_limit_to_raise(record))
        print_note(f"to go on from where it stopped: {command}")


def _limit_to_raise(record: Record) -> tuple[str, ...]:
    """The run's own limits count what was spent, so a bare resume would stop again at once."""
    error = record.result.error
    owners = ("the run ", "the workflow ", "the council ", "Claude Code")
    if error is None or not error.message.startswith(owners):
        return ()
    if error.kind == "budget" and re.match(r"the council .* limit of \d+ call", error.message):
        return "--max-calls", "N"
    flags = {"timeout": ("--timeout", "DURATION"), "budget": ("--max-cost", "USD")}
    return flags.get(error.kind, ())


def _is_worth_resuming(record: Record) -> bool:
    error = record.result.error
    if error is None or error.kind in ("rejected", "exhausted", "storage"):
        return False
    ended_well = any(call.status == "completed" for call in record.calls)
    return record.status == "interrupted" or (record.status == "failed" and ended_well)


def report_unrecorded(failure: RunError, *, as_json: bool) -> int:
    """The run has no folder, and so no id, but a caller that reads JSON still gets a result."""
    error = Error(failure.kind, str(failure))
    if as_json:
        result = Result(status=failure.status, error=error, timing=Timing(now(), now(), 0))
        print_json({"run_id": None, **msgspec.to_builtins(result)})
    print_note(f"agister: {failure.status} ({error.kind}): {error.message}")
    return failure.exit_code


def result_json(record: Record, home: Path) -> dict[str, Any]:
    folder = Store(home).folder(record.run_id)
    paths = {name: str(folder / kept.path) for name, kept in record.result.artifacts.items()}
    return {"run_id": record.run_id, **msgspec.to_builtins(record.result), "artifacts": paths}


def execute(
    request: Request, home: Path, *, quiet: bool = False, aside: Collection[Path] = ()
) -> Record:
    with ExitStack() as stack:
        view = None
        if not quiet and is_terminal(sys.stderr) and os.environ.get("TERM") != "dumb":
            from agister.cli.terminal.live import LiveView

            view = stack.enter_context(LiveView())
        show: Observer = view or (_warnings_only if quiet else _plain)
        asker = Asker(home, view)

        def observe(event: Event, record: Record) -> None:
            asker.make_way(event)
            show(event, record)
            asker(event, record)

        return until_signalled(Runner(request, home, observe, [*redirections(), *aside]))


def until_signalled(runner: Runner) -> Record:
    async def running() -> Record:
        for number, why in _SIGNALS.items():
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, runner.cancel, why)
                # The loop still hears of the signal, but only once a blocking call has returned.
                signal.signal(number, lambda received, _: runner.note_signal(_SIGNALS[received]))
        return await runner.run()

    return asyncio.run(running())


def _plain(event: Event, record: Record) -> None:
    if line := progress_line(event, record):
        print_note(line)


def _warnings_only(event: Event, record: Record) -> None:
    if line := warning_line(event):
        print_note(line)


def redirections() -> list[Path]:
    """The files behind `> result.json` and `2> run.log`, which are no part of anyone's work."""
    found = []
    for descriptor in (1, 2):
        try:
            if sys.platform == "darwin":
                import fcntl

                name = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")
                found.append(Path(os.fsdecode(name)))
            else:
                found.append(Path(f"/proc/self/fd/{descriptor}").readlink())
        except OSError:
            continue
    # Unlike Path's, this is_file is false in a folder that this user may not enter.
    return [path for path in found if path.is_absolute() and os.path.isfile(path)]  # noqa: PTH113
