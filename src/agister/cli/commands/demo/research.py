"""`agister demo research`: scripted members read a local site, and one misquotes it."""

import json
import mimetypes
import shlex
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import yaml
from msgspec import structs

from agister.cli.commands.demo.scratch import DEMO, commit_files
from agister.cli.commands.demo.serve import open_browser
from agister.cli.commands.serve import serve_until_stopped
from agister.cli.foreground import execute
from agister.cli.output import command_line, print_note, print_result
from agister.cli.parser import Arguments
from agister.cli.terminal.progress import summary
from agister.common.exit_codes import EXIT_CODES
from agister.deliverables.formats import deliverable
from agister.operations.council import council_request
from agister.record.council import Council
from agister.settings.install import write_files

_SCRIPTED = (
    "The members are scripted, and the site that they read is made up and served on 127.0.0.1.\n"
    "The fetches, the checks of quotations, the score and the record are real."
)


def run(args: Arguments, home: Path, root: Path) -> int:
    story = yaml.safe_load((DEMO / "research.yaml").read_bytes())
    topic, description = story["topic"], story["description"]
    commit_files(root, {"README.md": f"{description}\n".encode()})
    print_result(f"A scratch repository and home are in {home.parent}.\n{_SCRIPTED}")
    print_result(f"\n$ agister council {shlex.quote(topic)} --council scripted --output html")
    with _serving(story["pages"]) as host:
        _make_home(home, story, host)
        request = council_request(
            home, root, topic, description=description, council="scripted", outputs=["html"]
        )
        record = execute(structs.replace(request, tags=["scripted"]), home, quiet=True)
    if record.status != "completed":
        print_note("\n".join(summary(record)))
        return EXIT_CODES[record.status]
    if args.serve:
        return serve_until_stopped(home, [root], args, open_browser, page=f"/runs/{record.run_id}")

    print_result("\n".join(_story_lines(*record.councils)))
    print_result(f"== Try next\n  {command_line(home, 'runs', 'render', 'last', '--to', 'a.html')}")
    print_result("  agister demo research --serve    # the same run in the web app")
    return 0


@contextmanager
def _serving(pages: Mapping[str, str]) -> Iterator[str]:
    """Serve the pages, and yield their host and port."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200 if self.path in pages else 404)
            self.send_header("Content-Type", mimetypes.guess_type(self.path)[0] or "text/plain")
            self.end_headers()
            self.wfile.write(pages.get(self.path, "").encode())

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _make_home(home: Path, story: dict[str, Any], host: str) -> None:
    """Write a home with scripted agents only, so that no run started from a page costs money."""

    def scene(answer: dict[str, Any]) -> dict[str, Any]:
        moves = [
            move | {"arguments": json.dumps(move["arguments"]).replace("SITE", f"http://{host}")}
            for move in answer.get("moves", ())
        ]
        return {"answer": answer | {"acknowledgements": [], "moves": moves}}

    script = {step: [*map(scene, answers)] for step, answers in story["script"].items()}
    network = {"allow_domains": [host], "allow_private": [host]}
    documents = {
        "agents/scripted.yaml": {"runtime": "scripted", "script": script},
        "councils/scripted.yaml": story["council"] | {"guardrails": {"network": network}},
    }
    write_files(home, {name: json.dumps(d, indent=2).encode() for name, d in documents.items()})


def _story_lines(council: Council, *subcouncils: Council) -> Iterator[str]:
    """Describe the council as it was recorded, which shows what the engine made of the script."""
    yield "\n== Who was called in"
    for helper in council.helpers:
        yield f"  {helper.parent} started the helper {helper.name}: {helper.result}"
    for each in subcouncils:
        yield f"  A sub-council was asked: {each.topic}\n    {each.drafts[-1].text}"
    yield "\n== The sources that the run kept"
    for source in council.sources:
        yield f"  [{source.number}] {source.reference}, read by {source.member}"
    yield "\n== The quotations, checked by code"
    for claim in council.claims:
        for cited in claim.citations:
            verdict = "found" if cited.found else "NOT FOUND"
            yield f'  {claim.id}, {claim.member}: "{cited.quotation}" [{cited.source}]: {verdict}'
    yield f"\n== The report, from scripted members\n{deliverable(council)}"
