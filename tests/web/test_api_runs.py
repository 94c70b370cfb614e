"""Start, list, read and delete runs over HTTP."""

import pytest

from support.web.api_runs import SECRET, fault, finished, shared_server


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    with shared_server(tmp_path_factory.mktemp("api"), tools, template) as running:
        yield running


@pytest.fixture(scope="module")
def read(server):
    marks = {"label": "First", "tags": ["t"], "metadata": {"ticket": "a=1"}}
    return finished(server, "read", params={"brief": "README.md"}, **marks)


@pytest.fixture(scope="module")
def leak(server, read):
    return finished(server, "leak")


def test_the_record_is_the_one_in_the_store(server, read):
    assert "A repository." in read["result"]["output"]
    assert read == server.box.cli("runs", "show", read["run_id"]).json


def test_runs_are_filtered_and_paged(server, read, leak):
    def listed(**query):
        page = server.api.get("/runs", params={"workflow": ["read", "leak"], **query}).json()
        return [run["run_id"] for run in page["runs"]], page["has_more"]

    assert listed(limit=1) == ([leak["run_id"]], True)
    for query in (
        {"before": leak["run_id"]},
        {"tag": "t"},
        {"metadata": "ticket=a=1"},
        {"search": "first"},
        {"agent": "a"},
    ):
        assert listed(**query) == ([read["run_id"]], False), query
    assert listed(status="failed") == listed(repository="/") == ([], False)
    for name, value in {
        "status": "x",
        "since": "x",
        "limit": 0,
        "metadata": "x",
        "search": "*",
    }.items():
        assert fault(server.api.get("/runs", params={name: value})) == (422, name)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"workflow": None}, "workflow"),
        ({"workflow": "nope"}, "workflow"),
        ({"wait": "yes"}, "wait"),
        ({"settings_dir": "/"}, "settings_dir"),
        ({"timeout": "soon"}, "timeout"),
        ({"max_cost_usd": 0}, "max_cost_usd"),
        ({"tags": [""]}, "tags"),
        ({"label": "x" * 1001}, "label"),
        ({"metadata": {"idempotency": "x"}}, "metadata.idempotency"),
        ({"rewind": True}, "rewind"),
        ({"params": {"a": 1}, "text": {"a": "b"}}, "params.a"),
        ({"params": {"extra": 1}}, "params.extra"),
    ],
)
def test_a_bad_body_is_refused_by_its_field(server, body, field):
    assert fault(server.api.post("/runs", json={"workflow": "w", **body})) == (422, field)


@pytest.mark.parametrize("depth", [300, 100_000])
def test_a_deeply_nested_param_is_refused(server, depth):
    body = '{"workflow": "w", "params": {"a": ' + "[" * depth + "]" * depth + "}}"
    assert server.api.post("/runs", content=body).status_code in (400, 422)


def test_a_file_param_cannot_leave_the_worktree_by_a_link(server, leak):
    box = server.box
    (box.notes / "private").write_text("private words")
    (box.repo / "link").symlink_to(box.notes / "private")
    body = {"workflow": "read", "params": {"brief": "link"}}
    answer, seen = (server.api.post(path, json=body) for path in ("/runs", "/forecasts"))
    (box.repo / "link").unlink()
    assert fault(answer) == (422, "params.brief")
    for error in (answer.json()["error"], seen.json()["error"]):
        assert (error["class"], "outside the worktree" in error["message"]) == ("input", True)
    refused = f"/runs/{answer.json()['error']['run_id']}"
    assert server.api.get(refused).json()["status"] == "refused"
    assert server.api.delete(refused).status_code == 204
    assert fault(server.api.get(refused)) == (404, "run_id")


def test_nothing_starts_outside_the_served_repository(server, read):
    box, post = server.box, server.api.post
    elsewhere = box.run("--dir", box.notes, workflow="flaky", code=1).id
    assert fault(post(f"/runs/{elsewhere}/continue")) == (403, "dir")
    for route in ("/runs", "/forecasts"):
        assert fault(post(route, json={"workflow": "w", "dir": "../notes"})) == (403, "dir")
        assert fault(post(route, json={"reuse": elsewhere})) == (403, "dir")
        folder = str(box.home / "runs" / read["run_id"])
        assert fault(post(route, json={"reuse": folder})) == (404, "reuse")


def test_a_forecast_is_the_dry_run_and_reuse_keeps_to_it(server, read):
    run_id = read["run_id"]
    seen = server.api.post("/forecasts", json={"reuse": run_id}).json()
    assert seen == server.box.cli("run", "--reuse", run_id, "--dry-run", "--json").json
    assert seen["steps"] == [{"step": "say", "action": "reuse", "reason": None}]
    again = finished(server, None, reuse=run_id)
    assert again["calls"][0]["reused_from"] == run_id


def test_only_a_download_shows_a_secret(server, leak):
    base, path = f"/runs/{leak['run_id']}", leak["calls"][0]["turns"][0]["answer"]["path"]
    assert SECRET not in str(leak)
    assert leak["calls"][0]["result"]["output"].strip() == "[REDACTED]"
    content = server.api.get(f"{base}/artifacts/content", params={"path": path})
    assert content.text.strip() == "[REDACTED]"
    assert content.headers["content-type"].startswith("text/plain")
    download = server.api.get(f"{base}/artifacts/download", params={"path": path})
    assert download.text.strip() == SECRET
    assert download.headers["content-type"] == "application/octet-stream"
    assert download.headers["content-disposition"].startswith("attachment;")


def test_artifacts_are_the_files_that_the_record_names_and_no_others(server):
    run_id = finished(server, "write")["run_id"]
    folder, base = server.box.home / "runs" / run_id, f"/runs/{run_id}/artifacts"

    def get(route, path):
        return server.api.get(f"{base}/{route}", params={"path": path})

    files = {file["path"]: file for file in server.api.get(base).json()["artifacts"]}
    assert set(files) == {str(p.relative_to(folder)) for p in folder.glob("*/**/*") if p.is_file()}
    for path in files:
        assert get("download", path).content == (folder / path).read_bytes()
    cut = get("content", max(files, key=lambda path: files[path]["bytes"] or 0)).text
    assert len(cut) < 2**20
    assert "[cut here" in cut.splitlines()[-1]
    patch = folder / "artifacts/changes.patch"
    patch.symlink_to(patch.rename(server.box.notes / "moved"))
    for route in ("content", "download"):
        assert fault(get(route, "artifacts/changes.patch")) == (409, "path")
        for path in ("../../agents/a.yaml", str(folder / "record.json"), "record.json", "\0"):
            assert fault(get(route, path)) == (404, "path")


@pytest.mark.slow
def test_runs_are_found_by_the_labels_of_an_exec(server, read):
    flags = "--provider p --model m --protocol-adapter a --capability c --include-raw-output"
    labelled = server.box.cli("exec", "--json", *flags.split(), "--", "true").id
    for query in ("provider=p", "model=m", "protocol_adapter=a", "capability=c", "raw_output=true"):
        assert [run["run_id"] for run in server.api.get(f"/runs?{query}").json()["runs"]] == [
            labelled
        ]


def test_workflows_are_listed_and_shown(server):
    listed = server.api.get("/workflows").json()["workflows"]
    assert {w["name"]: w["status"] for w in listed}["read"] == "ok"
    assert server.api.get("/workflows/read").json()["params"]["brief"]["required"] is True
    assert fault(server.api.get("/workflows/nope")) == (404, "name")
    assert fault(server.api.get("/workflows", params={"dir": ".."})) == (403, "dir")
