"""A goal from `add` to `done` with each real CLI, on the settings that `init` installs."""

import json

from support.delivery.goals import PASS, PLAN, in_round, set_up_goals


def test_a_goal_is_planned_implemented_judged_and_merged(agent, box, server):
    runtime = {"claude": "claude-code", "codex": "codex"}[agent.name]
    box.settings({"agents/default.yaml": {"runtime": runtime}})
    box.settings({"verifies/repo.yaml": {"command": "grep hello hello.txt"}})
    base = box.git("rev-parse", "HEAD")
    goal = box.cli("goals", "add", "Write hello.txt.", "--json").json["goal_id"]
    identity = {"goal": goal, "round": 1, "commit": base}
    items = {"goal_plan.1": {"outcome": "done", "evidence": "hello.txt"}}
    server.script(agent.structured(identity | PLAN["answer"]), when="This is the plan step")
    server.script(
        agent.write("hello.txt", "hello"),
        agent.structured(identity | {"summary": "Written.", "items": items}),
        when="This is the implement step",
    )
    scripted = server.reply_to

    def reply_to(request):
        """The commit to judge is not known until it is made."""
        if any(f"This is the {role} step" in request.text for role in ("quality", "governance")):
            commit = box.git("rev-parse", "HEAD", cwd=box.home / "worktrees" / goal)
            server.script(agent.structured(identity | PASS["answer"] | {"commit": commit}))
        return scripted(request)

    server.reply_to = reply_to

    box.cli("goals", "work")
    box.cli("goals", "accept", goal)

    shown = box.cli("goals", "show", goal, "--json").json
    head, (round,) = box.git("rev-parse", "HEAD"), shown["rounds"]
    assert shown["status"] == "done", json.dumps(shown["error"])
    assert (box.repo / "hello.txt").read_text() == "hello\n"
    assert [item["outcome"] for item in round["checklist"]] == ["done"]
    judges = ("verify", "goal_quality", "goal_governance")
    verdicts = [(v["source"], v["passed"], v["commit"]) for v in round["verdicts"]]
    assert verdicts == [(judge, True, head) for judge in judges]


def test_governance_edits_and_asks_for_a_follow_up(agent, box, server):
    runtime = {"claude": "claude-code", "codex": "codex"}[agent.name]
    binding = {"skill": "governance", "may_ask": ["follow_up", "new_round"]}
    roles = {"governance": {"access": "read-write"}}
    set_up_goals(box, roles=roles, bindings={"governance": {"enter": [binding]}})
    box.settings({"agents/default.yaml": {"runtime": runtime}})
    goal = box.cli("goals", "add", "Do the work.", "--json").json["goal_id"]
    scripted, seen = server.reply_to, set()

    def reply_to(request):
        for number in {n for n in (1, 2) if in_round(n) in request.text} - seen:
            seen.add(number)
            commit = box.git("rev-parse", "HEAD", cwd=box.home / "worktrees" / goal)
            answer = PASS["answer"] | {"goal": goal, "round": number, "commit": commit}
            answer |= {"new_round": None, "commit_message": None, "follow_up": ["Document it."]}
            edits = [agent.write("NOTICE", "ours")] if number == 1 else []
            server.script(*edits, agent.structured(answer), when=in_round(number))
        return scripted(request)

    server.reply_to = reply_to

    edited, follow_up = box.cli("goals", "work", "--json").json["goals"]
    box.cli("goals", "accept", goal)

    assert [each["kind"] for each in edited["rounds"]] == ["request", "edit"], edited["error"]
    assert (box.repo / "NOTICE").read_text() == "ours\n"
    assert follow_up["request"] == "Document it."
