"""The entry point: run one command, and turn whatever ends it into an exit code."""

import gc
import io
import os
import sys

from agister.cli.parser import Arguments, build_parser
from agister.common.exit_codes import EXIT_BUG, EXIT_CODES, EXIT_USAGE
from agister.common.version import VERSION

# How many new objects start a garbage collection. The defaults cost a short run 5% of its time.
_AT_START_UP, _AT_WORK = 100_000, 5_000


def main(argv: list[str] | None = None) -> int:
    """Run a command line. Without `argv`, this is the whole program, and tunes the collector."""
    if argv is None:
        gc.set_threshold(_AT_START_UP)  # start-up makes many objects and no garbage
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    args = Arguments()
    try:
        build_parser(lazy=True).parse_args(argv, args)
        return _run_command(args)
    except (Exception, KeyboardInterrupt) as error:
        return _report(error, args.home)
    finally:
        if argv is None:
            gc.freeze()  # or Python would search every object for garbage as it exits


def _run_command(args: Arguments) -> int:
    if args.handler is None:
        args.parser.print_help(sys.stderr)
        return EXIT_USAGE
    from agister.cli.output import write_errors
    from agister.common.advice import remember_flags
    from agister.common.errors import AgisterError

    try:
        os.getcwd()  # noqa: PTH109
    except FileNotFoundError:
        cause = "the current directory no longer exists"
        raise AgisterError(cause, "change to one that does") from None
    remember_flags(args.home, getattr(args, "dir", None))
    if gc.get_threshold()[0] == _AT_START_UP:
        gc.freeze()
        gc.set_threshold(_AT_WORK)
    code: int | None = args.handler(args)
    return code or (EXIT_CODES["failed"] if write_errors else 0)


def _report(error: BaseException, home: str | None) -> int:
    """Print what ended the command, and return the exit code."""
    from agister.cli.output import print_note
    from agister.common.errors import AgisterError, path_trouble

    if isinstance(error, AgisterError):
        print_note(f"agister: {error}")
        return error.exit_code
    if isinstance(error, KeyboardInterrupt):
        print_note("agister: interrupted")
        return EXIT_CODES["interrupted"]
    if isinstance(error, OSError) and error.filename:
        print_note(f"agister: {path_trouble(error)}")
        return EXIT_CODES["failed"]
    log = _log_bug(home)
    print_note(f"agister: internal error ({type(error).__name__}); please report it with {log}")
    return EXIT_BUG


def _log_bug(home: str | None) -> str:
    import tempfile
    import traceback

    from agister.common.home import find_home, state_folder
    from agister.common.secrets.redactor import Redactor

    versions = f"agister {VERSION}, Python {sys.version} on {sys.platform}"
    report = f"{versions}\n\n{traceback.format_exc()}"
    try:
        descriptor, path = tempfile.mkstemp(".log", "error-", state_folder(find_home(home), "logs"))
    except Exception:  # the bug may be in finding home
        descriptor, path = tempfile.mkstemp(".log", "agister-error-")
    with os.fdopen(descriptor, "w", encoding="utf-8", errors="replace") as log:
        log.write(Redactor(os.environ).redact_all(report))
    return path
