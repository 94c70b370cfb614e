"""`agister runs render`."""

import os
from pathlib import Path
from typing import Any

from agister.cli.options import add_run_and_json, run_of
from agister.cli.output import print_json, print_lines, print_note, print_result
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError, reason
from agister.common.files import write_atomically
from agister.deliverables.formats import format_of, require_format
from agister.record.journal import RECORD
from agister.record.log.reader import has_log
from agister.reports.deliverable import Rendered, council_of, rendered


def add_arguments(parser: Parser) -> None:
    add_run_and_json(parser)
    parser.many("--format", "FORMAT", "md (the default), txt, html, latex, json, pdf or docx")
    parser.value("--to", "PATH", "write to this file or directory, in place of printing")
    parser.value("--step", "NAME", "the council's step, if the run has several")


def run(args: Arguments) -> None:
    formats = _formats(args.format, args.to)
    record = run_of(args).record
    council = council_of(record, args.step)
    files = [rendered(record, council, format) for format in formats]
    paths = [_write(file, args.to, len(files)) if args.to else None for file in files]
    if args.json:
        about = {"run_id": record.run_id, "step": council.step, "signed": council.signed}
        print_json(about | {"files": list(map(_about, files, paths))})
    elif args.to:
        print_lines(map(str, paths))
    else:
        print_result(files[0].data.decode().removesuffix("\n"))
    if council.signed is None:
        note = "the council has not finished, so this is its last draft, marked as not agreed"
        print_note(f"note: {note}")


def _formats(asked: list[str], to: str | None) -> list[str]:
    formats = list(dict.fromkeys(asked)) or [format_of(to or "") or "md"]
    for format in formats:
        require_format(format)
    if not to and len(formats) > 1:
        raise AgisterError("several formats cannot be printed; give --to a directory")
    if not to and formats[0] in ("pdf", "docx"):
        raise AgisterError(f"{formats[0]} cannot be printed; give --to a file or a directory")
    return formats


def _write(file: Rendered, to: str, count: int) -> Path:
    path = Path(os.path.realpath(os.path.expanduser(to)))  # noqa: PTH111
    try:
        if count > 1 or to.endswith("/") or path.is_dir():
            path /= file.name
        if any(has_log(folder) and (folder / RECORD).exists() for folder in path.parents):
            raise AgisterError(f"{to} is in a run's folder, which never changes; give another --to")
        if path.exists() and not path.is_file():  # a rename would replace a device or a pipe
            raise AgisterError(f"{path} is not a regular file; give another --to")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, file.data, mode=0o666)
    except OSError as error:
        raise AgisterError(f"could not write {path} ({reason(error)}); give another --to") from None
    return path


def _about(file: Rendered, path: Path | None) -> dict[str, Any]:
    where = {"path": path and str(path), "text": None if path else file.data.decode()}
    return {"format": file.format, "bytes": len(file.data), **where}
