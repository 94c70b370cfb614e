"""One served store for the tests of the list of runs, the comparison and the charts."""

import json
import shutil
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from support.box import Box
from support.web.server import serving

MARKUP = "<img src=x onerror=alert(1)><b id=injected>"
SECRET = "ghp_" + "a1B2" * 9
DAMAGED = "20200101T000000Z-0000aa"


def scripted(answer, cost):
    return {"runtime": "scripted", "script": {"*": [{"answer": answer, "cost_usd": cost}]}}


def backdate(run, days, copies=1):
    """Store copies of a finished run, as if they had started so many days ago."""
    for number in range(copies):
        then = datetime.now(UTC) - timedelta(days=days, milliseconds=number)
        record = run.record | {"run_id": f"{then:%Y%m%dT%H%M%SZ}-{number:06x}", "label": "old"}
        record["result"]["timing"]["started"] = then.isoformat()
        folder = shutil.copytree(run.folder, run.folder.with_name(record["run_id"]))
        (folder / "record.json").write_text(json.dumps(record))


@contextmanager
def listed(root, tools, template):
    """Serve a store of runs. The server's `first`, `second` and `broken` are ids of three.

    The first two differ by a prompt. `broken` failed, at an unknown cost.
    """
    box = Box(root.resolve(), tools, template)
    box.one_call("echo out of ideas >&2; exit 3")
    box.settings(
        {
            "agents/plain.yaml": scripted("a walrus", 0.5),
            "agents/marked.yaml": scripted(f"{MARKUP} {SECRET} {'wide' * 200}", 0.25),
            "workflows/ask.yaml": {"steps": [{"node": "ship", "approve": f"Ship {MARKUP}?"}]},
        }
    )
    first = box.run("--agent", "plain", "--label", "First try", "--tag", "nightly")
    box.settings({"prompts/p.md": "Do the work well.\n"})
    marks = "--label", MARKUP + "long" * 60, "--tag", MARKUP, "--tag", SECRET
    second = box.run("--agent", "marked", *marks)
    broken = box.run("--label", "Broken", code=1)
    backdate(first, days=3, copies=2)
    backdate(first, days=100, copies=55)
    (box.home / "runs" / DAMAGED).mkdir()
    try:
        with serving(box) as server:
            server.first, server.second, server.broken = first.id, second.id, broken.id
            yield server
    finally:
        box.close()
