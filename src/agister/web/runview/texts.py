"""A run's files and values, redacted and cut to what a page can hold."""

from contextlib import suppress
from typing import Any, NamedTuple

from agister.archive.manifest import definition_path
from agister.common.jsonvalues import MAX_STORED_DEPTH, as_text, parse_json
from agister.common.log_text import failure_in, plain
from agister.common.secrets.json_redactor import Scrubber
from agister.common.text import one_line
from agister.record.journal import RECORD
from agister.record.model import Artifact, Call, Definition, Input
from agister.record.run_folder import DamagedFile, RunFolder
from agister.reports.files import logs_in
from agister.web.diffs.view import MAX_PATCH, DiffView, diff_view
from agister.web.runview.logs import LogView, log_view, without_repeats

_MAX_TEXT, _MAX_VALUE = 20_000, 60_000
MARGIN = 8192  # redacted with the rest and then dropped, so that no cut halves a secret


class Excerpt(NamedTuple):
    text: str
    path: str = ""  # where all of it is
    cut: str | None = None  # the side that is missing
    problem: str | None = None


class ValueView(NamedTuple):
    """JSON that is small enough to lay out, or else its text."""

    value: Any
    text: Excerpt | None = None


class Texts:
    def __init__(self, run: RunFolder, scrubber: Scrubber) -> None:
        self._run, self._scrubber = run, scrubber

    def file(self, artifact: Artifact) -> Excerpt:
        return self._read(artifact.path, artifact.digest)

    def patch(self, file: Artifact | Input, key: str, limit: int | None = None) -> DiffView:
        """Lay out a patch, or an input that is a diff. `key` tells it from the page's others."""
        path = file.path if isinstance(file, Artifact) else file.artifact
        inline = file.value or "" if isinstance(file, Input) else ""
        if (text := self._text(path, file.digest) if path else inline) is None:
            return DiffView(problem=_damaged(path or ""))
        return diff_view(text, key, self._scrubber.text, limit=limit or MAX_PATCH)

    def logs(self, artifacts: list[Artifact], has_failed: bool) -> list[LogView]:
        """Return one program's logs. If it failed, the one that tells that best has a mark."""
        texts = [self._text(file.path, file.digest) for file in artifacts]
        plains = [plain(text or "") for text in texts]
        found = failure_in(*plains) if has_failed else None
        failure = dict([found] if found else [])
        return [
            LogView(file.path, "", problem=_damaged(file.path))
            if texts[number] is None
            else log_view(file.path, plains[number], self._scrubber.text, failure.get(number))
            for number, file in enumerate(artifacts)
        ]

    def definition(self, definition: Definition) -> Excerpt:
        return self._read(definition_path(definition.digest), definition.digest)

    def input(self, item: Input) -> Excerpt:
        if item.artifact:
            return self._read(item.artifact, item.digest)
        return self._cut(self._scrubber.value({item.name: item.value or ""}).popitem()[1], RECORD)

    def line(self, value: Any, limit: int = 200) -> str:
        return one_line(self._cut(as_text(value), RECORD, limit * 8).text, limit)

    def value(self, value: Any, path: str = RECORD) -> ValueView:
        if isinstance(value, str):
            return ValueView(None, self._cut(value, path))
        value = without_repeats(value)
        if len(text := as_text(value, indent=2)) > _MAX_VALUE:
            return ValueView(None, self._cut(text, path))
        return ValueView(self._scrubber.value(value))

    def output(self, call: Call) -> ValueView:
        output = call.result.output
        if call.kind == "command" and logs_in(call):  # those show what it printed
            return self.value(output.get("json") if isinstance(output, dict) else None)
        files = [file for name, file in call.result.artifacts.items() if name.startswith("output-")]
        if not files:
            return self.value(output)
        file = files[0]
        text = self._read(file.path, file.digest, _MAX_VALUE)
        if file.path.endswith(".json") and not (text.cut or text.problem):
            with suppress(ValueError):
                return ValueView(parse_json(text.text, MAX_STORED_DEPTH))
        return ValueView(None, text)

    def _read(self, path: str, digest: str, limit: int = _MAX_TEXT) -> Excerpt:
        if (text := self._text(path, digest)) is None:
            return Excerpt("", path, problem=_damaged(path))
        return self._cut(text, path, limit)

    def _text(self, path: str, digest: str) -> str | None:
        with suppress(DamagedFile, OSError):
            if (self._run.folder / path).is_file():  # a pipe there would never be read to its end
                return self._run.read(path, digest).decode(errors="replace")
        return None

    def _cut(self, text: str, path: str, limit: int = _MAX_TEXT) -> Excerpt:
        scrub, room = self._scrubber.text, limit + MARGIN
        if len(text) <= room:
            return Excerpt(scrub(text), path)
        return Excerpt(scrub(text[:room])[:-MARGIN], path, "end")


def _damaged(path: str) -> str:
    return f"{path} is missing, or is not as the run recorded it."
