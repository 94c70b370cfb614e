"""Turn a real run into a workflow test that replays it."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from agister.common.errors import AgisterError
from agister.common.files import MIB
from agister.common.jsonvalues import map_strings, parse_json
from agister.common.redaction import Redactor
from agister.engine.context import inherited_env
from agister.engine.earlier import Stored, Trees
from agister.engine.repeating import as_asked
from agister.engine.workspace import Workspace
from agister.record.store import Store
from agister.record.types import Call, Turn, all_inputs
from agister.worktree.git import repository_at

Json = dict[str, Any]


class MadeTest(NamedTuple):
    name: str
    text: str
    notes: list[str]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: str) -> yaml.ScalarNode:
        # Plain only where no reader could take it for a number; a block loses spaces at line ends.
        block = "\n" in value and not any(line != line.rstrip() for line in value.split("\n"))
        style = "|" if block else None if value[:1].isalpha() and "\n" not in value else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", value, style)


_Dumper.add_representer(str, _Dumper.text)


def test_from(store: Store, name: str) -> MadeTest:
    stored = Stored.find(store, name)
    record = stored.record
    if record.status not in ("completed", "failed"):
        raise AgisterError(
            f"run {record.run_id} is {record.status}; name one that completed or failed"
        )
    with tempfile.TemporaryDirectory(prefix="agister-test-") as scratch:
        recorder = _Recorder(stored, Path(scratch))
        test = recorder.test()
    # A test is meant to be committed, and a run keeps its inputs and patches unredacted.
    test = map_strings(test, Redactor(inherited_env()).everything)
    text = yaml.dump(test, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
    if len(text.encode()) > MIB:
        raise AgisterError(
            "the test would be over the limit of 1 MiB for a document; use a smaller run"
        )
    return MadeTest(f"{record.workflow}_{record.run_id[-6:]}", text, recorder.notes)


class _Recorder:
    def __init__(self, stored: Stored, scratch: Path) -> None:
        self.notes: list[str] = []
        self._stored = stored
        self._record = record = stored.record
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
        commands = {
            call.step: self._command(call) for call in record.calls if call.kind == "command"
        }
        script = {call.step: self._scenes(call) for call in record.calls if call.kind == "call"}
        self._keep_first_versions()
        results = {
            c.step: ["fail" if a.failure else "pass" for a in c.attempts] for c in record.calls
        }
        params, text = self._params()
        error = record.result.error
        rejected_by_flag = error is not None and error.kind == "rejected" and error.step is None
        expect = {
            "status": "completed" if rejected_by_flag else record.status,
            "error": error.kind if error and not rejected_by_flag else None,
            "steps": {state.step: state.status for state in record.steps if state.kind != "item"},
            "output": _without_messages(record.result.output),
        }
        test = {
            "description": f"Replays a run of {record.workflow}.",
            "workflow": record.workflow,
            "params": params,
            "text": text,
            "files": {
                path: content for path, content in self._files.items() if content is not None
            },
            "script": script,
            "commands": commands,
            "verifications": {step: each for step, each in results.items() if "fail" in each},
            "approvals": {
                a.step: "approve" if a.decision == "approved" else "reject"
                for a in record.approvals
                if a.decision
            },
            "expect": {key: value for key, value in expect.items() if value is not None},
        }
        return {key: value for key, value in test.items() if value}

    def _params(self) -> tuple[Json, Json]:
        """The scratch repository has none of the run's files or commits."""
        request, repository = as_asked(self._stored), self._workspace.repository
        read = {item.path: item for item in all_inputs(self._record) if item.source == "file"}
        uses_git = any(item.source.startswith("git.") for item in all_inputs(self._record))
        params, text = {}, {}
        for name, value in request.params.items():
            if name in request.text_params:
                text[name] = value
            elif isinstance(value, str) and (item := read.pop(str(Path(request.cwd, value)), None)):
                text[name] = self._stored.input_text(item)
            else:
                is_revision = (
                    uses_git and isinstance(value, str) and repository and repository.commit(value)
                )
                params[name] = "HEAD" if is_revision else value
        for path, item in read.items():
            if Path(path or "").is_relative_to(request.cwd):
                self._files.setdefault(
                    str(Path(path or "").relative_to(request.cwd)), self._stored.input_text(item)
                )
        return params, text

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

    def _keep_first_versions(self) -> None:
        first = self._record.in_place and self._record.in_place.content.before
        if first and self._trees and self._trees.rebuild(first):
            changed = (path for call in self._record.calls for path in call.result.files_changed)
            self._files |= {path: self._blob(first, path) for path in changed}

    def _command(self, call: Call) -> Json:
        output = self._stored.output(call) or {"exit_code": 1}
        code = output.get("exit_code")
        scene = {
            "exit_code": code if code is not None and code >= 0 else 1,
            "stdout": output.get("stdout"),
            "stderr": output.get("stderr"),
        }
        return {key: value for key, value in scene.items() if value} | self._edits(call)

    def _scenes(self, call: Call) -> list[Json]:
        """Waits and retries are not replayed: only answers, and the failure that ended the call."""
        turns = [t for t in call.turns if t.status == "completed" or t is call.turns[-1]]
        scenes = [self._scene(turn, call) for turn in turns] or [{}]
        return [scenes[0] | self._edits(call), *scenes[1:]]

    def _scene(self, turn: Turn, call: Call) -> Json:
        if turn.error:
            return {
                "error": turn.error.kind if turn.error.kind in ("auth", "capacity") else "provider"
            }
        answer = self._stored.text(turn.answer)
        try:
            return {
                "answer": answer
                if isinstance(self._stored.output(call), str)
                else parse_json(answer)
            }
        except ValueError:
            return {"answer": answer}


def _without_messages(value: Any) -> Any:
    """An error's message names files of the run that it happened in."""
    if isinstance(value, dict):
        skip = "message" if value.keys() == {"class", "message"} else None
        return {key: _without_messages(item) for key, item in value.items() if key != skip}
    return [_without_messages(item) for item in value] if isinstance(value, list) else value
