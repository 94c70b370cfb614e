"""`agister check`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from agister.cli.output import emit, emit_json
from agister.common.errors import EXIT_USAGE
from agister.common.home import find_home
from agister.common.text import count, listing
from agister.engine.launch import Launch, launch_in
from agister.plan.check import Diagnostic, Report, Withheld, check_settings
from agister.plan.describe import tree
from agister.plan.resolver import Resolver
from agister.settings.problems import newer_version_line


def launch_of(args: Namespace) -> Launch:
    return launch_in(Path(args.dir or "."), find_home(args.home))


def check(args: Namespace) -> int:
    launch = launch_of(args)
    resolver = Resolver(launch.settings)
    report = check_settings(resolver)
    if args.probe:
        from agister.engine.survey import survey_agents

        found = [finding for finding in survey_agents(resolver, launch.root) if finding.trouble]
        probed = [Diagnostic(f.file, None, None, f.trouble or "", None, [], False) for f in found]
        report = msgspec.structs.replace(report, warnings=[*report.warnings, *probed])
    if args.json:
        emit_json(msgspec.to_builtins(report) | ({"tree": tree(resolver)} if args.tree else {}))
    else:
        branches = list(_tree_lines(tree(resolver))) if args.tree else []
        notes = _withheld_lines(report.withheld)
        workflows = launch.settings.names("workflow")
        emit("\n".join([*branches, *notes, *report_lines(report, workflows)]))
    return 0 if report.ok else EXIT_USAGE


def diagnostic_lines(severity: str, diagnostics: list[Diagnostic]) -> Iterator[str]:
    for found in diagnostics:
        place = f"{found.file}:{found.line}" if found.line else found.file
        yield f"{place}: {severity}: " + ": ".join(filter(None, (found.field, found.message)))
        if found.refuses:
            yield f"    refuses: {listing(found.refuses, 12)}"
        if found.fix:
            yield f"    fix: {found.fix}"


def report_lines(report: Report, workflows: list[str]) -> Iterator[str]:
    yield from diagnostic_lines("warning", report.warnings)
    yield from diagnostic_lines("error", report.problems)
    found = count(len(report.problems), "problem") if report.problems else "no problems"
    warned = f", {count(len(report.warnings), 'warning')}" if report.warnings else ""
    layers = ", ".join(layer.name for layer in report.layers)
    yield f"{found}{warned} in {count(report.documents, 'document')} ({layers})"
    if report.ok and not workflows:
        yield "there is no workflow yet; `agister init` installs the examples"
    if report.unknown:
        yield newer_version_line(report.unknown)


def _withheld_lines(withheld: list[Withheld]) -> Iterator[str]:
    nodes: dict[tuple[str, str, str], list[str]] = {}
    for one in withheld:
        nodes.setdefault((one.workflow, one.agent, ", ".join(one.permissions)), []).append(one.node)
    for (workflow, agent, permissions), names in nodes.items():
        binding = f"node{'s' * (len(names) > 1)} {', '.join(names)} on agent {agent}"
        yield f"workflow:{workflow}: note: {binding}: withheld {permissions}"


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
