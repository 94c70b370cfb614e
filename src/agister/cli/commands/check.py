"""`agister check`."""

from collections.abc import Iterator
from typing import Any

import msgspec

from agister.cli.output import print_json, print_result
from agister.cli.parser import Arguments, Parser
from agister.cli.terminal.diagnostics import diagnostic_lines, group_lines, grouped_warnings
from agister.common.advice import agister_command
from agister.common.exit_codes import EXIT_USAGE
from agister.common.text import count, listing
from agister.engine.project import project_in
from agister.plan.check import Report, Withheld, check_settings
from agister.plan.resolver import Resolver
from agister.settings.problems import newer_version_line


def add_arguments(parser: Parser) -> None:
    parser.flag("--tree", help="show what uses what, and which file gave which fields")
    parser.flag("--probe", help="also ask each agent CLI for its version")
    parser.add_dir_and_json()


def run(args: Arguments) -> int:
    project = project_in(args.directory, args.home_dir)
    resolver = Resolver(project.settings)
    report = check_settings(resolver)
    if args.probe:
        from agister.operations.setting_up.doctor import with_agent_warnings

        report = with_agent_warnings(report, resolver, project.root)
    roots = []
    if args.tree:
        from agister.plan.describe import tree

        roots = tree(resolver)
    if args.json:
        print_json(msgspec.to_builtins(report) | ({"tree": roots} if args.tree else {}))
    else:
        lines = report_lines(report, project.settings.names("workflow"))
        print_result("\n".join([*_tree_lines(roots), *_withheld_lines(report.withheld), *lines]))
    return 0 if report.ok else EXIT_USAGE


def report_lines(report: Report, workflows: list[str]) -> Iterator[str]:
    warnings = grouped_warnings(report.warnings)
    for group in warnings:
        yield from group_lines("warning", *group)
    yield from diagnostic_lines("error", report.problems)
    problems = count(len(report.problems), "problem") if report.problems else "no problems"
    warned = f", {count(len(warnings), 'warning')}" if warnings else ""
    layers = ", ".join(layer.name for layer in report.layers)
    yield f"{problems}{warned} in {count(report.documents, 'document')} ({layers})"
    if report.ok and not workflows:
        yield f"no workflow is your own yet; `{agister_command('init')}` copies the shipped ones"
    if report.unknown:
        yield newer_version_line(report.unknown)


def _withheld_lines(withheld: list[Withheld]) -> Iterator[str]:
    """Give one note for each set of permissions. --json and `workflow show` list them by node."""
    groups: dict[str, list[Withheld]] = {}
    for one in withheld:
        groups.setdefault(", ".join(one.permissions), []).append(one)
    for permissions, group in groups.items():
        agents = listing(dict.fromkeys(f"agent:{one.agent}" for one in group))
        yield f"note: withheld {permissions}"
        yield f"    on {agents}, in {listing(dict.fromkeys(one.workflow for one in group))}"


def _tree_lines(roots: list[dict[str, Any]]) -> Iterator[str]:
    for root in roots:
        yield from _branch(root)
        if root["uses"] or root is roots[-1]:
            yield ""


def _branch(branch: dict[str, Any]) -> Iterator[str]:
    from agister.cli.terminal.documents import source_lines  # slow, and only for --tree

    title = branch["ref"] + (" (unused)" if branch["unused"] else "")
    yield from source_lines(title, branch["files"], "│" if branch["uses"] else " ")
    for used in branch["uses"]:
        joint, rail = ("└─ ", "   ") if used is branch["uses"][-1] else ("├─ ", "│  ")
        first, *rest = _branch(used)
        yield joint + first
        yield from (rail + line for line in rest)
