"""Run one workflow test, and hold the run against what the test expects."""

import asyncio
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from agister.common.errors import RunError
from agister.common.jsonvalues import as_text
from agister.common.text import shorten, suggest
from agister.engine.launch import Launch
from agister.engine.runner import Runner
from agister.engine.stand_ins import StandIns
from agister.plan.resolver import Resolver
from agister.record.journal import Observer
from agister.record.types import Approval, Record, Request
from agister.runtimes import scripted
from agister.settings.catalog import Settings
from agister.settings.documents import Expectation, Test
from agister.settings.files import Ref
from agister.settings.install import write_files
from agister.settings.layers import Layer
from agister.worktree.git import find_repository
from agister.worktree.scratch import make_repository

_AGENT = "test-script"
_NOT_RUN = "not run"


class Verdict(msgspec.Struct):
    name: str
    workflow: str | None
    status: str  # passed, failed or broken
    failures: list[str]


class _Scripts(StandIns):
    def __init__(self, test: Test, folder: Path) -> None:
        self._test = test
        self._folder = folder

    def command(self, step: str) -> list[str] | None:
        if (scene := scripted.entry_for(self._test.commands, step)) is None:
            return None
        with tempfile.NamedTemporaryFile("w", dir=self._folder, delete=False) as file:
            json.dump(msgspec.to_builtins(scene), file)
        return [*scripted.FACTS.command, file.name]

    def verification(self, step: str, attempt: int) -> list[str]:
        """The repository's own command would find nothing to test in a scratch repository."""
        results = scripted.entry_for(self._test.verifications, step) or ["pass"]
        fails = attempt > 0 and results[min(attempt, len(results)) - 1] == "fail"
        return ["/bin/sh", "-c", "echo scripted failure; exit 1" if fails else "exit 0"]

    def approval(self, step: str) -> Approval:
        if (answer := scripted.entry_for(self._test.approvals, step)) is None:
            raise RunError(
                "settings",
                f"the test does not answer this approval; add approvals: {{{step}: approve}}",
            )
        return Approval(step, "", "approved" if answer == "approve" else "rejected")


def _settings(settings: Settings, test: Test, folder: Path) -> Settings:
    script = msgspec.to_builtins(test.script) or {"": []}
    files: dict[str, Any] = {
        f"agents/{_AGENT}.yaml": {"runtime": "scripted", "capacity_waits": [], "script": script}
    }
    if settings.get(Ref("verify", "repo")) is None:
        files["verifies/repo.yaml"] = {
            "command": "true",
            "max_attempts": 3,
        }  # as `init --repo` would
    write_files(folder, {name: _yaml(value) for name, value in files.items()})
    return Settings([*settings.layers, Layer("test", folder)])


def _yaml(value: Any) -> bytes:
    """JSON is YAML, once what YAML takes for a control character or a line break is escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(
        c if c.isprintable() or ord(c) > 0xFFFF else f"\\u{ord(c):04x}" for c in text
    ).encode()


def rehearse(resolver: Resolver, name: str, observer: Observer) -> Verdict:
    test, trace = resolver.resolve(Ref("test", name))
    if trace.findings or test is None:
        return Verdict(name, test and test.workflow, "broken", trace.refusal().split("\n"))
    with tempfile.TemporaryDirectory(prefix="agister-test-") as scratch:
        folder = Path(scratch).resolve()
        root = folder / "repo"
        root.mkdir()
        write_files(root, {path: text.encode() for path, text in test.files.items()})
        make_repository(root)
        write_files(root, {path: text.encode() for path, text in test.uncommitted.items()})
        launch = Launch(
            root, find_repository(root), _settings(resolver.settings, test, folder / "layer")
        )
        request = Request(
            workflow=test.workflow,
            params=test.params | test.text,
            text_params=list(test.text),
            cwd=str(root),
            agents={"*": _AGENT},
        )
        runner = Runner(
            request, folder / "home", observer, launch=launch, stand_ins=_Scripts(test, folder)
        )
        record = asyncio.run(runner.run())
        failures = list(_failures(test.expect, record, root))
    return Verdict(name, test.workflow, "failed" if failures else "passed", failures)


def _shown(value: Any) -> str:
    return shorten(as_text([value])[1:-1], 200)


def _failures(expect: Expectation, record: Record, root: Path) -> Iterator[str]:
    error = record.result.error
    if record.status != expect.status or (expect.error and expect.error != (error and error.kind)):
        wanted = expect.status + (f" ({expect.error})" if expect.error else "")
        where = f" in {error.step}" if error and error.step else ""
        yield f"expected {wanted}, but the run {record.status}" + (
            f"{where} ({error.kind}): {error.message}" if error else ""
        )
    states = {state.step: state.status for state in record.steps}
    for step, status in expect.steps.items():
        if step not in states and status != _NOT_RUN:
            yield f"step {step}: expected {status}, but it did not run; {suggest(step, states)}"
        elif states.get(step, _NOT_RUN) != status:
            yield f"step {step}: expected {status}, but it is {states[step]}"
    if expect.output is not None:
        yield from _differences(expect.output, record.result.output, "output")
    for path, text in expect.files.items():
        found = (
            (root / path).read_bytes().decode(errors="replace") if (root / path).is_file() else None
        )
        if found != (text if text is None else as_text(text)):
            yield f"file {path}: expected {_shown(text)}, but found {_shown(found)}"


def _differences(expected: Any, found: Any, path: str) -> Iterator[str]:
    """A map need only have the fields that are named. Anything else must be equal."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key, item in expected.items():
            if key in found:
                yield from _differences(item, found[key], f"{path}.{key}")
            else:
                yield f"{path}: expected a field {key}; {suggest(key, found)}"
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif expected != found or isinstance(expected, bool) != isinstance(found, bool):
        yield f"{path}: expected {_shown(expected)}, but found {_shown(found)}"
