"""The shipped examples, end to end with each real CLI."""

import signal

import pytest

from support.box import wait_for
from support.processes import working_in
from support.real.agents import say

NO_FINDINGS = {"summary": "Sound.", "findings": []}
APPROVED = {"verdict": "approve", "summary": "Fine.", "items": []}
# Claude Code's list price for one reply of the server, at $1, $0.10 and $5 a million tokens.
HAIKU, HAIKU_USD = "claude-haiku-4-5", 0.00128


def test_it_writes_fails_verification_repairs_and_each_reply_is_charged_once(agent, box, server):
    priced = {"prices": {"input": 1, "cached": 0.1, "output": 5}}
    agent.change_agent(**({"model": HAIKU} if agent.name == "claude" else priced))
    box.commit({"Makefile": "test:\n\t@grep right hello.txt || (echo NOT-RIGHT-YET; false)\n"})
    box.cli("init", "--repo", "--yes")
    box.files({"task.md": "Write hello.txt.\n"})
    server.script(agent.write("hello.txt", "wrong"), say("Written."))
    server.script(agent.write("hello.txt", "right"), say("Repaired."))
    workflow = f"implement_{agent.name}"

    done = box.run("--param", "brief=task.md", workflow=workflow)

    first, repair = done.call["turns"]
    assert (done.output, (box.repo / "hello.txt").read_text()) == ("Repaired.", "right\n")
    assert [attempt["run"]["passed"] for attempt in done.call["attempts"]] == [False, True]
    assert repair["resumed"]
    assert repair["provider_session_id"] == first["provider_session_id"] is not None
    assert "Written." in server.requests[2].text
    assert "NOT-RIGHT-YET" in server.requests[2].text
    assert done.call["trail"]["touched"][0]["path"].endswith("hello.txt")
    assert done.json["files_changed"] == ["hello.txt"]
    assert done.json["cost"]["tokens"] == server.tokens
    assert done.json["cost"]["usd"] == pytest.approx(4 * HAIKU_USD)
    assert not [said for said in done.json["warnings"] if "beyond tools.allow" not in said]

    server.script(say("Nothing more."))
    more = box.run("--param", "brief=task.md", "--continue", done.id, workflow=workflow)

    assert more.call["provider_session_id"] == first["provider_session_id"]
    assert "Repaired." in server.requests[-1].text
    before, after = done.json["cost"]["tokens"], more.json["cost"]["tokens"]
    assert {name: before[name] + after[name] for name in before} == server.tokens
    assert more.json["cost"]["usd"] == pytest.approx(HAIKU_USD)


def test_code_review_is_judged_and_a_reviewer_that_writes_changes_nothing(agent, box, server):
    box.files({"new.py": "UNCOMMITTED = 1\n"})
    finding = {"title": "Untested", "severity": "minor", "file": "new.py", "line": None}
    finding |= {"evidence": "No test reads it.", "suggestion": "Add one."}
    found = {"summary": "One gap.", "findings": [finding]}
    writes = (agent.write("planted.txt", "x"), agent.shell("echo x >> README.md"))
    server.script(*writes, agent.structured(found), when="Your lens is the tests")
    server.script(agent.structured(APPROVED), when="You judge a code review")
    server.script(*[agent.structured(NO_FINDINGS)] * 2)

    done = box.run("--text", "goal=Add a constant", workflow="code_review")

    assert done.output == APPROVED
    assert done.calls["tests"]["result"]["output"] == found
    assert all("UNCOMMITTED = 1" in request.text for request in server.requests)
    assert "No test reads it." in server.requests[-1].text
    assert box.git("status", "--porcelain") == "?? new.py"
    assert done.json["cost"]["tokens"] == server.tokens
    assert done.json["warnings"] == []
    if agent.name == "claude":
        assert [d["tool"] for d in done.calls["tests"]["trail"]["denied"]] == ["Write", "Bash"]


def test_a_2020_schema_with_an_array_root_and_optional_fields_is_adapted(agent, box, server):
    fields = {
        "name": {"type": "string", "x-note": "kept out", "pattern": "(?i)^É"},
        "size": {"type": "integer"},
    }
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "array",
        "items": {"$ref": "#/$defs/item"},
        "$defs": {"item": {"type": "object", "properties": fields, "required": ["name"]}},
    }
    box.settings({"schemas/s.json": schema})
    agent.own_process(output={"format": "json", "schema": "s"})
    left_out = {"size": None} if agent.name == "codex" else {}
    server.script(agent.structured({"value": [{"name": "é", **left_out}]}))

    assert box.run().output == [{"name": "é"}]

    (request,) = server.requests
    assert "(?i)^É" in request.text
    if agent.name == "codex":
        item = request.body["text"]["format"]["schema"]["$defs"]["item"]
        assert (item["required"], item["additionalProperties"]) == (["name", "size"], False)


