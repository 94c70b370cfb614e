"""`agister test`."""

from agister.cli.output import print_json, print_note, print_report, print_result
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_USAGE
from agister.common.text import count
from agister.engine.project import Project, project_in
from agister.operations.workflow_tests import ONE_NAME, choose_tests, write_test
from agister.plan.resolver import Resolver
from agister.settings.catalog import Settings
from agister.workflow_tests.coverage import Coverage


def add_arguments(parser: Parser) -> None:
    about = "tests, or workflows whose tests to run (default: all)"
    parser.value("names", "NAME", about, "test", nargs="*")
    about = "write a test, named NAME, that replays this run"
    parser.value("--from", "RUN", about, "run", dest="from_run")
    parser.add_dir_and_json()


def run(args: Arguments) -> int:
    project = project_in(args.directory, args.home_dir)
    if project.settings.problems:
        raise AgisterError("\n".join(map(str, project.settings.problems)))
    if args.from_run is None:
        return _run_tests(args, project.settings)
    return _write_test(args, project)


def _run_tests(args: Arguments, settings: Settings) -> int:
    from agister.workflow_tests.run import run_workflow_test

    resolver, coverage, verdicts = Resolver(settings), Coverage(), []
    for name in choose_tests(settings, args.names):
        verdicts.append(verdict := run_workflow_test(resolver, name, coverage))
        if not args.json:
            print_result("\n          ".join([f"{verdict.status:6}  {name}", *verdict.failures]))
    tested = coverage.workflows | {verdict.workflow for verdict in verdicts}
    untested = [] if args.names else [w for w in settings.names("workflow") if w not in tested]
    statuses, missed = [verdict.status for verdict in verdicts], coverage.not_taken()
    ok = set(statuses) == {"passed"}
    if args.json:
        print_json({"ok": ok, "tests": verdicts, "not_taken": missed, "untested": untested})
    else:
        for branch in missed:
            print_result(f"no test took {branch.workflow}: {branch.step}, {branch.branch}")
        if untested:
            print_result(f"no test runs {', '.join(untested)}")
        print_result(f"{statuses.count('passed')} of {count(len(verdicts), 'test')} passed")
    return 0 if ok else EXIT_USAGE if "broken" in statuses else 1


def _write_test(args: Arguments, project: Project) -> int:
    if len(args.names) > 1:
        raise AgisterError(ONE_NAME)
    test = write_test(project, args.home_dir, args.from_run, next(iter(args.names), None))
    for warning in test.warnings:
        print_note(f"warning: {warning}")
    wrote = f"wrote {test.path}; run it with `{agister_command_here('test', test.name)}`"
    print_report(test._asdict(), [wrote], as_json=args.json)
    return 0
