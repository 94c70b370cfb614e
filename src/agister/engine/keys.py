"""What must be the same for a recorded step to stand in for a new one.

A key is a digest for each part, by the words that name the part in the reason for a miss.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from agister.common.files import digest
from agister.engine.inputs import Value
from agister.engine.workspace import Workspace
from agister.plan.model import CallStep, CommandStep
from agister.settings.documents import Header

_COSMETIC = ("schema", "name", "description", "type")
_TEXTS = ("prompt", "skill")  # inputs that are settings files, and are named as such


def _of(value: Any) -> str:
    return digest(msgspec.json.encode(value, enc_hook=str, order="sorted"))


def _resolved(value: Any) -> str:
    """What a document means, so that a comment or a description can change freely."""
    if not isinstance(value, msgspec.Struct):
        return _of(value)
    fields = msgspec.to_builtins(value)
    cosmetic = _COSMETIC if isinstance(value, Header) or "description" in fields else ()
    return _of({name: field for name, field in fields.items() if name not in cosmetic})


def _state(workspace: Workspace, content: str | None) -> dict[str, str]:
    return {"HEAD": workspace.head or "", "the content before it": content or ""}


def call_key(
    step: CallStep,
    inputs: Iterable[Value],
    rendered: Mapping[str, Any],
    transcript: str,
    workspace: Workspace,
    content: str | None,
) -> dict[str, str]:
    work = step.work
    key = {}
    for document in step.documents:
        is_base = document.ref.kind == "process" and document is not work.document
        if document.ref.kind not in ("service", "runtime", "brief") and not is_base:
            key[document.ref.file_name] = _resolved(document.value)
    if work.is_ask:
        key["the step's settings"] = _resolved(work.process)
    key["the agent"] = _of([(b.profile.name, b.profile.mapping.adapter) for b in step.bindings])
    key["the permission plan"] = _of([binding.permissions for binding in step.bindings])
    values = [value for value in inputs if value.source not in _TEXTS]
    for value in values:
        label = value.name if value.source == "instructions" else f"input {value.name}"
        key[label] = digest(value.text)
    key["the list of inputs"] = _of([value.name for value in values])
    key |= {part: _of(value) for part, value in rendered.items()}
    key["the session that it continues"] = digest(transcript)
    return key | _state(workspace, content)


def command_key(
    step: CommandStep, env: Mapping[str, str], stdin: str, workspace: Workspace, content: str | None
) -> dict[str, str]:
    return {
        "the command": digest(step.run),
        "the step's settings": _of([step.access, step.timeout, step.gives_json, step.check]),
        "its env": _of(env),
        "its stdin": digest(stdin),
        **_state(workspace, content),
    }
