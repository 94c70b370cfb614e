"""`agister test`."""

import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from agister.cli.commands.check import launch_of
from agister.cli.output import print_json, print_note, print_result
from agister.cli.parser import Parser
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError, reason
from agister.common.exit_codes import EXIT_USAGE
from agister.common.home import find_home
from agister.common.text import count, suggest
from agister.engine.project import Project
from agister.plan.resolver import Resolver
from agister.record.store import Store
from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.layers import FOLDER
from agister.workflow_tests.coverage import Branch, Coverage
from agister.workflow_tests.run import Verdict, rehearse

_NAME = re.compile(r"\w[\w.-]{0,99}")


def add_arguments(parser: Parser) -> None:
    parser.value(
        "names", "NAME", "tests, or workflows whose tests to run (default: all)", "test", nargs="*"
    )
    parser.value(
        "--from", "RUN", "write a test, named NAME, that replays this run", "run", dest="from_run"
    )
    parser.reads_settings()


def run(args: Namespace) -> int:
    launch = launch_of(args)
    if launch.settings.problems:
        raise AgisterError("\n".join(map(str, launch.settings.problems)))
    return _run_tests(args, launch.settings) if args.from_run is None else _write_test(args, launch)


def _run_tests(args: Namespace, settings: Settings) -> int:
    resolver, coverage, verdicts = Resolver(settings), Coverage(), []
    for name in _chosen(settings, args.names):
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


def _chosen(settings: Settings, names: list[str]) -> list[str]:
    """A name is a test's, or a workflow's, which means all of its tests."""
    tests = settings.names("test")
    if not tests:
        fix = f"write {FOLDER}/tests/<name>.yaml, or make one with --from <run>"
        raise AgisterError(f"there is no test; {fix}")
    chosen: dict[str, None] = {}
    for name in names:
        fitting = [test for test in tests if name in (test, _workflow_of(settings, test))]
        if not fitting:
            fix = suggest(name, tests)
            raise AgisterError(f"no test is named {name!r}, or runs such a workflow; {fix}")
        chosen |= dict.fromkeys(fitting)
    return list(chosen) or tests


def _workflow_of(settings: Settings, test: str) -> str | None:
    document = settings.get(Ref("test", test))
    return document.value.workflow if document and document.value else None


def _write_test(args: Namespace, launch: Project) -> int:
    from agister.workflow_tests.from_run import test_from

    if len(args.names) > 1 or not all(map(_NAME.fullmatch, args.names)):
        raise AgisterError("with --from, give the new test one name of letters, digits, - and _")
    home = find_home(args.home)
    made = test_from(Store(home), args.from_run)
    name = args.names[0] if args.names else made.name
    if launch.settings.get(Ref("test", name)):
        fix = f"give another name after --from {args.from_run}"
        raise AgisterError(f"there is a test named {name} already; {fix}")
    path = _nearest_layer(launch, home) / "tests" / f"{name}.yaml"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(made.text, encoding="utf-8")
    except OSError as error:
        raise AgisterError(f"cannot write the test ({reason(error)}); clear its way") from None
    tried = rehearse(Resolver(launch_of(args).settings), name, Coverage())
    warnings = [*made.notes, *(f"the test needs an edit: {said}" for said in tried.failures)]
    for warning in warnings:
        print_note(f"warning: {warning}")
    if args.json:
        print_json({"name": name, "path": str(path), "warnings": warnings})
    else:
        print_result(f"wrote {path}; run it with `{agister_command_here('test', name)}`")
    return 0


def _nearest_layer(launch: Project, home: Path) -> Path:
    """In a repository the test goes beside the code, where it can be committed."""
    if launch.repository is None:
        return home
    nearest = launch.settings.layers[-1].folder
    is_inside = isinstance(nearest, Path) and nearest.is_relative_to(launch.root)
    return Path(str(nearest)) if is_inside and nearest != home else launch.root / FOLDER
