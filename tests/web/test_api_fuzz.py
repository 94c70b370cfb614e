"""Requests made from the OpenAPI document get no 5xx, and answers that fit it."""

import json
import os
import subprocess
import sys

import pytest

from support.results import bundle_with
from support.web.api_runs import at_gate, finished, shared_server
from support.web.server import TOKEN

pytestmark = pytest.mark.slow

EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "8")
CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def real_values(server):
    done = finished(server, "leak")
    runs = [done["run_id"], finished(server, "flaky")["run_id"], at_gate(server)]
    saved = server.api.post("/templates", json={"name": "t", "workflow": "w"}).json()
    goal = server.box.cli("goals", "add", "Do it", "--json").json
    bundle = bundle_with(server.box.home, server.box.repo, {"old": "F! F.", "new": "PF PP"})
    return {
        "path.experiment_id": [bundle.folder.name],
        "path.goal_id": [goal["goal_id"]],
        "path.run_id": runs,
        "path.approval_id": ["loop/1/gate"],
        "path.name": ["read", "gated"],
        "path.template_id": [saved["id"]],
        "query.path": [done["calls"][0]["turns"][0]["message"]["path"]],
        "body.workflow": ["w", "read"],
    }


def configuration(values):
    """Each real value is mixed in with the generated ones."""
    names = {place: place.replace(".", "_") for place in values}
    lines = [f"dictionaries.{names[p]}.values = {json.dumps(v)}" for p, v in values.items()]
    lines += ["[parameters]"]
    lines += [f'"{p}" = {{ dictionary = "{n}", probability = 0.8 }}' for p, n in names.items()]
    return "\n".join(lines)


def test_no_request_gets_a_server_error_or_an_undocumented_answer(tmp_path, tools, template):
    with shared_server(tmp_path, tools, template) as server:
        (tmp_path / "schemathesis.toml").write_text(configuration(real_values(server)))

        def fuzz(*flags):
            command = [
                *(sys.executable, "-c", "from schemathesis.cli import schemathesis as s; s()"),
                *("run", f"{server.address}/api/v1/openapi.json", "--url", server.address),
                *("-H", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS),
                *("--seed", "1", "--max-examples", EXAMPLES, "--phases", "fuzzing"),
                *("--no-shrink", "--no-color", "--suppress-health-check", "all", *flags),
            ]
            done = subprocess.run(
                command, cwd=tmp_path, env=server.box.env, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout[-12_000:] + done.stderr[-2000:]
            print(done.stdout)

        # A live run's stream has no end, and what ends or deletes runs comes last.
        last = "/(cancel|stream)$|^DELETE "
        fuzz("--exclude-name-regex", last)
        runs = server.api.get("/runs").json()["runs"]
        assert len(runs) > 3, "no generated request reached the engine"
        for run in server.api.get("/runs", params={"status": ["running", "paused"]}).json()["runs"]:
            server.api.post(f"/runs/{run['run_id']}/cancel")
        fuzz("--include-name-regex", last)
