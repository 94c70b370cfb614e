"""Add tasks to a repository's experiment file, and leave every byte that it has as it is."""

import shutil
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml

from agister.common.durations import show_duration
from agister.common.errors import AgisterError
from agister.common.files import write_atomically
from agister.common.size_limits import MAX_DOCUMENT
from agister.experiments.mining.model import Unfit
from agister.settings.files import DOCUMENT_SUFFIXES, parse, read_source
from agister.settings.formats.experiment import Experiment, ExperimentTask, Grader
from agister.settings.layers import FOLDER
from agister.settings.parse.convert import Converter
from agister.settings.parse.nodes import SettingsFile
from agister.settings.problems import Problem, UnreadableSettings

_SUFFIX = ".grader"  # or the repository's own test runners and linters would find these copies
_START = """\
# Tasks from this repository's commits. Read each brief: one that does not say what its tests
# expect makes an unfair task. Mining again adds tasks, and keeps your edits.
variants:
  plain: {workflow: implement_default}
  reviewed: {workflow: implement_reviewed}
  # codex: {workflow: implement_codex}
  # new-prompts: {workflow: implement_default, settings: try/new-prompts}
repeats: 1
# max_cost_usd: 5  # for each attempt
"""
_PROBE = ExperimentTask(name="probe", base="HEAD", grader=Grader(command="true"))


class GraderFile(NamedTuple):
    data: bytes
    is_executable: bool


def write_graders(layer: Path, task: ExperimentTask, files: Mapping[str, GraderFile]) -> None:
    for path, file in files.items():
        source = layer / task.grader.files[path]
        source.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(source, file.data, mode=0o777 if file.is_executable else 0o666)


class ExperimentFile:
    """It is read anew each time, as the user may edit it while mining goes on."""

    def __init__(self, root: Path, name: str, setup: str | None) -> None:
        """`setup` is written to a new file."""
        self.name = name
        self.layer = root / FOLDER
        paths = [self.layer / "experiments" / f"{name}{suffix}" for suffix in DOCUMENT_SUFFIXES]
        self.path = next((path for path in paths if path.exists()), paths[0])
        self.existed = self.path.exists()
        self._start = _START + ("" if setup is None else _dump({"setup": setup})) + "tasks: []\n"

    def read(self) -> Experiment:
        return self._parsed(self._bytes())

    def require_room(self) -> None:
        """Refuse a file to which no task could be added."""
        try:
            self._with(_PROBE)
        except Unfit as error:
            raise self.refusal(error.reason) from None

    def graders_of(self, commit: str) -> str:
        """Return the folder, from the layer's, for a commit's tests. No agent sees its name."""
        return f"graders/{self.name}/{commit[:12]}"

    def grader_source(self, commit: str, path: str) -> str:
        return f"{self.graders_of(commit)}/{path}{_SUFFIX}"

    def add(self, task: ExperimentTask, files: Mapping[str, GraderFile]) -> None:
        """Write a task and its grader's files, by their paths in the task. Raises Unfit."""
        data, folder = self._with(task), self.layer / self.graders_of(task.solution or "")
        is_new = not folder.exists()
        for path, file in files.items():
            source = self.layer / task.grader.files[path]
            if source.exists() and source.read_bytes() != file.data:
                raise Unfit("already_mined", f"{source} is left from before, and was edited")
        try:
            write_graders(self.layer, task, files)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            mode = self.path.stat().st_mode & 0o777 if self.path.exists() else 0o666
            write_atomically(self.path.resolve(), data, mode=mode, sync=True)
        except OSError:
            if is_new:  # or the task would pass for one that the user took out
                shutil.rmtree(folder, ignore_errors=True)
            raise

    def _bytes(self) -> bytes:
        if not self.path.exists():
            return self._start.encode()
        try:
            return read_source(self.path, "repository").data
        except UnreadableSettings as error:
            raise self.refusal(str(error.problem)) from None

    def _parsed(self, data: bytes) -> Experiment:
        converter, problems = Converter(), list[Problem]()
        try:
            node = parse(SettingsFile("repository", str(self.path), data), problems)
        except UnreadableSettings as error:
            raise self.refusal(str(error.problem)) from None
        experiment: Experiment = converter.convert(node, Experiment)
        if problems := problems + converter.problems:
            raise self.refusal(str(problems[0]))
        return experiment

    def _with(self, task: ExperimentTask) -> bytes:
        old = self._bytes()
        wanted = [*self._parsed(old).tasks, task]
        new = _inserted(old, _dump([_fields(task)])) if self.path.suffix != ".toml" else None
        if new and len(new) > MAX_DOCUMENT:
            raise Unfit("too_large", "with it, the experiment's file would be over 1 MiB")
        if new is None or self._parsed(new).tasks != wanted:
            raise self.refusal("it is not UTF-8 YAML with a `- ` before each task")
        return new

    def refusal(self, why: str) -> AgisterError:
        return AgisterError(f"cannot add tasks to {self.path} ({why})", "mine under another name")


def _inserted(data: bytes, item: str) -> bytes | None:
    """Put a list's item after the last of `tasks`, with the file's indentation and line ends."""
    try:
        text = data.decode()
        top = yaml.compose(text, yaml.SafeLoader)
    except (ValueError, yaml.YAMLError):
        return None
    for key, tasks in top.value if top else ():
        if key.value != "tasks":
            continue
        ending = "\r\n" if "\r\n" in text else "\n"
        if not tasks.flow_style:
            indent = tasks.value[0].start_mark.column - len("- ")
            head, tail = text[: tasks.end_mark.index], text[tasks.end_mark.index :]
        elif not tasks.value:
            rest, _, tail = text[tasks.end_mark.index :].partition(ending)
            indent, head = 2, text[: tasks.start_mark.index].rstrip(" ") + rest
        else:
            return None
        item = textwrap.indent(item, " " * indent).replace("\n", ending)
        return f"{head}{'' if head.endswith(ending) else ending}{item}{tail}".encode()
    return None


def _fields(task: ExperimentTask) -> dict[str, Any]:
    grader = msgspec.structs.asdict(task.grader)
    grader["timeout"] = task.grader.timeout and show_duration(task.grader.timeout)
    fields = {name: getattr(task, name) for name in ("name", "text", "base", "solution", "setup")}
    fields["grader"] = {name: value for name, value in grader.items() if value}
    return {name: value for name, value in fields.items() if value not in (None, {})}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    is_plain = text.replace("\n", "").isprintable()
    style = '"' if not is_plain else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def _dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
