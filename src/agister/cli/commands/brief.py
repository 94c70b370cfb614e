"""`agister brief`."""

from argparse import Namespace

from agister.cli.commands.settings import resolver_of
from agister.cli.output import print_result
from agister.cli.parser import Parser
from agister.cli.terminal.diagnostics import settings_error
from agister.engine.project import require_document
from agister.settings import briefs
from agister.settings.files import Ref


def add_arguments(parser: Parser) -> None:
    parser.value("form", "FORM", "the name of a document in briefs/", "brief")
    parser.value("--dir", "DIR", "use the layers of a call launched in DIR", "directory")


def run(args: Namespace) -> int:
    resolver, ref = resolver_of(args), Ref("brief", args.form)
    require_document(resolver.settings, ref)
    form, trace = resolver.resolve(ref)
    if trace.findings:
        raise settings_error(trace.refusal(), trace.unknown)
    print_result(briefs.template(form))
    return 0
