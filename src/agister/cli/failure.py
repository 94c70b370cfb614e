"""Report what ended a command: one line on stderr and, with --json, one document on stdout."""

import os
import sys
from typing import NamedTuple

from agister.cli.output import has_printed_result, print_json, print_note
from agister.cli.parser import UsageError
from agister.common.errors import AgisterError, RunError, path_trouble
from agister.common.exit_codes import EXIT_BUG, EXIT_CODES, EXIT_USAGE
from agister.common.version import VERSION


class Failure(NamedTuple):
    kind: str  # the document's `error.class`
    message: str
    exit_code: int
    field: str | None = None


def report_error(error: BaseException, home: str | None, *, as_json: bool) -> int:
    """Print the error that ended the command, and return the exit code."""
    failure = _failure_of(error, home)
    program = error.command if isinstance(error, UsageError) else "agister"
    print_note(f"{program}: {failure.message}")
    if as_json:
        print_failure(failure)
    return failure.exit_code


def print_failure(failure: Failure) -> None:
    """Print the failure as JSON, unless the command has printed a document of its own."""
    if not has_printed_result():
        error = {"class": failure.kind, "message": failure.message, "field": failure.field}
        print_json({"error": error, "exit_code": failure.exit_code})


def _failure_of(error: BaseException, home: str | None) -> Failure:
    if isinstance(error, UsageError):
        return Failure("usage", str(error), EXIT_USAGE)
    if isinstance(error, AgisterError):
        kind = error.kind if isinstance(error, RunError) else error.category
        return Failure(kind, str(error), error.exit_code, error.field)
    if isinstance(error, KeyboardInterrupt):
        return Failure("interrupted", "interrupted", EXIT_CODES["interrupted"])
    if isinstance(error, OSError) and error.filename:
        return Failure("failed", path_trouble(error), EXIT_CODES["failed"])
    message = f"internal error ({type(error).__name__}); please report it"
    try:
        message += f" with {_log_bug(error, home)}"
    except OSError:  # a full disk
        message += ", though its log could not be written"
    return Failure("internal", message, EXIT_BUG)


def _log_bug(error: BaseException, home: str | None) -> str:
    import tempfile
    import traceback

    from agister.common.home import find_home, state_folder
    from agister.common.secrets.redactor import Redactor

    versions = f"agister {VERSION}, Python {sys.version} on {sys.platform}"
    report = f"{versions}\n\n{''.join(traceback.format_exception(error))}"
    try:
        descriptor, path = tempfile.mkstemp(".log", "error-", state_folder(find_home(home), "logs"))
    except Exception:  # the bug may be in finding home
        descriptor, path = tempfile.mkstemp(".log", "agister-error-")
    with os.fdopen(descriptor, "w", encoding="utf-8", errors="replace") as log:
        log.write(Redactor(os.environ).redact_all(report))
    return path
