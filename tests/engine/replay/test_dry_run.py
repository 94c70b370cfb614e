"""`--dry-run`, and the summary of what reuse saved."""

from support.replay.reuse import again, ask, misses, workflow
from support.worktrees import files_in


def test_a_dry_run_tells_what_would_happen_and_leaves_no_trace(box):
    def with_writer(text):
        write = ask("write", text, access="read-write")
        workflow(box, ask("plan"), ask("also"), write, ask("review"))
        script = {"*": [{"answer": "ok", "cost_usd": 0.25}], "write": [{"write": {"new": text}}]}
        box.settings({"agents/a.yaml": {"runtime": "scripted", "script": script}})

    with_writer("one")
    first = box.run()
    workflow_file = box.home / "workflows/w.yaml"
    workflow_file.write_text(workflow_file.read_text().replace('"one"', '"two"'))
    before = files_in(box.root)
    told = again(box, "--dry-run").json
    assert [(step["step"], step["action"]) for step in told["steps"]] == [
        ("plan", "reuse"),
        ("also", "reuse"),
        ("write", "run"),
        ("review", "undecided"),
    ]
    assert told["steps"][2]["reason"] == "its prompt changed"
    assert "what write changed in new; pass --rewind" in told["rewind"]
    text = box.cli("run", "--reuse", "last", "--rewind", "--dry-run").out
    assert "2 would be reused, 1 would run, 1 cannot be told yet" in text
    assert "would save 2 calls, $0.50 and " in text
    assert "pass --rewind" not in text
    assert files_in(box.root) == before

    done = again(box, "--rewind")
    seconds = sum(call["result"]["timing"]["seconds"] for call in first.record["calls"][:2])
    saved = done.json["reuse"]["saved"]
    assert (saved["cost"]["usd"], saved["seconds"]) == (
        0.75,
        round(seconds + first.calls["review"]["result"]["timing"]["seconds"], 3),
    )
    assert done.json["cost"]["usd"] == 0
    assert f"reuse of run {first.id} saved 3 calls, $0.75 and " in done.err


def test_a_dry_run_of_parallel_steps_foresees_what_the_run_does(box):
    def with_prompt(text):
        check = {"node": "check", "run": "true", "access": "read-only"}
        workflow(box, {"node": "all", "parallel": {"steps": [ask("look", text), check]}})

    with_prompt("One.")
    box.run()
    with_prompt("Two.")
    told = again(box, "--dry-run").json["steps"]
    assert [(step["step"], step["action"]) for step in told] == [
        ("all/look", "run"),
        ("all/check", "run"),
    ]
    assert {step["step"]: step["reason"] for step in told} == misses(again(box))
