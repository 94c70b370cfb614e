"""Sessions across steps, reuse and resume, with each real CLI."""

import signal

import pytest

from support.box import wait_for
from support.real.agents import say

NO_FINDINGS = {"summary": "Sound.", "findings": []}
MAJOR = {"title": "Too quiet", "severity": "major", "ruling": "fix", "file": "hello.txt"}
MAJOR |= {"line": 1, "reason": "It whispers.", "action": "SHOUT-IT", "raised_by": ["design"]}
REVISE = {"verdict": "revise", "summary": "Not yet.", "items": [MAJOR]}
APPROVED = {"verdict": "approve", "summary": "Fine.", "items": []}
REPLY_USD = 0.00128  # at $1, $0.10 and $5 a million tokens


@pytest.fixture(autouse=True)
def _priced(agent):
    prices = {"prices": {"input": 1, "cached": 0.1, "output": 5}}
    agent.change_agent(**({"model": "claude-haiku-4-5"} if agent.name == "claude" else prices))


def assert_charged(done, server, replies):
    each = {name: total // server.answered for name, total in server.tokens.items()}
    assert done.json["cost"]["tokens"] == {name: n * replies for name, n in each.items()}
    assert done.json["cost"]["usd"] == pytest.approx(replies * REPLY_USD)


def two_steps(agent, **process):
    """Workflow `w`: its second step goes on in the session of its first."""
    step = {"agent": agent.name}
    steps = [
        {"node": "first", "uses": "process:first", **step},
        {"node": "second", "uses": "process:second", "session": "first", **step},
    ]
    agent.box.settings({"workflows/w.yaml": {"steps": steps}})
    for name in ("first", "second"):
        agent.box.settings(
            {
                f"prompts/{name}.md": f"Do the {name} thing.\n",
                f"processes/{name}.yaml": {"prompt": name, "session": "resumable", **process},
            }
        )


def test_a_revision_goes_on_in_the_implementers_session_and_reuse_asks_nothing(agent, box, server):
    box.cli("init", "--repo", "--yes", "--command", "grep -qi hello hello.txt")
    server.script(agent.write("hello.txt", "hello"), say("Whispered."))
    server.script(agent.shell("echo HELLO > hello.txt"), say("Shouted."))
    server.script(*[agent.structured(NO_FINDINGS)] * 6, when="Your lens is")
    server.script(*map(agent.structured, (REVISE, APPROVED)), when="You judge a code review")

    given = ("--text", "brief=Write hello.txt", "--agent", agent.name)
    done = box.run(*given, workflow="implement_reviewed")

    first, revision = (call for call in done.record["calls"] if call["attempts"])
    assert (done.output, (box.repo / "hello.txt").read_text()) == (APPROVED, "HELLO\n")
    assert revision["turns"][0]["resumed"]
    assert revision["provider_session_id"] == first["provider_session_id"] is not None
    asked = next(r.text for r in server.requests if "Your change was reviewed" in r.text)
    assert (asked.count("Whispered."), "SHOUT-IT" in asked) == (1, True)
    assert revision["result"]["cost"]["usd"] == pytest.approx(2 * REPLY_USD)
    assert_charged(done, server, 12)

    (box.repo / "hello.txt").unlink()
    again = box.run("--reuse", done.id, workflow="implement_reviewed")

    assert len(server.requests) == server.answered == 12
    assert (again.output, (box.repo / "hello.txt").read_text()) == (APPROVED, "HELLO\n")
    assert again.json["cost"]["usd"] == 0


def test_a_session_that_went_further_is_begun_anew_from_the_record(agent, box, server):
    two_steps(agent)
    server.script(say("FIRST-ANSWER"), say("DROPPED-ANSWER"), say("Done otherwise."))
    before = box.run()
    session = before.calls["first"]["provider_session_id"]
    assert before.calls["second"]["provider_session_id"] == session
    box.settings({"prompts/second.md": "Do another thing.\n"})

    done = box.run("--reuse", before.id)

    second, asked = done.calls["second"], server.requests[-1].text
    assert (done.output, len(server.requests)) == ("Done otherwise.", 3)
    assert second["provider_session_id"] not in (session, None)
    assert not second["turns"][0]["resumed"]
    for known in ("Do the first thing.", "FIRST-ANSWER", "Do another thing."):
        assert asked.count(known) == 1
    assert "DROPPED-ANSWER" not in asked
    assert "Do the second thing." not in asked
    assert_charged(done, server, 1)


def test_a_resume_after_ctrl_c_goes_on_in_the_same_session(agent, box, server):
    two_steps(agent, workspace={"access": "read-write"}, tools={"require": ["process.execute"]})
    server.script(say("FIRST-ANSWER"), agent.shell("echo HALF > half.txt; tail -f README.md"))
    running = box.start("run", "w", "--json")
    wait_for((box.repo / "half.txt").exists)
    running.process.send_signal(signal.SIGINT)
    stopped = running.finish(2)
    server.script(agent.write("rest.txt", "x"), say("Finished."))

    done = box.cli("runs", "resume", stopped.id, "--json")

    second, asked = done.calls["second"], server.requests[2].text
    assert (done.output, len(server.requests)) == ("Finished.", 4)
    assert second["turns"][-1]["resumed"]
    assert second["provider_session_id"] == stopped.calls["first"]["provider_session_id"]
    assert asked.count("FIRST-ANSWER") == 1
    assert "echo HALF > half.txt" in asked
    assert done.json["files_changed"] == ["half.txt", "rest.txt"]
    spent = [
        turn["cost"]["known_usd"]
        for turn in (*stopped.events("TURN_ENDED"), *done.events("TURN_ENDED"))
    ]
    assert sum(spent) == pytest.approx(4 * REPLY_USD)
