"""Run a request in this process: show its progress, heed signals, and print its result."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from agister.cli.output import command_line, is_terminal, print_json, print_note, print_result
from agister.cli.parser import Arguments
from agister.cli.terminal.progress import progress_line, summary, warning_line
from agister.common.errors import RunError
from agister.common.exit_codes import EXIT_CODES
from agister.operations.tracing import send_trace
from agister.record.errors import details_of, stored_error
from agister.record.events import Event
from agister.record.journal import Observer
from agister.record.log.codec import now
from agister.record.model import (
    LIVE,
    Artifact,
    Record,
    Result,
    Timing,
    calls_by_step,
    stopped_behind_the_worktree,
)
from agister.record.request import Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store


def run_and_report(request: Request, args: Arguments) -> int:
    """Start the run as the flags of `add_result_flags` say, print its result, and give the code."""
    home = args.home_dir
    try:
        record = _detach(request, args) if args.detach else execute(request, home, quiet=args.quiet)
    except RunError as unrecorded:
        return report_unrecorded(unrecorded, as_json=args.json)
    as_page = not args.json and is_terminal(sys.stdout) and _has_json_output(record)
    if args.json:
        print_json(result_json(record, home))
    elif as_page:
        from agister.cli.terminal.page import print_page

        run = RunFolder(record, Store(home).folder(record.run_id))
        print_page(run, Store(home), after_progress=is_terminal(sys.stderr))
    else:
        _print_output(record)
    if record.status not in LIVE:
        _conclude(record, home, quiet=args.quiet, is_said=as_page and is_terminal(sys.stderr))
        if not args.detach:  # a detached run's own process sends the trace
            send_trace_or_warn(record, home)
        return EXIT_CODES[record.status]
    if not args.quiet:
        watch = command_line(home, "runs", "watch", record.run_id)
        print_note(f"the run goes on; follow it with `{watch}`")
    return 0


def execute(request: Request, home: Path, *, quiet: bool = False) -> Record:
    """Run to the end, showing progress."""
    from agister.engine.launcher import InProcess

    with showing_progress(home, quiet=quiet) as observer:
        return InProcess(home, redirections()).run_in_foreground(request, observer)


@contextmanager
def showing_progress(home: Path, *, quiet: bool = False) -> Iterator[Observer]:
    """Give the observer that shows one run on stderr, and asks its approvals."""
    from agister.cli.terminal.approval_prompt import ApprovalPrompt

    if quiet or not is_terminal(sys.stderr) or os.environ.get("TERM") == "dumb":
        yield ApprovalPrompt(home, partial(_print_event, quiet=quiet), None)
        return
    from agister.cli.terminal.live import LiveView

    with closing(LiveView()) as view:
        yield ApprovalPrompt(home, view, view)


def _detach(request: Request, args: Arguments) -> Record:
    """Start the run in a process of its own, and return its record as of admission."""
    from agister.operations.launcher import Detached

    flags = args.home, vars(args).get("dir")
    launcher = Detached(args.home_dir, redirections(), shares_terminal=True, typed_flags=flags)
    return launcher.start_blocking(request, partial(_print_event, quiet=args.quiet)).record


def send_trace_or_warn(record: Record, home: Path) -> None:
    if why := send_trace(record, home):
        again = command_line(home, "runs", "trace", record.run_id)
        print_note(f"warning: the trace was not sent: {why}. To try again: {again}")


def _is_council_answer(record: Record) -> bool:
    """Whether `agister council` made this run, or the one that it repeats, and it completed."""
    is_direct = bool(record.councils) and "workflows/council.yaml" in record.request.documents
    return is_direct and record.status == "completed"


def _has_json_output(record: Record) -> bool:
    return not (isinstance(record.result.output, str | None) or _is_council_answer(record))


def _print_output(record: Record) -> None:
    output, error = record.result.output, record.result.error
    if record.status in LIVE:
        print_result(record.run_id)
    elif _is_council_answer(record):
        print_result(output["text"])
    elif not isinstance(output, str | None):
        print_json(output)
    elif output and (error is None or error.kind == "rejected"):
        print_result(output)


def _note_deliverables(record: Record, folder: Path) -> None:
    from agister.deliverables.formats import file_name

    councils = [council for council in record.councils if council.parent is None]
    for council in councils:
        of = f" of {council.step}" if len(councils) > 1 else ""
        if council.devils_advocate:
            print_note(f"the devil's advocate{of} was {council.devils_advocate}")
        for format in ("md", *record.request.outputs):
            if artifact := record.result.artifacts.get(file_name(council, format)):
                print_note(f"{format}{of}: {folder / artifact.path}")


def _conclude(record: Record, home: Path, *, quiet: bool, is_said: bool) -> None:
    """`is_said` means that the run's page has given its totals, its error and what to do next."""
    folder = Store(home).folder(record.run_id)
    if record.councils and not quiet:
        _note_deliverables(record, folder)
    for line in [] if is_said else summary(record, quiet=quiet):
        print_note(line)
    if log := _failed_verification_log(record):
        print_note(f"the verification's log: {folder / log.path}")
    if log := _failed_guards_log(record):
        print_note(f"all that the guards found: {folder / log.path}")
    if not (quiet or is_said) and _is_worth_resuming(record):
        from agister.reports.cards.limits import OWN_LIMIT_ADVICE, resume_flags

        flags = resume_flags(record)
        if flags is None:
            print_note(OWN_LIMIT_ADVICE)
        command = command_line(home, "runs", "resume", record.run_id, *flags or ())
        if stopped_behind_the_worktree(record):
            rewind = ["--rewind"] if record.request.rewind or _advises_rewind(record) else []
            command = command_line(home, "run", "--reuse", record.run_id, *rewind, *flags or ())
        print_note(f"to go on from where it stopped: {command}")


