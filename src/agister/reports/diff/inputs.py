"""The differences between the inputs and settings of two runs, or of two calls."""

from collections.abc import Container, Iterator
from itertools import zip_longest
from typing import Any

import msgspec
from msgspec import Struct

from agister.record.model import Call, Definition, Input, Record
from agister.record.run_folder import RunFolder
from agister.reports.diff.text import Differ, Difference

_OF_A_CALL = ("process", "command", "agent", "runtime", "runtime_version", "model", "effort")
# Parts of a call's key, and the start of the name of the difference that says the same better.
_LISTED_AS = {
    "the agent": "agent",
    "the permission plan": "plan",
    "HEAD": "HEAD",
    "the content before it": "content before",
    "the command": "command",
    "its env": "env ",
    "its stdin": "input stdin",
    "its prompt": "input prompt",
    "the order of its inputs": "",
}


class DefinitionDiff(Struct, frozen=True):
    """A settings file. `a` and `b` are its digests, and null for a run that did not use it."""

    ref: str
    path: str
    a: str | None
    b: str | None
    diff: str | None
    note: str | None


class Causes:
    def __init__(self, a: RunFolder, b: RunFolder, differ: Differ) -> None:
        self._a, self._b, self._differ = a, b, differ
        self.definitions: dict[tuple[str, str | None, str | None], DefinitionDiff] = {}

    def of_runs(self) -> Iterator[Difference]:
        a, b = self._a.record, self._b.record
        if a.definitions and b.definitions:  # a run may be refused before it has read any
            self._changed(a.definitions, b.definitions)
        yield from self._differ.fields(_of_run(a), _of_run(b))
        if a.in_place and b.in_place:
            yield from self._differ.values("HEAD", a.in_place.head, b.in_place.head)
            contents = a.in_place.content.before, b.in_place.content.before
            yield from self._differ.values("content before", *contents)
        yield from self.inputs(a.inputs, b.inputs)

    def of_calls(self, a: Call, b: Call, *, outcomes_differ: bool) -> list[Difference]:
        """List why two calls differ, leaving out settings edits that changed nothing for them."""
        from agister.engine.workspace.command_inputs import PARTS  # it loads most of the engine

        files = self._changed(a.definitions, b.definitions)
        edited = {(file.a, file.b) for file in files}
        differences = [
            *self._differ.fields(_of_call(self._a.record, a), _of_call(self._b.record, b)),
            *self.inputs(a.inputs, b.inputs, besides=edited),
        ]
        parts = [p for p in {**a.key, **b.key} if a.key and b.key and a.key.get(p) != b.key.get(p)]
        # What a command may have read is a cause only if it then ended otherwise.
        may_count = outcomes_differ and all(part in c.key for c in (a, b) for part in PARTS)
        parts = [part for part in parts if may_count or part not in PARTS]
        if not (differences or parts or outcomes_differ):
            return []
        same = [part for part in a.key if a.key[part] == b.key.get(part)]
        named = [
            Difference(f"definition {file.ref}", file.a, file.b)
            for file in files
            if not any(file.path.endswith(f"/{part}") for part in same)
        ]
        return [*named, *differences, *self._of_key(a, b, parts, [*named, *differences])]

    def inputs(
        self, a: list[Input], b: list[Input], besides: Container[Any] = ()
    ) -> Iterator[Difference]:
        one, two = ({item.name: item for item in items} for items in (a, b))
        for name in {**one, **two}:
            digests = tuple(side[name].digest if name in side else None for side in (one, two))
            if digests[0] != digests[1] and digests not in besides:
                yield self._input(name, one.get(name), two.get(name))

    def _input(self, name: str, a: Input | None, b: Input | None) -> Difference:
        if not (a and a.artifact) and not (b and b.artifact):
            short = self._differ.values(f"input {name}", a and a.value, b and b.value)
            if difference := next(short, None):
                return difference
        return self._differ.texts(
            f"input {name}",
            a.digest if a else None,
            b.digest if b else None,
            lambda: self._a.input_text(a) if a else "",
            lambda: self._b.input_text(b) if b else "",
        )

    def _of_key(
        self, a: Call, b: Call, parts: list[str], listed: list[Difference]
    ) -> Iterator[Difference]:
        """Yield the differing parts of the reuse key that no listed difference explains."""
        paths = [definition.path for definition in (*a.definitions, *b.definitions)]
        for part in parts:
            is_file = any(path.endswith(f"/{part}") for path in paths)
            starts = "definition " if is_file else (_LISTED_AS.get(part, part), f"input {part}")
            if any(difference.what.startswith(starts) for difference in listed):
                continue
            digests = a.key.get(part), b.key.get(part)
            if part == "its instruction" and a.turns and b.turns:
                yield self._differ.texts(
                    part,
                    *digests,
                    lambda: self._a.text(a.turns[0].message),
                    lambda: self._b.text(b.turns[0].message),
                )
            else:
                yield Difference(part, *digests)

    def _changed(self, a: list[Definition], b: list[Definition]) -> list[DefinitionDiff]:
        one, two = _not_in(a, b), _not_in(b, a)
        return [
            self._definition(*pair)
            for ref in dict.fromkeys(file.ref for file in (*one, *two))
            for pair in zip_longest(*([f for f in side if f.ref == ref] for side in (one, two)))
        ]

    def _definition(self, a: Definition | None, b: Definition | None) -> DefinitionDiff:
        file = b or a
        assert file
        key = (file.ref, a.digest if a else None, b.digest if b else None)
        if key not in self.definitions:
            texts = self._differ.texts(
                *key, lambda: self._a.definition_text(a), lambda: self._b.definition_text(b)
            )
            self.definitions[key] = DefinitionDiff(
                file.ref, file.path, texts.a, texts.b, texts.diff, texts.note
            )
        return self.definitions[key]


def _not_in(files: list[Definition], others: list[Definition]) -> list[Definition]:
    shared = {(file.ref, file.digest) for file in others}
    return [file for file in files if (file.ref, file.digest) not in shared]


def _prefixed(prefix: str, fields: dict[str, Any] | None) -> dict[str, Any]:
    return {f"{prefix} {name}": value for name, value in (fields or {}).items()}


def _of_run(record: Record) -> dict[str, Any]:
    request = msgspec.to_builtins(record.request)
    del request["inherited_params"]  # `reuse` and the params say it all
    nested = _prefixed("param", request.pop("params")) | _prefixed("exec", request.pop("exec"))
    return _prefixed("request", request) | nested | {"Agister's version": record.agister_version}


def _of_call(record: Record, call: Call) -> dict[str, Any]:
    sent = [message.text for n, message in enumerate(record.messages, 1) if n in call.messages]
    return {
        **{name: getattr(call, name) for name in _OF_A_CALL},
        **_prefixed("plan", msgspec.to_builtins(call.plan)),
        **_prefixed("env", call.environment),
        "messages": "\n".join(sent) or None,
        "HEAD": call.head,
        "content before": call.content.before,
    }
