"""`agister brief`."""

from agister.cli.commands.settings import resolver_of
from agister.cli.output import print_json, print_result
from agister.cli.parser import Arguments, Parser
from agister.cli.terminal.diagnostics import settings_error
from agister.engine.project import require_document
from agister.settings import briefs
from agister.settings.files import Ref


def add_arguments(parser: Parser) -> None:
    parser.value("form", "FORM", "the name of a document in briefs/", "brief")
    parser.add_dir_and_json()


def run(args: Arguments) -> None:
    resolver, ref = resolver_of(args), Ref("brief", args.form)
    require_document(resolver.settings, ref)
    form, trace = resolver.resolve(ref)
    if trace.findings:
        raise settings_error(trace.refusal(), trace.unknown)
    template = briefs.template(form)
    if args.json:
        print_json({"form": args.form, "template": template})
    else:
        print_result(template)
