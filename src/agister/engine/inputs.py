"""Make values from params, files and git."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import structs

from agister.common.advice import agister_command_here
from agister.common.errors import Fix, RunError
from agister.common.files import decode_text, plain_text
from agister.common.jsonvalues import as_text
from agister.common.size_limits import MAX_INPUT, TooLarge, is_within, read_limited
from agister.common.text import count, is_blank, listing
from agister.engine.errors import restated
from agister.engine.history import History
from agister.engine.input_records import InputValue
from agister.engine.recorder import Recorder
from agister.engine.workspace.diffs import diff_omitting_generated, diff_text, noting_left_out
from agister.engine.workspace.workspace import Workspace
from agister.plan.expressions.evaluate import Text, as_param, render, render_text
from agister.plan.expressions.references import Names
from agister.plan.model import Plan
from agister.plan.resolved import ResolvedProcess
from agister.record.request import Request
from agister.settings import briefs
from agister.settings.formats.inputs import (
    FromChanges,
    FromCollection,
    FromContext,
    FromDiff,
    FromFile,
    FromParam,
    FromRevision,
    Param,
    Value,
)
from agister.worktree.commit_files import CommitPath

if TYPE_CHECKING:
    from agister.guards.route.model import Task

_PARAM = re.compile(r"""\bparam(?:\.|\[["'])([\w-]+)""")  # as a template reads one
_AS_TEXT = Fix("the text itself with {option}", "text")


class EmptyText(RunError):
    """A text that was passed directly is empty. Unlike a file, no earlier step can fill it."""

    def __init__(self, name: str) -> None:
        super().__init__("input", f"input {name}: the text is empty", "write what is to be done")


class InputSources(NamedTuple):
    """Where the values of one run come from."""

    request: Request
    workspace: Workspace
    recorder: Recorder
    history: History
    read_once: dict[Path, bytes]  # what was read from pipes, or taken from an earlier run


def with_defaults(declared: Mapping[str, Param], passed: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {name: p.default for name, p in declared.items() if p.default is not None}
    return {name: as_param(value) for name, value in {**defaults, **passed}.items()}


class Values:
    """The values of one workflow or call, resolved in the order declared."""

    def __init__(
        self,
        sources: InputSources,
        params: dict[str, Any],
        owner: Plan | ResolvedProcess,
        resumed: Mapping[str, InputValue] | None = None,
    ) -> None:
        """`resumed` are the values that the run being resumed had resolved."""
        self._resumed = resumed or {}
        self._request, self._workspace, self._recorder, self._history, self._read_once = sources
        self._forms, self._routing = owner.forms, owner.routing
        self.resolved: list[InputValue] = []
        self.files: list[Path] = []  # those read, and those that a brief refers to
        self.names: dict[str, Any] = {"param": params, "value": {}}

    def add(
        self, name: str, source: Value, collection: Any = None, known: Collection[str] = ()
    ) -> None:
        """`known` are the instruction files that a context pack need not repeat."""
        try:
            value = self._resolve(name, source, collection, known)
            if not is_within(value.text, MAX_INPUT):
                raise _too_long()
        except RunError as error:
            if error.kind != "input":
                raise
            error.field = self._field_of(name, source)
            if isinstance(error, EmptyText):
                raise
            raise restated(error, prefix=f"input {name}: ") from None
        self.resolved.append(value)
        self.names["value"][name] = value.value

    def _field_of(self, name: str, source: Value) -> str:
        """Name the param of the request that a value is made from."""
        templates = " ".join(map(str, structs.astuple(source)))
        read = [source.name] if isinstance(source, FromParam) else _PARAM.findall(templates)
        params = [param for param in (*read, name) if param in self._request.params]
        return f"params.{params[0]}" if params else "params"

    def _resolve(
        self, name: str, source: Value, collection: Any, known: Collection[str]
    ) -> InputValue:
        tag = str(source.__struct_config__.tag)
        if (earlier := self._resumed.get(name)) and earlier.source.replace("text", "file") == tag:
            return earlier
        match source:
            case FromParam():
                param = render(f"${{param[{source.name or name!r}]}}", self.names)
                if not source.allow_empty and (param is None or is_blank(as_text(param))):
                    raise EmptyText(name)
                return InputValue(name, tag, param)
            case FromFile():
                return self._file(name, source)
            case FromRevision():
                repository = self._workspace.need_git(f"input {name} is a git revision")
                commit = repository.require_commit(render_text(source.rev, self.names))
                return InputValue(name, tag, commit, commit)
            case FromCollection():
                return InputValue(name, tag, collection)
            case FromContext():
                return InputValue(name, tag, Text(self._context(name, source, known)))
        return InputValue(name, tag, self._changes(name, source))

    def task(self, name: str, source: FromContext) -> "Task":
        """Return what a context pack is to be picked for."""
        from agister.engine.guarding.context_pack import task_of

        assert self._routing
        self._workspace.need_git(f"input {name} is a context pack")
        return task_of(source, self.names, self._routing, self._workspace.origin.root)

    def _context(self, name: str, source: FromContext, known: Collection[str]) -> str:
        from agister.engine.guarding.context_pack import context_pack

        assert self._routing
        run = self._request, self._workspace, self._recorder
        return context_pack(name, self.task(name, source), self._routing, known, *run)

    def _file(self, name: str, source: FromFile) -> InputValue:
        path_or_text, cwd = render(source.path, self.names), Path(self._request.cwd)
        if isinstance(path_or_text, Text):
            value = InputValue(name, "text", Text(plain_text(path_or_text)))
        else:
            path = cwd / expand_home(as_text(path_or_text))
            if self._request.confined and "${" in source.path:
                root, named = self._workspace.origin.root, self._request.named_files
                _check_inside(path, root, as_text(path_or_text), is_named=str(path) in named)
            self.files.append(path)
            if self._request.pull_request and "${" not in source.path:
                self._take_from_base(path)
            data = self._read(path, as_text(path_or_text))
            try:
                value = InputValue(name, "file", Text(decode_text(data)), path=path)
            except ValueError as error:
                raise RunError("input", f"{path} {error}") from None
        if not source.allow_empty and is_blank(value.text):
            if value.path is None:
                raise EmptyText(name)
            raise RunError("input", f"{value.path} is empty", "write what is to be done")
        if source.form:
            self._check_form(value, source.form, cwd)
        return value

    def _take_from_base(self, path: Path) -> None:
        """Read a file that the settings name from their commit, as it is one of them."""
        root, revision = self._workspace.origin.root, self._request.settings_from
        if revision and path not in self._read_once:
            repository = self._workspace.origin.need_git("settings are read from a commit")
            file = CommitPath(root, repository.require_commit(revision))
            if (file := file / os.path.relpath(path, root)).is_file():
                self._read_once[path] = file.read_bytes()

    def _read(self, path: Path, typed: str) -> bytes:
        if path in self._read_once:
            return self._read_once[path]
        try:
            place = self._workspace.locate(path)
            if place is None:
                raise FileNotFoundError
            if isinstance(place, bytes):
                return place
            if self._request.apart and path.is_relative_to(self._workspace.origin.root):
                self._require_own_file(place, typed)
            data = read_limited(place, MAX_INPUT, self._request.timeout)
        except TooLarge:
            raise _too_long() from None
        except (FileNotFoundError, ValueError):
            if (kept := self._history.untracked_input(path)) is not None:
                self._read_once[path] = kept
                self._recorder.warn(f"{typed} is not here, so the earlier run's copy of it is used")
                return kept
            cause = f"there is no file {typed[:200]!r} in {self._request.cwd}"
            cause = f"there is no file {typed[:200]!r}" if typed.startswith("/") else cause
            raise RunError("input", cause, "give a path that exists", _AS_TEXT) from None
        except OSError as error:
            cause = f"cannot read the file {typed[:100]!r} ({(error.strerror or '').lower()})"
            raise RunError("input", cause, "give a readable file", _AS_TEXT) from None
        # What the user names is their own file, and never the one that a pull request has there.
        if not place.is_file() or (self._request.pull_request and self._workspace.name is None):
            self._read_once[path] = data
        return data

    def _require_own_file(self, place: Path, typed: str) -> None:
        """Refuse a link that leads out. An agent may have made it, to be handed what is hidden."""
        workspace = self._workspace
        while workspace.parent and not place.is_relative_to(workspace.root):
            workspace = workspace.parent
        _check_inside(place, workspace.root, typed, is_named=False)

    def _check_form(self, value: InputValue, names: list[str], cwd: Path) -> None:
        wrong = []
        for name in names:
            if not (faults := briefs.faults(value.text, self._forms[name], cwd)):
                referred = briefs.referenced_files(value.text, self._forms[name])
                paths = [cwd / path for path in referred]
                if self._request.apart:  # a sandbox shows these, and an agent may have named them
                    paths = [path for path in paths if path.is_relative_to(cwd)]
                self.files += paths
                return
            wrong.append(f"as form {name}, {', and '.join(faults)}")
        cause = f"{value.path or 'the text'} does not have its form: {'; '.join(wrong)}"
        template = agister_command_here("brief", names[0])
        raise RunError("input", cause, f"fix the text (`{template}` prints the template)")

    def span(self, name: str, source: FromChanges) -> tuple[str, str | None]:
        """Return the commits that a diff runs between. None as the second means the content now."""
        repository = self._workspace.need_git(f"input {name} is a git diff")
        base = repository.require_commit(render_text(source.base, self.names))
        named = render_text(source.head or "", self.names)
        if self._request.pull_request and named in ("", "HEAD"):
            named = self._request.pull_request.head
        head = repository.require_commit(named or "HEAD")
        if source.merge_base and base != head:
            base = repository.merge_base(base, head)
        return base, head if named else None

    def _changes(self, name: str, source: FromChanges) -> Any:
        base, head = self.span(name, source)
        workspace, pull = self._workspace, self._request.pull_request
        tree_of = workspace.objects.tree_of if pull else workspace.content.of_commit
        before = tree_of(base)
        now = workspace.content.with_held_edits(workspace.logical or before)
        after = tree_of(head) if head else now
        exclude = _patterns(source.exclude, self.names)
        if not isinstance(source, FromDiff):
            changes = workspace.objects.changes(before, after, exclude=exclude)
            return [change.path for change in changes]
        try:
            if self._request.full_review or not source.omit_generated:
                text, omitted = diff_text(workspace.objects, before, after, exclude), list[str]()
            else:
                text, omitted = diff_omitting_generated(workspace.objects, before, after, exclude)
        except TooLarge:
            smaller = "have the pull request split" if pull else "choose a nearer base"
            raise _too_long(f"{smaller}, or exclude generated files") from None
        if omitted:
            files = count(len(omitted), "lock or generated file")
            self._recorder.warn_once(f"{name} leaves out {files}: {listing(omitted)}")
        return Text(noting_left_out(text, pull.left_out) if pull else text)


def _check_inside(path: Path, root: Path, typed: str, *, is_named: bool) -> None:
    """Refuse a path outside the worktree, or in `.git`, whose config may hold a password."""
    real = Path(os.path.realpath(str(path).replace("\0", "")))
    is_inside = real.is_relative_to(root)
    is_allowed = is_inside and ".git" not in map(str.lower, real.relative_to(root).parts)
    if not (is_allowed or (is_named and not Path(os.path.normpath(path)).is_relative_to(root))):
        cause = f"{typed[:200]!r} leads outside the worktree {root}"
        raise RunError("input", cause, "name a file in it, or give the text itself")
    with suppress(OSError):  # reading will say what is wrong
        if real.is_fifo():  # it would keep the caller waiting for ever
            raise RunError("input", f"{typed[:200]!r} is a pipe", "name a file, or give its text")


def _patterns(templates: list[str], names: Names) -> list[str]:
    rendered = render(templates, names)
    flat = (item for each in rendered for item in (each if isinstance(each, list) else [each]))
    return [pattern for pattern in map(as_text, flat) if pattern.strip("/")]


def expand_home(path: str) -> Path:
    """Expand a leading `~/`, which a shell leaves alone after `brief=`."""
    return Path(path).expanduser() if path.startswith("~/") else Path(path)


def _too_long(fix: str = "give less") -> RunError:
    return RunError("input", "it is over the limit of 16 MiB for an input", fix)