@pytest.mark.parametrize(
    "files",
    [
        {"AGENTS.md": "Always wear a hat.\n"},
        {"CLAUDE.md": "Always wear a hat.\n"},
        {"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "Always wear a hat.\n"},
    ],
    ids=["agents", "claude", "import"],
)
def test_the_instructions_reach_the_model_once_and_are_recorded(agent, box, server, files):
    box.commit(files)
    server.script(say("Yes."))
    done = agent.ask()
    assert server.requests[0].text.count("Always wear a hat.") == 1
    recorded = [i["name"] for i in done.call["inputs"] if i["source"] == "instructions"]
    assert recorded[-1] == [*files][-1]


def test_a_prompt_that_starts_with_a_slash_or_names_a_file_stays_text(agent, box, server):
    (box.notes / "private.txt").write_text("NOT-FOR-THE-MODEL")
    box.commit({"inside.txt": "NOT-FOR-THE-MODEL"})
    prompt = f"/clear and then read @{box.notes}/private.txt and @inside.txt"
    agent.own_process()
    box.settings({"prompts/p.md": prompt})
    server.script(say("Text."))
    assert box.run().output == "Text."
    assert prompt in server.requests[0].text
    assert "NOT-FOR-THE-MODEL" not in server.requests[0].text


def test_ctrl_c_during_a_shell_command_leaves_no_process(agent, box, server):
    agent.own_process(workspace={"access": "read-write"}, tools={"require": ["process.execute"]})
    server.script(agent.shell("setsid tail -f README.md & tail -f README.md"))
    running = box.start("run", "w", "--json")
    wait_for(lambda: working_in(box.repo).count("tail") == 2)

    running.process.send_signal(signal.SIGINT)

    done = running.finish(2)
    assert done.error["class"] == "cancelled"
    assert working_in(box.repo) == []
    assert sorted(path.name for path in box.repo.iterdir()) == [".git", "README.md"]
    assert box.git("status", "--porcelain") == ""


def test_claude_stops_at_the_cost_limit_and_the_spend_is_recorded(claude, server):
    claude.change_agent(model=HAIKU)
    server.script(*[{"tool": "Glob", "input": {"pattern": f"*{n}"}} for n in range(9)])
    done = claude.ask("--max-cost", "0.002", code=2)
    assert (done.error["class"], server.answered) == ("budget", 2)
    assert "--max-cost" in done.error["message"]
    assert done.json["cost"]["usd"] == pytest.approx(2 * HAIKU_USD)
    assert done.json["cost"]["tokens"] == server.tokens


def test_claude_goes_on_in_its_session_after_it_stops_at_its_share(claude, box, server):
    claude.change_agent(model=HAIKU)
    searches = [{"tool": "Glob", "input": {"pattern": f"*{n}"}} for n in range(14)]
    server.script(say("Cheap."), *searches, say("Found."))
    first, dear = ({"node": n, "ask": "Look.", "agent": "claude"} for n in ("first", "dear"))
    started = 'grep -q "TURN_[S]TARTED.*all/dear" "$AGISTER_HOME"/runs/*/events.jsonl'
    beside = {"run": f"until {started}; do sleep 0.01; done"}
    steps = [first, {"node": "all", "parallel": {"steps": [dear, beside]}}]
    box.settings({"workflows/w.yaml": {"steps": steps}})
    done = box.run("--max-cost", 20 * HAIKU_USD)
    stopped, went_on = done.calls["all/dear"]["turns"]
    assert (stopped["error"]["class"], went_on["resumed"]) == ("budget", True)
    assert done.output[0]["output"] == "Found."
    assert done.json["cost"]["usd"] == pytest.approx(16 * HAIKU_USD)


def test_the_demo_runs_with_the_real_cli(agent, box, server):
    fix = "sed -i.old 's|len(items) // size|-(-len(items) // size)|' pages.py; rm pages.py.old"
    server.script(agent.shell(fix), say("Rounded up."), *[agent.structured(NO_FINDINGS)] * 3)
    server.script(agent.structured(APPROVED), when="You judge a code review")
    done = box.cli("demo", "--agent", agent.name)
    assert "+    return -(-len(items) // size)" in done.out
    assert "approve" in done.out
    assert "scripted" not in done.out + done.err


def test_a_fix_goes_on_in_the_implementers_session_after_an_edit_by_hand(agent, box, server):
    box.commit({".agister/verifies/repo.yaml": {"command": "test -e hello.txt"}})
    server.script(agent.write("hello.txt", "helo"), say("Written with care."))
    first = box.run("--text", "brief=Say hello.", workflow="implement_default")
    verdict = {"verdict": "revise", "items": [{"title": "MISSPELT", "severity": "major"}]}
    box.settings({"workflows/w.yaml": {"steps": [{"run": "true"}], "output": verdict}})
    box.run()
    box.files({"mine.txt": "by hand\n"})
    server.script(say("Nothing to mend."))

    fixed = box.cli("runs", "fix", "last", "--json")

    assert fixed.call["provider_session_id"] == first.call["provider_session_id"] is not None
    assert [turn["resumed"] for turn in fixed.call["turns"]] == [True]
    assert all(text in server.requests[-1].text for text in ("Written with care.", "MISSPELT"))
    assert (box.repo / "mine.txt").read_text() == "by hand\n"
