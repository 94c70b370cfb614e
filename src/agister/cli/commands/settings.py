"""`agister workflow`, `process` and `agent`, each with `list` and `show`, and `workflow new`."""

from agister.cli.output import print_json, print_note, print_report, print_result, table
from agister.cli.parser import Arguments, Parser
from agister.cli.terminal import step_tree
from agister.cli.terminal.diagnostics import settings_error
from agister.cli.terminal.documents import detail_lines
from agister.common.advice import agister_command, agister_command_here
from agister.common.exit_codes import EXIT_USAGE
from agister.common.jsonvalues import as_text
from agister.common.text import one_line
from agister.engine.project import project_in, require_document
from agister.plan import describe
from agister.plan.resolver import Resolver
from agister.plan.step_view import Json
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
    listing.set_defaults(kind=kind, handler=_list)
    show.set_defaults(kind=kind, handler=_show)
    if kind == "workflow":
        show.flag("--mermaid", help="print its steps as a Mermaid flowchart")
        new = parser.add_command("new", "write a commented workflow to start from, and its test")
        new.value("name", "NAME", "the name of both")
        new.add_dir_and_json()
        new.set_defaults(handler=_new)


def resolver_of(args: Arguments) -> Resolver:
    settings = project_in(args.directory, args.home_dir).settings
    if settings.problems:
        message = "\n".join(map(str, settings.problems))
        raise settings_error(message, count_unknown(settings.problems))
    return Resolver(settings)


def _new(args: Arguments) -> None:
    from agister.operations.setting_up.new_workflow import write_new_workflow

    project = project_in(args.directory, args.home_dir)
    new = write_new_workflow(project, args.home_dir, args.name)
    lines = [
        f"wrote {new.workflow}",
        f"wrote {new.test}",
        f"test it, at no cost, with `{agister_command_here('test', new.name)}`",
        f"run it with `{agister_command_here('run', new.name, '--param', 'task=what to change')}`",
    ]
    print_report(new._asdict(), lines, as_json=args.json)


def _list(args: Arguments) -> None:
    resolver = resolver_of(args)
    refs = (Ref(args.kind, name) for name in resolver.settings.names(args.kind))
    entries = [describe.entry(resolver, ref) for ref in refs]
    if args.json:
        print_json(entries)
        return
    if entries:
        print_result("\n".join(table((entry["name"], _about(entry)) for entry in entries)))
    else:
        init = agister_command("init")
        print_note(f"no {args.kind} is your own yet; `{init}` copies the shipped ones")
    if others := resolver.settings.shipped_names(args.kind):
        print_note(f"shipped, and usable by name: {', '.join(others)}")


def _about(entry: Json) -> str:
    if entry["reason"]:
        return f"({entry['status']}) {entry['reason']}"
    description = one_line(as_text(entry["description"] or ""))
    return f"(base) {description}" if entry["status"] == "base" else description


def _show(args: Arguments) -> int:
    resolver, ref = resolver_of(args), Ref(args.kind, args.name.removeprefix(f"{args.kind}:"))
    require_document(resolver.settings, ref)
    details = describe.details(resolver, ref)
    plan = resolver.workflow(ref.name)[0] if ref.kind == "workflow" else None
    steps = plan.views() if plan else []
    if args.json:
        print_json(details)
    elif vars(args).get("mermaid") and "steps" in details:
        print_result(step_tree.mermaid(steps))
    else:
        print_result("\n".join(detail_lines(ref, details, steps)))
    return EXIT_USAGE if details["status"] == "broken" else 0