def _advises_rewind(record: Record) -> bool:
    return record.result.error is not None and details_of(record.result.error).advises("rewind")


def _failed_verification_log(record: Record) -> Artifact | None:
    """Return the log of the verification that ended the run, if one did."""
    error = record.result.error
    if error is None or error.kind not in ("verification", "baseline"):
        return None
    call = calls_by_step(record).get(error.step or "")
    attempt = call and (call.attempts[-1] if call.attempts else call.baseline)
    return attempt.run.log if attempt and attempt.run else None


def _failed_guards_log(record: Record) -> Artifact | None:
    error = record.result.error
    call = calls_by_step(record).get(error.step or "") if error and error.kind == "guard" else None
    return call.guards[-1].log if call and call.guards else None


def _is_worth_resuming(record: Record) -> bool:
    error = record.result.error
    if error is None or error.kind in ("rejected", "exhausted", "storage"):
        return False
    any_completed = any(call.status == "completed" for call in record.calls)
    return record.status == "interrupted" or (record.status == "failed" and any_completed)


def report_unrecorded(failure: RunError, *, as_json: bool) -> int:
    """Report a run that failed before it got a folder and an id. JSON still gives a result."""
    error = stored_error(failure)
    if as_json:
        result = Result(status=failure.status, error=error, timing=Timing(now(), now(), 0))
        print_json({"run_id": None, **msgspec.to_builtins(result)})
    print_note(f"agister: {failure.status} ({error.kind}): {error.message}")
    return failure.exit_code


def result_json(record: Record, home: Path) -> dict[str, Any]:
    return result_in(record, Store(home).folder(record.run_id))


def result_in(record: Record, folder: Path) -> dict[str, Any]:
    """Return what --json prints of the run in that folder."""
    result = record.result
    paths = {name: str(folder / artifact.path) for name, artifact in result.artifacts.items()}
    return {"run_id": record.run_id, **msgspec.to_builtins(result), "artifacts": paths}


def _print_event(event: Event, record: Record, *, quiet: bool) -> None:
    line = warning_line(event) if quiet else progress_line(event, record)
    if line:
        print_note(line)


def redirections() -> list[Path]:
    """Return the files that stdout and stderr go to, so that they count as no change of a run's."""
    paths = []
    for descriptor in (1, 2):
        try:
            if sys.platform == "darwin":
                import fcntl

                name = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")
                paths.append(Path(os.fsdecode(name)))
            else:
                paths.append(Path(f"/proc/self/fd/{descriptor}").readlink())
        except OSError:
            continue
    # Unlike Path's, this is_file is false in a folder that this user may not enter.
    return [path for path in paths if path.is_absolute() and os.path.isfile(path)]  # noqa: PTH113
