"""The copy of a settings file that a run keeps."""

import json
import re
from typing import Any

from msgspec import structs

from agister.common.secrets.redactor import MARK, Redactor
from agister.settings.catalog import Document
from agister.settings.files import parse
from agister.settings.parse.nodes import SettingsFile
from agister.settings.problems import UnreadableSettings

_ONLY_A_VARIABLE = r"(?:Bearer |Basic )?\$\{\w+\}"
_PRIVATE = ("env", "headers")


def kept_sources(document: Document) -> list[SettingsFile]:
    """Return a document's files. An MCP server's are rewritten, if they could hold a secret."""
    if document.ref.kind != "mcp":
        return document.sources
    return [structs.replace(source, data=_masked(source, document)) for source in document.sources]


def shown_value(value: Any) -> Any:
    """Mask the value of a server's variable or header, unless it only names a variable."""
    return value if re.fullmatch(_ONLY_A_VARIABLE, str(value)) else MARK


def _masked(source: SettingsFile, document: Document) -> bytes:
    try:
        fields = None if document.problems else parse(source, []).plain()
    except UnreadableSettings:
        fields = None
    if fields is None:  # a secret may be anywhere in a file that is not understood
        return b"# not kept, as it has a problem\n"
    masked = {
        part: {name: shown_value(value) for name, value in (fields[part] or {}).items()}
        for part in _PRIVATE
        if part in fields
    }
    redact, text = Redactor({}).redact_all, source.data.decode(errors="replace")
    if all(fields[part] == masked[part] for part in masked) and redact(text) == text:
        return source.data
    return redact(json.dumps(fields | masked, indent=2, default=str)).encode() + b"\n"
