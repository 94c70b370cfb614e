"""`agister experiment mine`."""

from agister.cli.output import print_note, print_report
from agister.cli.parser import Arguments, Parser
from agister.common.durations import parse_duration
from agister.common.errors import AgisterError, BadValue
from agister.common.exact_text import readable
from agister.common.exit_codes import EXIT_CODES

_NAME, _LIMIT = "mined", 30


def add_arguments(parser: Parser) -> None:
    about = f"the experiment to write, or to add to (default: {_NAME})"
    parser.value("name", "NAME", about, "experiment", nargs="?", default=_NAME)
    parser.value("--since", "REV", "try the commits after REV, up to HEAD", required=True)
    about = f"stop once N tasks are added (default: {_LIMIT})"
    parser.value("--limit", "N", about, type=int, default=_LIMIT)
    parser.value("--command", "COMMAND", "the test command, in place of the repository's")
    parser.value("--setup", "COMMAND", "what prepares each checkout, in place of the goals' setup")
    about = "the limit on one run of the tests, in place of the repository's"
    parser.value("--timeout", "DURATION", about)
    parser.add_dir("mine the repository that holds DIR")
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int:
    from agister.experiments.mining.search import MiningOptions, mine
    from agister.experiments.mining.wording import report_lines

    if args.limit < 1:
        raise AgisterError("--limit is below 1", "give a number of tasks", field="limit")
    if args.command is not None and not args.command.strip():
        raise AgisterError("--command is empty", "give a shell command", field="command")
    for flag, text in (("--command", args.command), ("--setup", args.setup)):
        if text and readable(text) != text:
            raise AgisterError(f"{flag} is not UTF-8 text", "convert it")
    timeout = None if args.timeout is None else _seconds(args.timeout)
    options = MiningOptions(args.name, args.since, args.limit, args.command, args.setup, timeout)
    report = mine(args.home_dir, args.directory, options, print_note)
    print_report(report, report_lines(report), as_json=args.json)
    if report.stopped:
        return EXIT_CODES["interrupted"]
    return EXIT_CODES["completed" if report.file else "failed"]


def _seconds(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except BadValue as error:
        raise AgisterError(f"--timeout {error.cause}", error.fix, field="timeout") from None
    if seconds < 0.001:
        raise AgisterError("--timeout is zero", "give a longer one", field="timeout")
    return seconds
