"""Which fields of the settings enter a reuse key, so that a new field voids no stored call."""

from typing import Any

import msgspec

from agister.record.model import Permissions
from agister.settings.formats.agent import Agent, Prices, Scene
from agister.settings.formats.inputs import (
    FromChangedFiles,
    FromCollection,
    FromDiff,
    FromFile,
    FromParam,
    FromRevision,
    Inputs,
    Param,
)
from agister.settings.formats.process import (
    Isolation,
    Output,
    Process,
    Recover,
    Retry,
    Stale,
    Tools,
    Verification,
    Verify,
    Workspace,
)

# The first release digested these even at their defaults. Never add to them or remove from them.
_ALWAYS: dict[type, str] = {
    Agent: (
        "schema name description runtime model model_family effort command skills fallback "
        "capacity_waits env prices script"
    ),
    Prices: "input cached output",
    Scene: "when answer write delete delay error cost_usd",
    Process: (
        "schema name description type extends session prompt guidance skills input workspace "
        "tools isolation timeout retry max_cost_usd stale output verify env"
    ),
    Inputs: "instruction params values",
    Param: "default description",
    FromParam: "name",
    FromFile: "path form allow_empty",
    FromRevision: "rev",
    FromDiff: "base head exclude merge_base",
    FromChangedFiles: "base head exclude merge_base",
    FromCollection: "",
    Workspace: "access scope revision clean",
    Tools: "require allow",
    Isolation: "deny",
    Retry: "max_attempts",
    Stale: "no_event tool_command repeated_tool_calls no_output recover",
    Recover: "max_resumes instruction",
    Output: "format schema require_valid max_repairs",
    Verification: "command env timeout no_output max_attempts instruction protect baseline",
    Verify: (
        "command env timeout no_output max_attempts instruction protect baseline schema name "
        "description"
    ),
    Permissions: (
        "role require declared deny granted extra withheld primitives enforced contract scope "
        "warnings"
    ),
}
# These only refuse a call. They change nothing about one that is made.
_NEVER = {(FromParam, "allow_empty")}


def for_key(value: Any) -> Any:
    """Turn `value` into JSON data, less each field that was added later and has its default."""
    if isinstance(value, dict):
        return {name: for_key(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [for_key(item) for item in value]
    if not isinstance(value, msgspec.Struct):
        return msgspec.to_builtins(value, enc_hook=str)
    config, always = value.__struct_config__, _ALWAYS.get(type(value), "").split()
    kept: dict[str, Any] = {config.tag_field: config.tag} if config.tag_field else {}
    for field in msgspec.structs.fields(value):
        if (type(value), field.name) in _NEVER:
            continue
        item = getattr(value, field.name)
        if field.name in always or item != _default(field):
            kept[field.encode_name] = for_key(item)
    return kept


def _default(field: msgspec.structs.FieldInfo) -> Any:
    return field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
