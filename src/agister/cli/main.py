"""The entry point: run one command, and turn whatever ends it into an exit code."""

import gc
import io
import os
import sys
from itertools import takewhile

from agister.cli.parser import Arguments, build_parser
from agister.common.exit_codes import EXIT_CODES, EXIT_USAGE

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
    as_json = _names_json(sys.argv[1:] if argv is None else argv)
    try:
        build_parser(lazy=True).parse_args(argv, args)
        as_json = args.json = args.json or args.json_before
        return _run_command(args)
    except (Exception, KeyboardInterrupt) as error:
        from agister.cli.failure import report_error

        return report_error(error, args.home, as_json=as_json)
    finally:
        if argv is None:
            gc.freeze()  # or Python would search every object for garbage as it exits


def _names_json(words: list[str]) -> bool:
    """Whether a command line that may not parse asks for JSON. After `--` come no flags."""
    return "--json" in takewhile(lambda word: word != "--", words)


def _run_command(args: Arguments) -> int:
    if args.handler is None:
        if args.json:
            args.parser.error("name a command")
        args.parser.print_help(sys.stderr)
        return EXIT_USAGE
    from agister.cli.output import has_printed_result, write_errors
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
    if code and args.json and not has_printed_result():
        from agister.cli.failure import Failure, print_failure

        print_failure(Failure("failed", "the command did not succeed; stderr says why", code))
    return code or (EXIT_CODES["failed"] if write_errors else 0)
