"""A research council of the real Claude Code and Codex, with a helper and a sub-council."""

import threading

from support.councils import said, stances, step, vote
from support.mock_web import MockWeb
from support.real.agents import Codex
from support.real.mcp import tool_call
from support.reports import outline, prose, review

ADA, BEN = "A queue is enough.", "Cron misses runs."
PAGE = "In our trial, cron missed 14 of 365 nightly runs."
TRUE, FALSE = "cron missed 14 of 365 nightly runs", "cron missed every nightly run"
HELPED, ADVISED = "The table agrees with the trial.", "Compare missed runs first."


def use(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def found(text, **fields):
    return said(**{"result": text, "notes": [], "sources": []} | fields)


def claim(text, *quotations):
    cited = [{"source": 1, "quotation": each} for each in quotations]
    return said(claims=[{"text": text, "evidence": "Seen.", "sources": [], "citations": cited}])


def scenes(web):
    """Give each call its replies, by words of its prompt and its member. The last one repeats."""
    trial = web.serve("/trial", PAGE)
    table = web.serve("/runs.csv", "scheduler,missed\ncron,14\nqueue,0\n", "text/csv")
    scout = {"name": "scout", "role": "scout", "instructions": "Read the table."}
    return {
        ("Split its topic", "ada"): [
            use("subcouncil", task="What matters most?", mode="chat", size=2),
            use("await_agents"),
            said(steps=[step("look", "ben")]),
        ],
        ("You write for a council", "sub1-chair"): [said(text=ADVISED, sources=[])],
        ("`sign` if it answers the topic", "sub1-"): [vote("sign")],
        ("Do the step that", "ben"): [
            use("web_fetch", url=trial),
            use("spawn_agents", agents=[scout]),
            use("await_agents"),
            use("post_note", text="It is small."),
            found("Looked."),
        ],
        ("Do the step that", "scout"): [use("web_fetch", url=table), found(HELPED)],
        ("Add a step only", ""): [said(steps=[])],
        ("now starts its debate", "ada"): [claim(ADA, FALSE)],
        ("now starts its debate", "ben"): [claim(BEN, TRUE)],
        ("Check the other members", ""): [said(challenges=[])],
        ("Take a stance", ""): [stances(C1="endorse", C2="endorse")],
        ("You plan a council's report", ""): [outline("ada", "ben")],
        ("You write one section", "ada"): [said(text=f"{prose(250)} Cron missed 14 runs [1].")],
        ("You write one section", "ben"): [said(text=f"{prose(250, 'cron')} It fails [2].")],
        ("You write the summary", ""): [said(text="Use a queue [1].")],
        ("You review a council's report", ""): [review(95)],
        ("against the board", ""): [vote("sign")],
    }


def test_both_real_agents_research_debate_and_sign_a_report(claude, box, server, programs):
    (box.bin / "node").unlink()  # each of the two links it
    codex = Codex(box, server, programs)
    members = [
        {"name": "ada", "role": "designer", "agent": "claude"},
        {"name": "ben", "role": "researcher", "agent": "codex"},
    ]
    scripted, lock = server.reply_to, threading.Lock()

    def reply_to(request):
        """Several ask at once, and each CLI has its own form of answer."""
        agent, runtime = (claude, "claude-code") if "messages" in request.body else (codex, "codex")
        scripted(request)
        for (words, member), replies in script.items():
            if words in request.text and f"You are {member}" in request.text:
                with lock:
                    reply = replies.pop(0) if replies[1:] else replies[0]
                if "answer" in reply:
                    return agent.structured(reply["answer"])
                return tool_call(runtime, "council", reply["tool"], **reply["arguments"])
        return {"status": 400}

    server.reply_to = reply_to
    with MockWeb() as web:
        script = scenes(web)
        guardrails = {"network": web.network, "max_review_rounds": 1}
        pair = {"members": members, "mode": "research", "depth": "brief", "guardrails": guardrails}
        box.settings({"councils/pair.yaml": pair})

        done = box.cli("council", "Queue or cron?", "--council", "pair", "--json")

    council, sub = done.record["councils"]
    seated = [(m["runtime"], m["absences"]) for m in council["members"]]
    assert seated == [("claude-code", []), ("codex", [])]
    assert (sub["parent"], sub["signed"]) == (council["step"], True)
    assert [(h["name"], h["result"]) for h in council["helpers"]] == [("scout", HELPED)]
    read = [(s["number"], s["member"], s["reference"]) for s in council["sources"]]
    assert read == [(1, "ben", f"{web.url}/trial"), (2, "scout", f"{web.url}/runs.csv")]
    assert len(web.requests) == 2

    def was_told(member, *words):
        texts = (request.text for request in server.requests)
        return any(all(each in text for each in (f"You are {member}.", *words)) for text in texts)

    assert was_told("ada", "Split its topic", ADVISED)
    assert was_told("ben", "Do the step that", PAGE, HELPED)
    assert was_told("ada", "It is small.")

    argued = [(c["member"], c["text"], c["status"]) for c in council["claims"]]
    assert argued == [("ada", ADA, "agreed"), ("ben", BEN, "agreed")]
    checked = [(c["quotation"], c["found"]) for k in council["claims"] for c in k["citations"]]
    assert checked == [(FALSE, False), (TRUE, True)]
    turns = done.calls[next(step for step in done.calls if "/claim/" in step and "ada" in step)]
    assert [turn["kind"] for turn in turns["turns"]] == ["first", "follow_up"]
    assert "quotation not found" in box.cli("runs", "render", done.id).out

    assert council["report"]["passed"] is True
    (draft,) = council["drafts"]
    assert [v["vote"] for v in draft["votes"]] == ["sign", "sign"]
    assert council["signed"] is True
    entries = box.cli("runs", "ledger", done.id, "--json").json["entries"]
    assert len(entries) == 7
    assert {(each["peer"], each["status"]) for each in entries} == {("council", "completed")}
    assert box.git("status", "--porcelain") == ""
