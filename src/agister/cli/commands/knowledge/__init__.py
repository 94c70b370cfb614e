"""`agister knowledge add`, `list`, `search` and `remove`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agister.cli.output import print_note, print_report, table
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_CODES
from agister.common.text import count
from agister.knowledge.bases import Passage, opened
from agister.knowledge.ranking import MAX_RESULTS

if TYPE_CHECKING:
    from agister.knowledge.editing import Changes

_COMMANDS = {
    "add": ("knowledge", "add files and folders to a base, or update them"),
    "list": ("knowledge", "list the bases, or the documents of one"),
    "search": ("knowledge", "find the passages that best fit some words"),
    "remove": ("knowledge", "remove a base, or some of its documents; the files stay"),
}


def add_arguments(parser: Parser) -> None:
    if parser.name == "knowledge":
        parser.add_commands("agister.cli.commands", _COMMANDS)
        return
    if parser.name == "add":
        parser.value("base", "BASE", "its name; it is made if it is new")
        about = "a Markdown, text, HTML or PDF file, or a folder of them"
        parser.value("paths", "PATH", about, "file", nargs="+")
    elif parser.name == "list":
        parser.value("base", "BASE", "list the documents of this base", nargs="?")
    elif parser.name == "search":
        parser.value("query", "QUERY", "the words to look for", nargs="+")
        parser.many("--base", "BASE", "search only this base; repeat for more")
        about = f"how many passages, up to {MAX_RESULTS} (default: 8)"
        parser.value("--limit", "N", about, type=int, default=8)
    else:
        parser.value("base", "BASE", "its name")
        about = "a document's name, file or folder; with none, the whole base goes"
        parser.value("documents", "DOCUMENT", about, "file", nargs="*", default=[])
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int | None:
    return {"add": _add, "list": _list, "search": _search, "remove": _remove}[args.verb](args)


def _add(args: Arguments) -> int | None:
    from agister.knowledge.editing import add

    return _report(add(args.home_dir, args.base, args.paths), args)


def _remove(args: Arguments) -> int | None:
    from agister.knowledge.editing import remove

    return _report(remove(args.home_dir, args.base, args.documents), args)


def _report(changes: "Changes", args: Arguments) -> int | None:
    outcomes = ("added", "updated", "unchanged", "removed", "failed")
    numbers = {word: len(getattr(changes, word)) for word in outcomes}
    parts = [f"{count(number, 'document')} {word}" for word, number in numbers.items() if number]
    if changes.skipped:
        parts.append(f"{count(len(changes.skipped), 'file')} of other types skipped")
    lines = [
        *(f"removed {name}" for name in changes.removed),
        f"{changes.base}: {', '.join(parts)}",
    ]
    print_report(changes, lines, as_json=args.json)
    for failure in changes.failed:
        print_note(f"agister: {failure.path} {failure.reason}")
    return EXIT_CODES["failed"] if changes.failed else None


def _list(args: Arguments) -> int | None:
    with opened(args.home_dir) as bases:
        if args.base is None:
            known = bases.summaries()
            rows = [(b.name, str(b.documents), str(b.passages), b.updated[:10]) for b in known]
            lines = table([("BASE", "DOCUMENTS", "PASSAGES", "UPDATED"), *rows])
            lines = lines if known else ["no knowledge bases"]
            print_report({"bases": known}, lines, as_json=args.json)
            return None
        bases.require([args.base])
        documents = bases.documents(args.base)
    rows = [(each.name, str(each.passages), each.added[:10], each.path) for each in documents]
    lines = table([("DOCUMENT", "PASSAGES", "ADDED", "FROM"), *rows])
    print_report({"base": args.base, "documents": documents}, lines, as_json=args.json)
    return None


def _search(args: Arguments) -> int | None:
    if not 1 <= args.limit <= MAX_RESULTS:
        raise AgisterError(f"--limit is {args.limit}", f"give a number from 1 to {MAX_RESULTS}")
    with opened(args.home_dir) as bases:
        bases.require(args.base)
        passages = bases.search(" ".join(args.query), args.limit, args.base or None)
        nothing = "no passage has those words" if bases.names() else "no knowledge bases"
    print_report({"passages": passages}, [*_lines(passages)] or [nothing], as_json=args.json)
    return None


def _lines(passages: list[Passage]) -> Iterator[str]:
    for at, passage in enumerate(passages):
        if at:
            yield ""
        yield f"{passage.label}  {passage.title}".rstrip()
        yield from (f"    {line}".rstrip() for line in passage.text.split("\n"))
