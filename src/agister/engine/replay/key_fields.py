"""Which fields of the settings enter a reuse key, so that a new field voids no stored call."""

from typing import Any

import msgspec

from agister.record.model import Permissions
from agister.settings.formats import documents as d

# The first release digested these even at their defaults. Never add to them or remove from them.
_ALWAYS: dict[type, str] = {
    d.Agent: (
        "schema name description runtime model model_family effort command skills fallback "
        "capacity_waits env prices script"
    ),
    d.Prices: "input cached output",
    d.Scene: "when answer write delete delay error cost_usd",
    d.Process: (
        "schema name description type extends session prompt guidance skills input workspace "
        "tools isolation timeout retry max_cost_usd stale output verify env"
    ),
    d.Inputs: "instruction params values",
    d.Param: "default description",
    d.FromParam: "name",
    d.FromFile: "path form allow_empty",
    d.FromRevision: "rev",
    d.FromDiff: "base head exclude merge_base",
    d.FromChangedFiles: "base head exclude merge_base",
    d.FromCollection: "",
    d.Workspace: "access scope revision clean",
    d.Tools: "require allow",
    d.Isolation: "deny",
    d.Retry: "max_attempts",
    d.Stale: "no_event tool_command repeated_tool_calls no_output recover",
    d.Recover: "max_resumes instruction",
    d.Output: "format schema require_valid max_repairs",
    d.Verification: "command env timeout no_output max_attempts instruction protect baseline",
    d.Verify: (
        "command env timeout no_output max_attempts instruction protect baseline schema name "
        "description"
    ),
    Permissions: (
        "role require declared deny granted extra withheld primitives enforced contract scope "
        "warnings"
    ),
}
# These only refuse a call. They change nothing about one that is made.
_NEVER = {(d.FromParam, "allow_empty")}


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
