"""Serve the files that a run's record names, and no others, and what its programs print now."""

import re
from pathlib import PurePosixPath

from litestar import Response
from litestar.params import FromPath, FromQuery
from msgspec import Struct, json, structs

from agister.archive.manifest import named_files
from agister.common.advice import verify_advice
from agister.common.errors import AgisterError
from agister.common.files import MIB
from agister.common.text import shorten
from agister.record.live_output import LiveOutput, live_outputs
from agister.record.redact import scrubber_in, scrubber_of
from agister.record.run_folder import DamagedFile, RunFolder
from agister.web.api.openapi import read_route
from agister.web.site import TheSite

_MAX_TEXT = MIB
_MARGIN = 16_384  # characters dropped at a cut, where half a secret would not be recognised
BINARY = "application/octet-stream"  # for html too: a browser must not show it as this site's


class KeptFile(Struct):
    path: str
    digest: str
    bytes: int | None  # the record does not give a definition's


class KeptFiles(Struct):
    artifacts: list[KeptFile]


class LiveOutputs(Struct):
    outputs: list[LiveOutput]


@read_route("/runs/{run_id:str}/artifacts")
def list_artifacts(site: TheSite, run_id: FromPath[str]) -> KeptFiles:
    """The run's logs, patches, messages, long inputs and outputs, and definitions."""
    named = {file.path: file for file in named_files(site.run(run_id).record)}
    return KeptFiles([KeptFile(*named[path]) for path in sorted(named)])


@read_route("/runs/{run_id:str}/artifacts/content", media_type="text/plain")
def artifact_content(site: TheSite, run_id: FromPath[str], path: FromQuery[str]) -> str:
    """One file as redacted text. Past 1 MiB it is cut, and its last line says so."""
    run = site.run(run_id)
    data = read_named_file(run, path)
    text = scrubber_of(run.record.request).text(data[:_MAX_TEXT].decode(errors="replace"))
    if len(data) <= _MAX_TEXT:
        return text
    return f"{text[:-_MARGIN]}\n[cut here; download the file for all {len(data):,} bytes]\n"


@read_route("/runs/{run_id:str}/artifacts/download", media_type=BINARY)
def download_artifact(
    site: TheSite, run_id: FromPath[str], path: FromQuery[str]
) -> Response[bytes]:
    """One file, byte for byte as it was kept, and so not redacted again."""
    name = re.sub(r"[^A-Za-z0-9._-]", "_", PurePosixPath(path).name)
    return attachment(name, read_named_file(site.run(run_id), path))


@read_route("/runs/{run_id:str}/output")
def live_output(
    site: TheSite, run_id: FromPath[str], step: FromQuery[str | None] = None
) -> LiveOutputs:
    """The last lines of each running command, verification and set-up, as plain redacted text."""
    run_id = site.run_id(run_id)
    scrub = scrubber_in(site.store.folder(run_id)).text
    return LiveOutputs(live_outputs(site.store.scratch(run_id), step or None, scrub))


def attachment(name: str, data: bytes) -> Response[bytes]:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(data, media_type=BINARY, headers=headers)


def read_named_file(run: RunFolder, path: str) -> bytes:
    # Encoding a call is much quicker than walking it, and a run may have thousands.
    sought = json.encode(PurePosixPath(path).name)[1:-1]
    calls = [call for call in run.record.calls if sought in json.encode(call)]
    digests = {f.path: f.digest for f in named_files(structs.replace(run.record, calls=calls))}
    if path not in digests:
        message = f"run {run.record.run_id} has no artifact {shorten(path, 200)!r}"
        raise AgisterError(message, "/artifacts lists them", field="path", category="not_found")
    try:
        if not (run.folder / path).is_file():  # a pipe in its place would never be read to its end
            raise DamagedFile(run.folder / path)
        return run.read(path, digests[path])
    except DamagedFile as damage:
        fix = verify_advice(run.folder)
        raise AgisterError(damage.cause, fix, field="path", category="conflict") from None
