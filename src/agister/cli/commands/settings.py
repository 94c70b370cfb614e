"""`agister workflow`, `process` and `agent`, each with `list` and `show`."""

from argparse import Namespace

from agister.cli.commands.check import project_of
from agister.cli.output import print_json, print_note, print_result, table
from agister.cli.parser import Parser
from agister.cli.terminal import step_tree
from agister.cli.terminal.diagnostics import settings_error
from agister.cli.terminal.documents import detail_lines
from agister.common.advice import agister_command
from agister.common.exit_codes import EXIT_USAGE
from agister.common.jsonvalues import as_text
from agister.common.text import one_line
from agister.engine.project import require_document
from agister.plan import describe
from agister.plan.resolver import Resolver
from agister.plan.step_view import Json, step_views
from agister.settings.files import Ref
from agister.settings.problems import count_unknown


def add_arguments(parser: Parser) -> None:
    kind = parser.name
    plural = "processes" if kind == "process" else f"{kind}s"
    listing = parser.add_command("list", f"list the {plural} that the settings define")
    show = parser.add_command("show", f"show one {kind} as a call would see it")
    show.value("name", "NAME", f"the {kind}", kind)
    for command in (listing, show):
        command.add_dir_and_json()
        command.set_defaults(kind=kind, handler=run)
    if kind == "workflow":
        show.flag("--mermaid", help="print its steps as a Mermaid flowchart")


def run(args: Namespace) -> int:
    return _list(args) if args.verb == "list" else _show(args)


def resolver_of(args: Namespace) -> Resolver:
    settings = project_of(args).settings
    if settings.problems:
        raise settings_error(
            "\n".join(map(str, settings.problems)), count_unknown(settings.problems)
        )
    return Resolver(settings)


def _list(args: Namespace) -> int:
    resolver = resolver_of(args)
    entries = [
        describe.entry(resolver, Ref(args.kind, name))
        for name in resolver.settings.names(args.kind)
    ]
    if args.json:
        print_json(entries)
    elif entries:
        print_result("\n".join(table((entry["name"], _about(entry)) for entry in entries)))
    else:
        print_note(
            f"there is no {args.kind} yet; `{agister_command('init')}` installs the examples"
        )
    return 0


def _about(entry: Json) -> str:
    if entry["reason"]:
        return f"({entry['status']}) {entry['reason']}"
    return ("(base) " if entry["status"] == "base" else "") + one_line(
        as_text(entry["description"] or "")
    )


def _show(args: Namespace) -> int:
    resolver, ref = resolver_of(args), Ref(args.kind, args.name.removeprefix(f"{args.kind}:"))
    require_document(resolver.settings, ref)
    details = describe.details(resolver, ref)
    plan = resolver.workflow(ref.name)[0] if ref.kind == "workflow" else None
    steps = step_views(plan) if plan else []
    if args.json:
        print_json(details)
    elif vars(args).get("mermaid") and "steps" in details:
        print_result(step_tree.mermaid(steps))
    else:
        print_result("\n".join(detail_lines(ref, details, steps)))
    return EXIT_USAGE if details["status"] == "broken" else 0
