"""Turn a real run into a workflow test that replays it."""

import os
import tempfile
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from agister.common.errors import AgisterError
from agister.common.files import MIB
from agister.common.jsonvalues import map_strings, parse_json
from agister.common.secrets.redactor import Redactor
from agister.engine.programs import inherited_env
from agister.engine.replay.rebuild import Trees
from agister.engine.replay.request import original_request
from agister.engine.workspace.workspace import Workspace
from agister.plan.model import JUDGE, VERIFY
from agister.record.model import (
    RUN_FORK,
    Call,
    ContentIds,
    Input,
    Record,
    Turn,
    all_inputs,
    fork_named,
)
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.workflow_tests.councils import (
    generated_settings,
    recorded_councils,
    without_deliverables,
)
from agister.workflow_tests.in_turn import in_turn
from agister.worktree.git import repository_at

Json = dict[str, Any]
_ANSWERS = {"approved": "approve", "rejected": "reject", None: "timeout"}
_FREE_TEXT = {
    frozenset(("class", "message")): "message",
    frozenset(("decision", "reason")): "reason",
}
_NOT_REPLAYED = ("guard_repair", "follow_up")
_OF_A_TRY = {"step", "number", "agents", "verdict"}


class MadeTest(NamedTuple):
    name: str
    text: str
    notes: list[str]


def _style(text: str) -> str | None:
    """Choose a YAML style. Only quotes keep every character, and keep a number a text."""
    lines = text.split("\n")
    if not all(line.isprintable() and line == line.rstrip() for line in lines):
        return '"'
    if len(lines) > 1:
        return "|" if lines[0] else '"'
    return None if text[:1].isalpha() else '"'


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", value, _style(value))


_Dumper.add_representer(str, _Dumper.text)


