"""One council, with the real Claude Code and the real Codex as its members."""

from support.councils import claims, said, stances, step, vote
from support.real.agents import Codex

ADA, BEN = "A queue is enough.", "Cron misses runs."


def test_a_council_of_both_real_agents_debates_and_signs(claude, box, server, programs):
    (box.bin / "node").unlink()  # each of the two links it
    codex = Codex(box, server, programs)
    members = [
        {"name": "ada", "role": "designer", "agent": "claude"},
        {"name": "ben", "role": "critic", "agent": "codex"},
    ]
    box.settings({"councils/pair.yaml": {"members": members}})
    endorsed = stances(C1="endorse", C2="endorse")
    scenes = {  # by words of each task's prompt
        "Split its topic": said(steps=[step("look", "ben")]),
        "Do the step that": said(result="Looked.", notes=["It is small."], sources=[]),
        "Add a step only": said(steps=[]),
        "Check the other members": said(challenges=[]),
        "Take a stance": endorsed,
        "Write the document that": said(text="Use a queue.", sources=[]),
        "against the board": vote("sign"),
    }
    scripted = server.reply_to

    def reply_to(request):
        """The two ask at once, and each has its own form of answer."""
        agent, claim = (claude, ADA) if "messages" in request.body else (codex, BEN)
        scripted(request)
        for words, scene in (scenes | {"now starts its debate": claims(claim)}).items():
            if words in request.text:
                return agent.structured(scene["answer"])
        return {"status": 400}

    server.reply_to = reply_to

    done = box.cli("council", "Queue or cron?", "--council", "pair", "--json")

    (council,) = done.record["councils"]
    seated = [(m["runtime"], m["absences"]) for m in council["members"]]
    assert seated == [("claude-code", []), ("codex", [])]
    argued = [(c["member"], c["text"], c["status"]) for c in council["claims"]]
    assert argued == [("ada", ADA, "agreed"), ("ben", BEN, "agreed")]
    (draft,) = council["drafts"]
    assert [v["vote"] for v in draft["votes"]] == ["sign", "sign"]
    assert council["signed"] is True
    assert any("It is small." in r.text for r in server.requests if "messages" in r.body)
    assert box.git("status", "--porcelain") == ""
