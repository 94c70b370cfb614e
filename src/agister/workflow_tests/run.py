"""Run one workflow test."""

import asyncio
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from agister.common.errors import AgisterError, reason
from agister.engine.admission.admit import WorkflowAdmission
from agister.engine.project import Project
from agister.engine.runner import Runner
from agister.plan.model import JUDGE
from agister.plan.resolver import Resolver
from agister.record.model import Record
from agister.record.request import Request
from agister.runtimes.adapters.scripted import entry_for
from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.formats.test import Test
from agister.settings.install import write_files
from agister.workflow_tests.coverage import Coverage
from agister.workflow_tests.expectations import unmet
from agister.workflow_tests.overrides import AGENTS, Scripts, with_scripts
from agister.workflow_tests.step_names import unknown_names
from agister.worktree.git import find_repository
from agister.worktree.temp_repository import make_repository


class WorkflowTestResult(msgspec.Struct):
    name: str
    workflow: str | None
    status: str  # passed, failed or broken
    failures: list[str]


class _Broken(AgisterError):
    """The test cannot be run at all."""


def run_workflow_test(resolver: Resolver, name: str, coverage: Coverage) -> WorkflowTestResult:
    test, trace = resolver.resolve(Ref("test", name))
    try:
        if trace.findings or test is None:
            raise _Broken(trace.refusal())
        with tempfile.TemporaryDirectory(prefix="agister-test-") as scratch:
            failures = _failures(test, resolver.settings, Path(scratch).resolve(), coverage)
    except _Broken as broken:
        return WorkflowTestResult(name, test and test.workflow, "broken", str(broken).split("\n"))
    return WorkflowTestResult(name, test.workflow, "failed" if failures else "passed", failures)


def _failures(test: Test, settings: Settings, folder: Path, coverage: Coverage) -> list[str]:
    settings = with_scripts(settings, test, folder / "layer")
    plan, trace = Resolver(settings, AGENTS).workflow(test.workflow)
    if trace.findings or plan is None:
        raise _Broken(trace.refusal())
    if unknown := list(unknown_names(test, plan)):
        raise _Broken("\n".join(unknown))
    coverage.offer(plan)
    root = _repository(test, folder / "repo")
    try:
        scripts = Scripts(test, folder)
    except AgisterError as error:
        raise _Broken(str(error)) from None
    request = Request(
        workflow=test.workflow,
        params=test.params | test.text,
        text_params=list(test.text),
        cwd=str(root),
        agents=AGENTS,
    )
    admission = WorkflowAdmission(Project(root, find_repository(root), settings))
    runner = Runner(request, folder / "home", coverage, admission=admission, overrides=scripts)
    record = asyncio.run(runner.run())
    return list(_unscripted(test, record, scripts)) or list(unmet(test.expect, record, root))


def _repository(test: Test, root: Path) -> Path:
    root.mkdir()
    try:
        write_files(root, {path: text.encode() for path, text in test.files.items()})
        make_repository(root)
        write_files(root, {path: text.encode() for path, text in test.uncommitted.items()})
    except (OSError, ValueError) as error:
        why = reason(error).replace(f"{root}/", "") if isinstance(error, OSError) else error
        raise _Broken(f"its files cannot be written ({why}); give each a path of its own") from None
    return root


def _unscripted(test: Test, record: Record, scripts: Scripts) -> Iterator[str]:
    """Name the steps that the test has no answer for, even if their failure was tolerated."""
    for call in record.calls:
        if call.turns and not entry_for(test.script, call.step):
            is_judge = call.step.endswith(f"/{JUDGE}")
            answer = "{winner: <a try's name>, reason: ...}" if is_judge else "..."
            entry = f"{{{call.step}: [{{answer: {answer}}}]}}"
            yield f"step {call.step} has no answer; add script: {entry}"
    for step in scripts.unanswered:
        yield f"step {step} has no answer; add approvals: {{{step}: approve}}"
