"""The formats. Each has a module with `write(document)`, imported only when it is asked for."""

import re
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import msgspec

from agister.common.advice import extra_advice
from agister.common.errors import AgisterError
from agister.common.files import digest, hex_of
from agister.common.jsonvalues import map_strings, plain_json
from agister.common.secrets.json_redactor import Scrubber
from agister.record.council import Council
from agister.record.redact import scrubber_of


class _FileFormat(NamedTuple):
    writer: str
    suffix: str
    needs: str | None = None  # a module of the `documents` extra


_FORMATS = {
    "md": _FileFormat("markdown", "md"),
    "txt": _FileFormat("text", "txt"),
    "html": _FileFormat("html", "html"),
    "latex": _FileFormat("latex", "tex"),
    "json": _FileFormat("markdown", "json"),
    "pdf": _FileFormat("pdf", "pdf", "typst"),
    "docx": _FileFormat("docx", "docx", "docx"),
}


def require_format(format: str) -> None:
    if format not in _FORMATS:
        raise AgisterError(f"{format!r} is not a format", f"choose from {', '.join(_FORMATS)}")
    needs = _FORMATS[format].needs
    if needs and find_spec(needs) is None:
        cause = f"{format} needs the `documents` extra"
        raise AgisterError(cause, extra_advice("documents"), "choose another format")


def format_of(path: str) -> str | None:
    """Return the format that a path's suffix names."""
    return next((n for n, f in _FORMATS.items() if path.lower().endswith(f".{f.suffix}")), None)


def file_name(council: Council, format: str) -> str:
    """Name the file after the council's step, so that those of one run never share a name."""
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", council.step).strip("-")[:80]
    if stem != council.step:
        stem = f"{stem or 'council'}-{hex_of(digest(council.step))[:6]}"
    return f"{stem}.{_FORMATS[format].suffix}"


def deliverable(council: Council, scrubber: Scrubber | None = None) -> str:
    return export(council, "md", scrubber).decode()


def export(council: Council, format: str, scrubber: Scrubber | None = None) -> bytes:
    """Write the deliverable, redacted by `scrubber` or else of the environment's secrets."""
    from agister.deliverables.build import document_of

    require_format(format)
    scrub = (scrubber or scrubber_of()).text
    plain = map_strings(plain_json(council), scrub)
    writer = import_module(f"agister.deliverables.writers.{_FORMATS[format].writer}")
    data: bytes = writer.write(document_of(msgspec.convert(plain, Council)))
    if format != "json":
        return data
    whole = {"unfinished": council.signed is None, "markdown": data.decode(), "council": plain}
    return msgspec.json.format(msgspec.json.encode(whole)) + b"\n"
