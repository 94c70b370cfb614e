"""A goal from `add` to `done` with each real CLI, on the settings that `init` installs."""

import json

from support.delivery.goals import PASS, PLAN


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
