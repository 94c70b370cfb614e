"""The acp runtime, against a scripted agent that uses the shapes of several real ones."""

import json
import sys
from pathlib import Path

import pytest

from support.images import png

pytestmark = pytest.mark.slow

FAKE = Path(__file__).parent.parent / "support/fakes/acp_agent.py"
WRITER = {"workspace": {"access": "read-write"}}
TWICE = {
    **WRITER,
    "session": "resumable",
    "verify": {"command": 'test -e "$NOTES/again" || ! touch "$NOTES/again"', "max_attempts": 2},
}
KINDS = ["allow_always", "reject_always", "allow_once", "reject_once"]


def update(name, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": name, **fields}}
    return {"method": "session/update", "params": params}


def say(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def spent(amount, currency="USD"):
    return update("usage_update", cost={"amount": amount, "currency": currency})


def call(kind, *paths, status="pending"):
    locations = [{"path": str(path)} for path in paths]
    return update("tool_call", toolCallId="c", kind=kind, status=status, locations=locations)


def ended(status="completed"):
    return update("tool_call_update", toolCallId="c", status=status)


def ask(kinds=KINDS):
    """As Vibe asks, with nothing but the call's id."""
    options = [{"optionId": f"id-{kind}", "kind": kind} for kind in kinds]
    params = {"sessionId": "s", "toolCall": {"toolCallId": "c"}, "options": options}
    return {"id": 3, "method": "session/request_permission", "params": params}


def fake(box, *turns, replies=None, offers=None, loads=True, agent=None, **process):
    box.one_call(**process)
    command = [sys.executable, "-IS", str(FAKE)]
    fields = {"runtime": "acp", "command": command, "capacity_waits": [], **(agent or {})}
    box.settings({"agents/a.yaml": fields})
    usual = {
        "initialize": {"protocolVersion": 1, "agentCapabilities": {"loadSession": loads}},
        "session/new": {"sessionId": "s", **(offers or {})},
        "session/prompt": {"stopReason": "end_turn", "usage": {"inputTokens": 9}},
    }
    replies = {method: {"result": result} for method, result in usual.items()} | (replies or {})
    (box.notes / "script").write_text(json.dumps({"turns": turns, "replies": replies}))


def heard(box, method=None):
    messages = map(json.loads, (box.notes / "heard").read_text().splitlines())
    return [m.get("params", m) for m in messages if m.get("method") == method]


def chosen(box):
    outcomes = (reply["result"]["outcome"] for reply in heard(box))
    return [outcome.get("optionId", outcome["outcome"]) for outcome in outcomes]


def asking(*calls):
    return [*(step for each in calls for step in (each, ask(), ended("failed"))), say("Done.")]


def test_a_writer_may_edit_the_worktree_and_nothing_else(box):
    (box.repo / "link").symlink_to(box.notes)
    box.commit()
    refused = [
        call("edit", "../outside"),
        call("edit", box.repo / "link/x"),
        call("move", "a", box.notes / "a"),
        call("edit", ".git/config"),
        call("edit", "a\0b"),
        *map(call, ["edit", "execute", "fetch", "switch_mode", "other", "unheard-of"]),
    ]
    fake(box, asking(call("edit", box.repo / "a"), call("delete", "b"), *refused), **WRITER)

    done = box.run()

    assert chosen(box) == ["id-allow_once"] * 2 + ["id-reject_once"] * len(refused)
    assert len(done.events("PERMISSION_DENIED")) == len(refused)
    assert done.call["plan"]["enforced"] is False


@pytest.mark.parametrize(("allow", "outside"), [([], "reject"), (["host.read"], "allow")])
def test_a_reader_reads_outside_only_if_allowed_and_never_edits(box, allow, outside):
    calls = call("read", "README.md"), call("read", box.notes / "x"), call("edit", "README.md")
    fake(box, asking(*calls), tools={"require": ["repository.read"], "allow": allow})

    box.run()

    assert chosen(box) == ["id-allow_once", f"id-{outside}_once", "id-reject_once"]


def test_a_lasting_permission_is_never_given(box):
    fake(box, [call("edit", "a"), ask(KINDS[:2]), say("Done.")], **WRITER)

    box.run()

    assert chosen(box) == ["cancelled"]


def test_words_before_a_denial_are_no_answer(box):
    fake(box, [say("I will edit it."), call("edit", "a"), ask(), ended("failed")])

    assert "no answer after it was denied edit" in box.run(code=1).error["message"]


def test_a_call_beyond_the_plan_that_was_not_asked_about_is_warned_of(box):
    fake(box, [call("execute"), ended(), say("Done.")])

    assert "execute tool beyond the plan, without asking" in json.dumps(box.run().record)


def test_unknown_requests_get_an_error_and_garbage_is_passed_over(box):
    request = {"id": "r", "method": "fs/write_text_file", "params": {"path": "x", "content": ""}}
    garbage = ["a banner", "[1]", '{"id": [], "result": 1}', update([], toolCallId={})]
    fake(box, [say("First I look."), call("think"), request, *garbage, say("Do"), say("ne.")])

    assert box.run().output == "Done."
    assert [(reply["id"], reply["error"]["code"]) for reply in heard(box)] == [("r", -32601)]


def test_a_loaded_sessions_history_and_cost_count_once(box):
    first = [call("edit", "a"), ended(), say("FIRST"), spent(0.25)]
    fake(box, first, [say("SECOND"), spent(0.75)], **TWICE)

    done = box.run()

    assert done.output == "SECOND"
    assert [params["sessionId"] for params in heard(box, "session/load")] == ["s"]
    assert "FIRST" not in json.dumps(heard(box, "session/prompt"))
    assert len(done.events("TOOL_CALLED")) == 1
    assert done.json["cost"]["usd"] == 0.75
    assert set(done.json["cost"]["tokens"].values()) == {None}


def test_an_agent_that_cannot_load_is_told_the_conversation_again(box):
    fake(box, [say("FIRST")], [say("SECOND")], loads=False, **TWICE)

    assert box.run().output == "SECOND"
    assert heard(box, "session/load") == []
    assert "FIRST" in json.dumps(heard(box, "session/prompt")[1])


@pytest.mark.parametrize("report", [spent(0), spent(2, "EUR")])
def test_a_cost_of_nothing_or_in_another_currency_is_unknown(box, report):
    fake(box, [say("Done."), report], max_cost_usd=1)

    done = box.run()

    assert done.json["cost"]["usd"] is None
    assert "the cost limit cannot hold it" in json.dumps(done.record)


OPTIONS = [
    {"id": "m", "category": "model", "options": [{"group": "g", "options": [{"value": "big"}]}]},
    {"id": "thinking", "category": "thinking", "options": [{"value": "high"}]},
]


def test_model_and_effort_are_set_through_the_options_on_offer(box):
    agent = {"model": "big", "effort": "high"}
    fake(box, [say("Done.")], offers={"configOptions": OPTIONS}, agent=agent)

    box.run()

    changes = heard(box, "session/set_config_option")
    assert [(c["configId"], c["value"]) for c in changes] == [("m", "big"), ("thinking", "high")]


def test_a_model_that_is_not_on_offer_fails_before_the_prompt(box):
    fake(box, offers={"configOptions": OPTIONS}, agent={"model": "huge"})

    assert "has no model 'huge'; use one of big" in box.run(code=1).error["message"]
    assert heard(box, "session/prompt") == []


def test_the_older_way_sets_a_model_and_a_missing_effort_is_warned_of(box):
    agent = {"model": "big", "effort": "high"}
    fake(box, [say("Done.")], offers={"models": {"currentModelId": "small"}}, agent=agent)

    assert "offers no choice of effort" in json.dumps(box.run().record)
    assert heard(box, "session/set_model") == [{"sessionId": "s", "modelId": "big"}]


@pytest.mark.parametrize(
    ("method", "code", "message", "kind"),
    [
        ("session/new", -32000, "Log in", "auth"),
        ("session/prompt", -31002, "No", "auth"),
        ("session/prompt", -32603, "Internal error: Incorrect API key provided", "auth"),
        ("session/prompt", -32603, "Internal error: Rate limit reached", "capacity"),
        ("session/prompt", 429, "Request 401 was one too many", "capacity"),
        ("session/prompt", -32603, "Internal error", "provider"),
    ],
)
def test_an_error_has_its_class(box, method, code, message, kind):
    fake(box, [], replies={method: {"error": {"code": code, "message": message}}})

    assert box.run(code=1).error["class"] == kind


def test_announced_retries_of_a_rate_limit_are_cut_short(box):
    retrying = {"method": "_session/retrying", "params": {"category": "rate_limited"}}
    fake(box, [retrying] * 3 + [{"id": 0, "method": "_never/answered"}])

    assert box.run(code=1).error["class"] == "capacity"


@pytest.mark.parametrize(
    ("last", "replies", "said"),
    [
        ("exit", {}, "with no result: it broke"),
        ("", {"session/prompt": {"result": {"stopReason": "max_tokens"}}}, "(max_tokens)"),
        ("", {"initialize": {"result": {"protocolVersion": 2}}}, "does not speak version 1"),
    ],
)
def test_a_turn_that_does_not_reach_its_end_fails(box, last, replies, said):
    fake(box, [say("Half"), last], replies=replies)

    assert said in box.run(code=1).error["message"]


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ([], "provider"),
        (["Retrying (attempt 1/3, waiting 2s)...", "Retry finished, resuming."], "capacity"),
    ],
)
def test_a_providers_error_behind_an_ordinary_end_is_no_success(box, said, kind):
    fake(box, [say(words) for words in said])

    assert box.run(code=1).error["class"] == kind


@pytest.mark.slow
def test_copilots_notices_are_no_answer(box):
    retry = say("Info: Request failed due to a transient API error. Retrying...")
    failure = say("Error: Authentication failed with provider (HTTP 401).")
    copilot = {"initialize": {"result": {"protocolVersion": 1, "agentInfo": {"name": "Copilot"}}}}
    turns = [retry, failure], [retry, say("Error: "), say("none.")], [failure]
    fake(box, *turns, replies=copilot)
    assert box.run(code=1).error["class"] == "auth"
    assert box.run().output == "Error: none."
    fake(box, *turns)
    box.run()


def test_an_agent_that_takes_no_images_is_sent_none_with_a_warning(box):
    inputs = {"params": {"q": {}}, "values": {"q": {"source": "param"}}}
    fake(box, [say("Done.")], input=inputs)
    box.files({"a.png": png(1)})

    done = box.run("--param", "q=![](a.png)")

    assert [block["type"] for block in heard(box, "session/prompt")[0]["prompt"]] == ["text"]
    assert any("takes no images, so it is not shown a.png" in w for w in done.json["warnings"])
