"""`agister council`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import structs

from agister.cli.foreground import run_and_report
from agister.cli.options import labels_of, run_of
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError, RunError
from agister.common.files import decode_text
from agister.common.size_limits import MAX_INPUT, TooLarge, read_limited
from agister.operations.request import checked_marks
from agister.record.request import Request


def add_arguments(parser: Parser) -> None:
    parser.value("topic", "TOPIC", "what to work on, in at most 500 characters")
    parser.value("--description", "TEXT", "the goal, constraints and context")
    parser.many("--file", "PATH", "a text document to consider; repeat for more", "file")
    parser.value("--mode", "MODE", "general, chat, research or coding; it sets the permissions")
    parser.value("--council", "NAME", "a saved council, from councils/", "council")
    parser.value("--size", "N", "seat this many members, in place of a saved council", type=int)
    parser.many("--agent", "AGENT", "the members' agent; several take the seats in turn", "agent")
    parser.flag("--report", help="write a reviewed report, as research mode does")
    parser.flag("--no-report", help="write one plain text, even in research mode")
    parser.value("--depth", "DEPTH", "write a report this long: brief, standard or extensive")
    parser.many("--output", "FORMAT", "also export as txt, html, latex, json, pdf or docx")
    parser.many("--knowledge", "BASE", "a knowledge base to search first; repeat for more")
    parser.value("--follow-up", "RUN", "go on from this run's council and text", "run")
    parser.add_dir("work in the worktree that holds DIR")
    parser.add_result_flags()
    parser.value("--timeout", "DURATION", "stop after this long, such as 90s or 1h30m")
    parser.value("--max-cost", "USD", "start no turn once this much is spent", type=float)
    parser.value("--max-calls", "N", "stop after this many calls", type=int)
    parser.value("--max-rounds", "N", "debate for at most this many rounds", type=int)
    parser.many("--allow-domain", "HOST", "let the web tools reach only such hosts; repeat it")
    parser.many("--allow-private", "HOST", "let the web tools reach this private host; repeat it")
    parser.flag("--allow-dirty", help="in coding mode, start from uncommitted changes")
    parser.flag("--sandbox", help="run every agent, command and check in a sandbox")
    parser.add_label_flags()


def run(args: Arguments) -> int:
    request = _builder(args)(
        args.home_dir,
        args.directory.absolute(),
        args.topic,
        description=args.description,
        documents=_documents(args.file),
        mode=args.mode,
        council=args.council,
        size=args.size,
        report=_wants_report(args),
        depth=args.depth,
        agent=args.agent,
        outputs=[name.strip() for formats in args.output for name in formats.split(",")],
        guardrails={
            "timeout": args.timeout,
            "max_cost_usd": args.max_cost,
            "max_calls": args.max_calls,
            "max_rounds": args.max_rounds,
            "knowledge": args.knowledge or None,
            "network": {
                "allow_domains": args.allow_domain or None,
                "allow_private": args.allow_private or None,
            },
        },
    )
    marks = checked_marks(**labels_of(args))
    request = structs.replace(request, allow_dirty=args.allow_dirty, wait=args.wait, **marks)
    request.sandbox |= args.sandbox
    return run_and_report(request, args)


def _wants_report(args: Arguments) -> bool | None:
    if args.report and args.no_report:
        raise AgisterError("--report and --no-report contradict each other", "give one of them")
    return False if args.no_report else args.report or None


def _builder(args: Arguments) -> Callable[..., Request]:
    from agister.operations.council import council_request

    if args.follow_up is not None:
        from agister.operations.follow_up.request import follow_up_request

        return partial(follow_up_request, run_of(args, args.follow_up))
    return council_request


def _documents(names: list[str]) -> dict[str, str]:
    documents, size = {}, 0
    for name in dict.fromkeys(names):
        documents[name] = _read(name)
        size += len(documents[name].encode())
        if size > MAX_INPUT:
            raise RunError("input", f"--file: the text of all documents {TooLarge(MAX_INPUT)}")
    return documents


def _read(name: str) -> str:
    try:
        return decode_text(read_limited(Path(name).expanduser(), MAX_INPUT))
    except OSError as error:
        why = (error.strerror or "").lower()
        raise AgisterError(f"--file: cannot read {name!r} ({why}); name a text file") from None
    except (ValueError, RuntimeError) as error:  # the second is an unknown ~user
        raise AgisterError(f"--file: {name!r} {error}") from None
