"""`agister test`."""

from argparse import Namespace
from collections.abc import Iterator

from agister.cli.commands.check import project_of
from agister.cli.output import print_json, print_note, print_result
from agister.cli.parser import Parser
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_USAGE
from agister.common.home import find_home
from agister.common.text import count
from agister.engine.project import Project
from agister.operations.workflow_tests import ONE_NAME, choose_tests, write_test
from agister.plan.resolver import Resolver
from agister.settings.catalog import Settings
from agister.workflow_tests.coverage import Branch, Coverage
from agister.workflow_tests.run import Verdict, rehearse


def add_arguments(parser: Parser) -> None:
    parser.value(
        "names", "NAME", "tests, or workflows whose tests to run (default: all)", "test", nargs="*"
    )
    parser.value(
        "--from", "RUN", "write a test, named NAME, that replays this run", "run", dest="from_run"
    )
    parser.add_dir_and_json()


def run(args: Namespace) -> int:
    project = project_of(args)
    if project.settings.problems:
        raise AgisterError("\n".join(map(str, project.settings.problems)))
    return (
        _run_tests(args, project.settings) if args.from_run is None else _write_test(args, project)
    )


def _run_tests(args: Namespace, settings: Settings) -> int:
    resolver, coverage, verdicts = Resolver(settings), Coverage(), []
    for name in choose_tests(settings, args.names):
        verdicts.append(verdict := rehearse(resolver, name, coverage))
        if not args.json:
            print_result("\n          ".join([f"{verdict.status:6}  {name}", *verdict.failures]))
    tested = coverage.workflows | {verdict.workflow for verdict in verdicts}
    untested = [] if args.names else [w for w in settings.names("workflow") if w not in tested]
    statuses, missed = {verdict.status for verdict in verdicts}, coverage.not_taken()
    ok = statuses == {"passed"}
    if args.json:
        print_json({"ok": ok, "tests": verdicts, "not_taken": missed, "untested": untested})
    else:
        print_result("\n".join(_summary(verdicts, missed, untested)))
    return 0 if ok else EXIT_USAGE if "broken" in statuses else 1


def _summary(verdicts: list[Verdict], missed: list[Branch], untested: list[str]) -> Iterator[str]:
    for branch in missed:
        yield f"no test took {branch.workflow}: {branch.step}, {branch.branch}"
    if untested:
        yield f"no test runs {', '.join(untested)}"
    passed = sum(verdict.status == "passed" for verdict in verdicts)
    yield f"{passed} of {count(len(verdicts), 'test')} passed"


def _write_test(args: Namespace, project: Project) -> int:
    if len(args.names) > 1:
        raise AgisterError(ONE_NAME)
    test = write_test(project, find_home(args.home), args.from_run, next(iter(args.names), None))
    for warning in test.warnings:
        print_note(f"warning: {warning}")
    if args.json:
        print_json(test._asdict())
    else:
        print_result(f"wrote {test.path}; run it with `{agister_command_here('test', test.name)}`")
    return 0