def test_from(store: Store, name: str) -> MadeTest:
    stored = RunFolder.find(store, name)
    record = stored.record
    if record.status not in ("completed", "failed"):
        raise AgisterError(
            f"run {record.run_id} is {record.status}", "name one that completed or failed"
        )
    with tempfile.TemporaryDirectory(prefix="agister-test-") as scratch:
        builder = _TestBuilder(stored, Path(scratch))
        test = builder.test()
    # A test is meant to be committed, and a run keeps its inputs and patches unredacted.
    test = map_strings(test, Redactor(inherited_env()).redact_all)
    text = yaml.dump(test, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
    if len(text.encode()) > MIB:
        raise AgisterError(
            "the test would be over the limit of 1 MiB for a document", "use a smaller run"
        )
    notes = list(dict.fromkeys(builder.notes))
    return MadeTest(f"{record.workflow}_{record.run_id[-6:]}", text, notes)


class _TestBuilder:
    def __init__(self, stored: RunFolder, scratch: Path) -> None:
        self.notes: list[str] = []
        self._stored = stored
        self._record = record = in_turn(stored.record, self.notes)
        self._files: dict[str, str | None] = {}  # what the changed and read files held at first
        self._trees: Trees | None = None
        place = record.in_place
        root = Path(place.path if place else record.request.cwd)
        self._workspace = Workspace(root, repository_at(root) if root.is_dir() else None)
        if self._workspace.repository:
            self._workspace.open(scratch, lambda path: False, writes=False)
            self._trees = Trees(self._workspace, [stored])

    def test(self) -> Json:
        record = self._record
        commands = {c.step: self._command(c) for c in record.calls if _is_plain_command(c)}
        script = {c.step: self._scenes(c) for c in record.calls if c.kind == "call"}
        contents = record.in_place.content if record.in_place else ContentIds()
        if fork := fork_named(record, RUN_FORK):
            contents = ContentIds(fork.base, fork.result)
        self._files |= self._versions(contents.before)
        params, text = self._params()
        test = {
            "description": f"Replays a run of {record.workflow}.",
            "workflow": record.workflow,
            "settings": generated_settings(record, original_request(self._stored)),
            "params": params,
            "text": text,
            "files": {path: held for path, held in self._files.items() if held is not None},
            "script": script,
            "commands": commands,
            "verifications": _verifications(record),
            "approvals": {each.step: _ANSWERS[each.decision] for each in record.approvals},
            "expect": _expectation(record, self._versions(contents.after)),
            "councils": dict(recorded_councils(self._stored)),
        }
        return {key: value for key, value in test.items() if value}

    def _params(self) -> tuple[Json, Json]:
        """Return the test's `params` and `text`, free of the run's outside files and commits."""
        request = original_request(self._stored)
        read = self._add_files_read(Path(request.cwd))
        params, text = {}, {}
        for name, value in request.params.items():
            if name in request.text_params:
                text[name] = value
            elif isinstance(value, str) and (item := _file_named(value, request.cwd, read)):
                text[name] = self._stored.input_text(item)
            else:
                params[name] = "HEAD" if self._is_revision(value) else value
        return params, text

    def _add_files_read(self, cwd: Path) -> dict[Path, Input]:
        """Return the input files by path, and add to the test those below the run's directory."""
        inputs = (item for item in all_inputs(self._record) if item.source == "file")
        read = {Path(os.path.normpath(item.path)): item for item in inputs if item.path}
        for path, item in read.items():
            if path.is_relative_to(cwd):
                self._files.setdefault(str(path.relative_to(cwd)), self._stored.input_text(item))
        return read

    def _is_revision(self, value: Any) -> bool:
        repository = self._workspace.repository
        uses_git = any(item.source.startswith("git.") for item in all_inputs(self._record))
        return bool(uses_git and isinstance(value, str) and repository and repository.commit(value))

    def _blob(self, content: str, path: str) -> str | None:
        try:
            data = self._workspace.objects.read(content, path)
            return None if data is None else data.decode()
        except UnicodeDecodeError:
            self.notes.append(f"{path} is not text, so the test leaves its content out")
            return ""

    def _edits(self, call: Call) -> Json:
        after = call.content.after
        if not call.result.files_changed or not call.writes:
            return {}
        if after is None or self._trees is None or not self._trees.rebuild(after):
            self.notes.append(
                f"the edits of {call.step} are left out, since they need the run's repository"
            )
            return {}
        files = {path: self._blob(after, path) for path in call.result.files_changed}
        edits = {
            "write": {path: text for path, text in files.items() if text is not None},
            "delete": [path for path, text in files.items() if text is None],
        }
        return {key: value for key, value in edits.items() if value}

    def _versions(self, content: str | None) -> dict[str, str | None]:
        """Return the text, at that content id, of each file that a writing step changed."""
        if not (content and self._trees and self._trees.rebuild(content)):
            return {}
        changed = (path for c in self._record.calls if c.writes for path in c.result.files_changed)
        return {path: self._blob(content, path) for path in dict.fromkeys(changed)}

    def _command(self, call: Call) -> Json:
        output = self._stored.output(call) or {"exit_code": 1}
        code = output.get("exit_code")
        scene = {
            "exit_code": code if code is not None and code >= 0 else 1,
            "stdout": output.get("stdout"),
            "stderr": output.get("stderr"),
            "error": "timeout" if call.status == "interrupted" else None,
        }
        return {key: value for key, value in scene.items() if value} | self._edits(call)

    def _scenes(self, call: Call) -> list[Json]:
        """Script a call's answers, and the failure that ended it, but not its waits and retries."""
        turns = [t for t in call.turns if t.status == "completed" or t is call.turns[-1]]
        # A test has neither kind of turn, so the answer before one would be the last one there.
        sent_back = {turn.number for turn, then in pairwise(turns) if then.kind in _NOT_REPLAYED}
        turns = [turn for turn in turns if turn.number not in sent_back]
        if call.result.error and call.result.error.kind == "guard":
            self.notes.append(f"{call.step} failed its guards, and a test does not run those")
        scenes = [self._scene(turn, call) for turn in turns] or [{}]
        if call.status == "interrupted":  # perhaps in its verification, after a whole turn
            scenes = [{"error": "timeout"}]
        return [scenes[0] | self._edits(call), *scenes[1:]]

    def _scene(self, turn: Turn, call: Call) -> Json:
        if error := turn.error:
            return {"error": error.kind if error.kind in ("auth", "capacity") else "provider"}
        answer = self._stored.text(turn.answer)
        output = self._stored.output(call)
        with suppress(ValueError):  # JSON reads better as YAML than as one long string
            if isinstance(output, dict | list) and parse_json(answer) == output:
                return {"answer": self._naming_the_try(output, call)}
        return {"answer": answer}

    def _naming_the_try(self, output: Any, call: Call) -> Any:
        """Put the winner's name in a judge's answer, since that is its label in a test."""
        selections = (s for s in self._record.selections if call.step == f"{s.step}/{JUDGE}")
        winner = next((selection.winner for selection in selections), None)
        return output | {"winner": winner} if winner else output


def _is_plain_command(call: Call) -> bool:
    """Tell a command from a check that runs as a step, which `verifications` scripts."""
    return call.kind == "command" and not call.attempts and not call.step.endswith(f"/{VERIFY}")


def _file_named(param: str, cwd: str, read: dict[Path, Input]) -> Input | None:
    """Find the file that a param names by a path that the scratch repository cannot have."""
    if not (param.startswith(("/", "~/")) or ".." in Path(param).parts):
        return None
    path = Path(param).expanduser() if param.startswith("~/") else Path(cwd, param)
    return read.get(Path(os.path.normpath(path)))


def _verifications(record: Record) -> Json:
    failing = (call for call in record.calls if any(each.failure for each in call.attempts))
    return {c.step: ["fail" if each.failure else "pass" for each in c.attempts] for c in failing}


def _expectation(record: Record, files: dict[str, str | None]) -> Json:
    error = record.result.error
    if error and error.kind == "rejected" and error.step is None:  # by --fail-if
        error = None
    expect = {
        "status": record.status if error else "completed",
        "error": error and error.kind,
        "steps": {state.step: state.status for state in record.steps if state.kind != "item"},
        "tries": {t.step: t.verdict for made in record.selections for t in made.tries} or None,
        "output": _without_free_text(without_deliverables(record.result.output, record)),
        "files": files or None,
    }
    return {key: value for key, value in expect.items() if value is not None}


def _without_free_text(value: Any) -> Any:
    """Drop errors' messages, approvals' reasons and tries' agents, which a test does not replay."""
    if isinstance(value, dict):
        skip = "agents" if value.keys() >= _OF_A_TRY else _FREE_TEXT.get(frozenset(value))
        return {key: _without_free_text(item) for key, item in value.items() if key != skip}
    return [_without_free_text(item) for item in value] if isinstance(value, list) else value
