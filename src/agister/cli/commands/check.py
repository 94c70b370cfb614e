"""`agister check`."""

import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from agister.cli.output import print_json, print_result
from agister.cli.parser import Parser
from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_USAGE
from agister.common.home import find_home
from agister.common.text import count, listing
from agister.engine.project import Project, project_in
from agister.plan.check import Diagnostic, Report, Withheld, check_settings
from agister.plan.resolver import Resolver
from agister.settings.problems import newer_version_line

_NODE = re.compile(r"^(node \S+): ")


def project_of(args: Namespace) -> Project:
    return project_in(Path(args.dir or "."), find_home(args.home))


def add_arguments(parser: Parser) -> None:
    parser.flag("--tree", help="show what uses what, and which file gave which fields")
    parser.flag("--probe", help="also ask each agent CLI for its version")
    parser.reads_settings()


def run(args: Namespace) -> int:
    project = project_of(args)
    resolver = Resolver(project.settings)
    report = check_settings(resolver)
    if args.probe:
        from agister.operations.doctor import with_agent_warnings

        report = with_agent_warnings(report, resolver, project.root)
    roots = []
    if args.tree:
        from agister.plan.describe import tree

        roots = tree(resolver)
    if args.json:
        print_json(msgspec.to_builtins(report) | ({"tree": roots} if args.tree else {}))
    else:
        branches = _tree_lines(roots)
        notes = _withheld_lines(report.withheld)
        workflows = project.settings.names("workflow")
        print_result("\n".join([*branches, *notes, *report_lines(report, workflows)]))
    return 0 if report.ok else EXIT_USAGE


def settings_error(message: str, unknown: int) -> AgisterError:
    """Make the error, with a hint at a newer version if `unknown` fields are among its causes."""
    return AgisterError(f"{message}\n{newer_version_line(unknown)}" if unknown else message)


def diagnostic_lines(severity: str, diagnostics: list[Diagnostic]) -> Iterator[str]:
    for found in diagnostics:
        yield from _lines(severity, found, [])


def _lines(severity: str, first: Diagnostic, alike: list[Diagnostic]) -> Iterator[str]:
    said = ": ".join(filter(None, (first.field, first.message)))
    yield f"{_place(first.file, first.line)}: {severity}: {said}"
    if alike:
        yield f"    also: {listing(map(_briefly, alike), 12)}"
    if refuses := dict.fromkeys(ref for found in (first, *alike) for ref in found.refuses):
        yield f"    refuses: {listing(refuses, 12)}"
    if first.fix:
        yield f"    fix: {first.fix}"


def _place(file: str, line: int | None) -> str:
    return f"{file}:{line}" if line else file


def _briefly(found: Diagnostic) -> str:
    node = _NODE.match(found.message)
    return _place(Path(found.file).name, found.line) + (f" ({node[1]})" if node else "")


def _grouped(warnings: list[Diagnostic]) -> list[list[Diagnostic]]:
    """Those that say the same of the same field, at whatever node."""
    groups: dict[tuple[str | None, ...], list[Diagnostic]] = {}
    for found in warnings:
        field = found.field.rpartition(".")[2] if found.field else found.file
        groups.setdefault((field, _NODE.sub("", found.message), found.fix), []).append(found)
    return list(groups.values())


def report_lines(report: Report, workflows: list[str]) -> Iterator[str]:
    for first, *alike in (warnings := _grouped(report.warnings)):
        yield from _lines("warning", first, alike)
    yield from diagnostic_lines("error", report.problems)
    found = count(len(report.problems), "problem") if report.problems else "no problems"
    warned = f", {count(len(warnings), 'warning')}" if warnings else ""
    layers = ", ".join(layer.name for layer in report.layers)
    yield f"{found}{warned} in {count(report.documents, 'document')} ({layers})"
    if report.ok and not workflows:
        yield f"there is no workflow yet; `{agister_command('init')}` installs the examples"
    if report.unknown:
        yield newer_version_line(report.unknown)


def _withheld_lines(withheld: list[Withheld]) -> Iterator[str]:
    """One note for each set of permissions. --json and `workflow show` give each node's."""
    groups: dict[str, list[Withheld]] = {}
    for one in withheld:
        groups.setdefault(", ".join(one.permissions), []).append(one)
    for permissions, group in groups.items():
        agents = listing(dict.fromkeys(f"agent:{one.agent}" for one in group))
        yield f"note: withheld {permissions}"
        yield f"    on {agents}, in {listing(dict.fromkeys(one.workflow for one in group))}"


def document_lines(title: str, files: list[dict[str, Any]], rail: str = "") -> Iterator[str]:
    """Nearest first. The farthest file gave whatever the others did not."""
    if len(files) == 1:
        yield f"{title}  {files[0]['layer']}: {files[0]['path']}"
        return
    yield title
    composed = not any(file["replaced"] for file in files)
    for file in files:
        yield f"{rail}  {file['layer']}: {file['path']}{' (replaced)' * file['replaced']}"
        if composed and file is not files[-1]:
            yield f"{rail}      {', '.join(file['fields']) or '(none)'}"


def _tree_lines(roots: list[dict[str, Any]]) -> Iterator[str]:
    for root in roots:
        yield from _branch(root)
        if root["uses"] or root is roots[-1]:
            yield ""


def _branch(branch: dict[str, Any]) -> Iterator[str]:
    title = branch["ref"] + " (unused)" * branch["unused"]
    yield from document_lines(title, branch["files"], "│" if branch["uses"] else " ")
    for used in branch["uses"]:
        joint, rail = ("└─ ", "   ") if used is branch["uses"][-1] else ("├─ ", "│  ")
        first, *rest = _branch(used)
        yield joint + first
        yield from (rail + line for line in rest)
