"""`runs trace`, and the trace that a run sends when it ends."""

import shutil
from datetime import datetime
from pathlib import Path

import pytest

from support.box import wait_for, write
from support.fakes import claude_turns
from support.fakes.otlp_receiver import Receiver, attributes

pytestmark = pytest.mark.slow

SAMPLE = Path(__file__).parents[1] / "fixtures/runs/20261225T141013Z-b12ce3"
TOKEN = "ghp_" + "a1" * 18
ERROR = 2


@pytest.fixture
def receiver():
    receiver = Receiver()
    yield receiver
    receiver.close()


def steps(box, *steps):
    box.settings({"workflows/w.yaml": {"steps": steps}})


def outline(spans):
    names = {span["span_id"]: span["name"] for span in spans}
    return [(span["name"], names.get(span["parent_id"]), span["error"]) for span in spans]


def test_a_run_arrives_as_a_tree_of_genai_spans_without_its_texts(box, receiver):
    claude_turns.verified(box, "", {"command": "test -e fixed", "max_attempts": 2})
    tokens = {"inputTokens": 10, "cacheReadInputTokens": 4, "outputTokens": 3}
    usage = {"input_tokens": 10, "cache_read_input_tokens": 4, "output_tokens": 3}
    first = [
        claude_turns.tool("t1", "Bash", command="private-input"),
        claude_turns.tool_result("t1"),
        claude_turns.tool("t2", "Read", file_path="x"),
        "touch changed",
        claude_turns.result("private-answer", usage=usage, modelUsage={"canned": tokens}),
    ]
    claude_turns.claude(box, first, ["touch fixed", claude_turns.result(usd=0.75)], model="opus")
    run = box.run("--label", f"with {TOKEN}", "--tag", "nightly")
    assert not receiver.posts
    env = receiver.env | {
        "OTEL_EXPORTER_OTLP_HEADERS": "x-team=blue",
        "OTEL_SERVICE_NAME": "ci",
        "OTEL_RESOURCE_ATTRIBUTES": "deployment.environment.name=test",
    }
    said = box.cli("runs", "trace", "last", "--json", env=env).json

    ((path, headers, message),) = receiver.posts
    assert (path, headers["x-team"], said["sent_to"]) == ("/v1/traces", "blue", receiver.url + path)
    resource = attributes(message.resource_spans[0].resource)
    assert (resource["service.name"], resource["deployment.environment.name"]) == ("ci", "test")
    assert outline(said["spans"]) == [
        ("invoke_workflow w", None, None),
        ("step n", "invoke_workflow w", None),
        ("invoke_agent a", "step n", None),
        ("execute_tool Bash", "invoke_agent a", None),
        ("execute_tool Read", "invoke_agent a", None),
        ("verify", "step n", "verification"),
        ("invoke_agent a", "step n", None),
        ("verify", "step n", None),
    ]
    spans = receiver.spans()
    assert [(s.span_id.hex(), s.parent_span_id.hex() or None, attributes(s)) for s in spans] == [
        (s["span_id"], s["parent_id"], s["attributes"]) for s in said["spans"]
    ]
    assert {span.trace_id.hex() for span in spans} == {said["trace_id"]}
    assert [span.status.code == ERROR for span in spans].count(True) == 1
    assert (
        attributes(spans[2]).items()
        >= {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": "anthropic",
            "gen_ai.agent.name": "a",
            "gen_ai.request.model": "opus",
            "gen_ai.response.model": "canned",
            "gen_ai.conversation.id": claude_turns.SESSION,
            "gen_ai.usage.input_tokens": 14,
            "gen_ai.usage.cache_read.input_tokens": 4,
            "gen_ai.usage.output_tokens": 3,
            "agister.cost.usd": 0.25,
        }.items()
    )
    assert attributes(spans[4])["agister.status"] == "unknown"
    assert attributes(spans[0])["agister.run.cost.usd"] == 0.75
    assert attributes(spans[0])["agister.run.tags"] == ["nightly"]
    timing = run.call["turns"][0]["timing"]
    assert [spans[2].start_time_unix_nano, spans[2].end_time_unix_nano] == [
        round(datetime.fromisoformat(timing[end]).timestamp() * 1e6) * 1000
        for end in ("started", "ended")
    ]
    for private in (TOKEN, "private-", "Do the work", "test -e"):
        assert private.encode() not in message.SerializeToString()

    whole_url = {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{receiver.url}/own?key=hidden"}
    again = box.cli("runs", "trace", run.folder, env=receiver.env | whole_url)
    assert again.out == f"sent 8 spans to {receiver.url}/own as trace {said['trace_id']}\n"
    assert receiver.spans() == spans
    assert attributes(receiver.posts[1][2].resource_spans[0].resource)["service.name"] == "agister"


def test_a_run_sends_itself_under_its_traceparent_and_so_does_a_detached_resume(box, receiver):
    box.agent("a", "echo answered")
    inner = [{"node": "ask", "ask": "Why?", "agent": "a"}]
    steps(
        box,
        {"node": "loop", "repeat": {"max": 1, "steps": inner}},
        {"node": "last", "run": 'test -e "$NOTES/go"'},
    )
    parent = {"TRACEPARENT": f"00-{'ab' * 16}-{'cd' * 8}-01"}
    run = box.run(env=receiver.env | parent, code=1)
    root, loop, ask, turn, last = receiver.spans()
    assert (root.trace_id.hex(), root.parent_span_id.hex()) == ("ab" * 16, "cd" * 8)
    assert (ask.name, ask.parent_span_id) == ("step loop/1/ask", loop.span_id)
    assert (root.status.code, last.status.code, last.status.message) == (ERROR, ERROR, "command")
    assert not [name for span in (root, turn) for name in attributes(span) if "cost" in name]

    write(box.notes, {"go": ""})
    box.cli("runs", "resume", "last", "--detach", env=receiver.env | {"TRACEPARENT": "nonsense"})
    wait_for(lambda: len(receiver.posts) == 2)
    root, _, ask, _ = receiver.spans()
    assert (root.parent_span_id, attributes(root)["agister.status"]) == (b"", "completed")
    assert attributes(root)["agister.run.link.resumed_from"] == run.id
    assert attributes(ask)["agister.step.reused_from"] == run.id


def test_nothing_is_sent_without_an_endpoint_or_when_traces_are_off(box, receiver):
    assert "set OTEL_EXPORTER_OTLP_ENDPOINT" in box.cli("runs", "trace", SAMPLE, code=64).err
    for name, value in {"OTEL_SDK_DISABLED": "TRUE", "OTEL_TRACES_EXPORTER": "none"}.items():
        done = box.cli("runs", "trace", SAMPLE, "--json", env=receiver.env | {name: value})
        assert (done.json["sent_to"], name in done.err) == (None, True)
    steps(box, {"node": "n", "run": "true"})
    box.run(env=receiver.env | {"OTEL_SDK_DISABLED": "true"})
    assert not receiver.posts
    imports = box.run(env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert "agister.engine.runner" in imports
    assert not [
        name for name in ("opentelemetry", "agister.reports.otel", "otlp") if name in imports
    ]


def test_a_lost_runs_open_spans_end_as_lost(box):
    folder = shutil.copytree(SAMPLE, box.root / "exports" / SAMPLE.name)
    lines = (folder / "events.jsonl").read_bytes().splitlines(keepends=True)
    cut = next(at for at, line in enumerate(lines) if b'"TURN_ENDED"' in line)
    write(folder, {"record.json": None, "events.jsonl": b"".join(lines[:cut]) + b'{"seq'})
    spans = box.cli("runs", "trace", "last", "--from", folder.parent, "--json").json["spans"]
    assert spans[-1]["name"].startswith("invoke_agent")
    assert [span["error"] for span in (spans[0], spans[1], spans[-1])] == ["lost"] * 3


def test_a_trace_that_cannot_be_sent_is_one_sentence(box, receiver):
    receiver.status = 401
    assert "401" in box.cli("runs", "trace", SAMPLE, env=receiver.env, code=1).err
    for wrong, fix in [
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url.removeprefix("http://")}, "http://HOST"),
        ({"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "http/protobuf"),
    ]:
        assert fix in box.cli("runs", "trace", SAMPLE, env=receiver.env | wrong, code=64).err
    assert len(receiver.posts) == 1


def test_a_silent_receiver_or_a_missing_extra_costs_a_run_one_warning(box, receiver):
    steps(box, {"node": "n", "run": "true"})
    receiver.status = None
    patient = receiver.env | {"OTEL_EXPORTER_OTLP_TIMEOUT": "100000"}
    (warning,) = box.run("--quiet", env=patient).err.splitlines()
    assert warning.startswith("warning: the trace was not sent")

    write(box.root, {"bare/opentelemetry/__init__.py": ""})  # hides the installed packages
    bare = receiver.env | {"PYTHONPATH": str(box.root / "bare")}
    (warning,) = box.run("--quiet", env=bare).err.splitlines()
    assert 'pip install ".[otel]"' in warning
    assert 'pip install ".[otel]"' in box.cli("runs", "trace", "last", env=bare, code=64).err
