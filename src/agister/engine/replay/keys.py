"""What must be the same for a recorded step to stand in for a new one.

A key is a digest for each part, by the words that name the part in the reason for a miss.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import msgspec

from agister.common.exact_text import exact_bytes
from agister.common.files import digest
from agister.engine.input_records import InputValue
from agister.engine.replay.key_fields import for_key
from agister.engine.workspace.excluded_files import relative
from agister.engine.workspace.workspace import Workspace
from agister.plan.model import CallStep, CommandStep
from agister.plan.sandbox.rules import Stated, combined, rules_of
from agister.record.model import Fork
from agister.settings.catalog import Document
from agister.settings.formats.process import Process

_COSMETIC = ("schema", "name", "description", "type")
_TEXTS = ("prompt", "skill")  # inputs that are settings files, and are named as such
# These reach a call only through its other parts.
_BY_EFFECT = ("service", "runtime", "brief", "guards")
_ORDER = "the order of its inputs"


def differences(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    """Name the parts in which two keys differ."""
    parts = [part for part in {**one, **other} if one.get(part) != other.get(part)]
    return [part for part in parts if part != _ORDER] or parts


def _of(value: Any) -> str:
    return digest(json.dumps(for_key(value), sort_keys=True))


def _meaning(value: Any) -> str:
    """Return what a document says, so that a comment or a description can change freely."""
    if not isinstance(value, msgspec.Struct):  # it is sent as it is, so even its order counts
        return value if isinstance(value, str) else json.dumps(value)
    fields = {k: v for k, v in for_key(value).items() if k not in _COSMETIC}
    if isinstance(value, Process):
        for param in fields["input"]["params"].values():
            del param["description"]
    return json.dumps(fields, sort_keys=True, ensure_ascii=False)


def _file_name(document: Document) -> str:
    name = PurePath(document.ref.file_name)
    return str(name.with_suffix(PurePath(document.sources[0].path).suffix))


def settings_meanings(step: CallStep) -> dict[str, str]:
    """Return the meaning of each settings file of a call. A process includes its bases."""
    work = step.work
    meanings = {
        _file_name(document): _meaning(document.value)
        for document in step.documents
        if document.ref.kind not in _BY_EFFECT
        and (document.ref.kind != "process" or document is work.document)
    }
    return meanings | {"the step's settings": _meaning(work.process)} if work.is_ask else meanings


def _label(value: InputValue, step: CallStep) -> str:
    if value.source == "instructions":
        return value.name
    return "its prompt" if step.work.is_ask and value.name == "prompt" else f"input {value.name}"


def _state(workspace: Workspace, content: str | None) -> dict[str, str]:
    return {"HEAD": workspace.head or "", "the content before it": content or ""}


def _sandbox(part: str, stated: Stated) -> dict[str, str]:
    return {part: _of(rules_of(combined(stated)))} if stated else {}


def call_key(
    step: CallStep,
    inputs: Iterable[InputValue],
    rendered: Mapping[str, Any],
    transcript: str,
    workspace: Workspace,
    content: str | None,
) -> dict[str, str]:
    settings = settings_meanings(step)
    key = {part: digest(text) for part, text in settings.items()}
    key["the agent"] = _of([(b.profile.name, b.profile.mapping.adapter) for b in step.bindings])
    key |= {f"its {field}": _of(value) for field, value in step.binding.profile.replaced.items()}
    if isinstance(schema := step.work.process.output.schema, dict):
        key["its schema"] = digest(_meaning(schema))
    key["the permission plan"] = _of([binding.permissions for binding in step.bindings])
    check = step.work.verification
    key |= _sandbox("its sandbox", step.sandbox)
    key |= _sandbox("the sandbox of its verification", check.sandbox if check else None)
    values = [value for value in inputs if value.source not in _TEXTS]
    for value in values:
        key[_label(value, step)] = digest(value.text)
    key[_ORDER] = _of([value.name for value in values])
    handed = relative((value.path for value in values if value.path), workspace.origin.root)
    params = (value.text for value in values if value.source == "param")
    written = "\n".join((*settings.values(), str(step.given), str(rendered), *params))
    named = workspace.excluded.named_in(written, [value.text for value in values])
    key |= {name: file_digest for name, file_digest in named.items() if name not in handed}
    key |= {part: _of(value) for part, value in rendered.items()}
    key["the session that it continues"] = digest(transcript)
    return key | _state(workspace, content)


def adoption_key(fork: Fork, workspace: Workspace, content: str | None) -> dict[str, str]:
    changes = _of([fork.base, fork.result, fork.files and fork.files.digest])
    return {"the changes that it adopts": changes, **_state(workspace, content)}


def command_key(
    step: CommandStep, env: Mapping[str, str], stdin: str, workspace: Workspace, content: str | None
) -> dict[str, str]:
    return {
        "the command": digest(step.run),
        "the step's settings": _of([step.access, step.timeout, step.gives_json, step.check]),
        "its env": _of(env),
        **_sandbox("its sandbox", step.sandbox),
        "its stdin": digest(exact_bytes(stdin)),
        **workspace.excluded.named_in("\n".join((step.run, stdin, *env.values()))),
        **_state(workspace, content),
    }
