"""What a failure does to the steps after it, and to the worktree."""

import signal

from support.steps import statuses, walk


def test_revert_takes_back_only_the_steps_own_changes_and_keeps_their_patch(box):
    box.commit({".gitignore": "*.env\n", "old": "old\n"})
    box.files({"keys.env": "secret\n", "mine": "mine\n"})
    box.agent("a", "echo call > README.md; rm old mine; : > .gitignore; echo x > new; exit 1")
    done = walk(
        box,
        """
        steps:
          - {node: kept, run: echo kept >> README.md, access: read-write}
          - {node: call, ask: Break it., agent: a, access: read-write, on_failure: revert}
          - node: command
            run: mkdir -p d/e; echo x > d/e/f; chmod +x old; echo built > out.env; exit 1
            access: read-write
            on_failure: revert
          - node: group
            on_failure: revert
            repeat:
              max: 2
              until: "false"
              steps:
                - {node: good, run: echo pass >> old, access: read-write}
                - {node: bad, run: echo bad >> old; exit 1, access: read-write, on_failure: revert}
          - {node: stays, run: echo stays > stays; exit 1, access: read-write, on_failure: continue}
          - {node: fine, run: echo fine > fine, access: read-write, on_failure: revert}
        output: ["${steps.call.status}", "${steps.command.output.exit_code}"]
        """,
    )

    assert done.output == ["failed", 1]
    assert done.json["files_changed"] == ["README.md", "fine", "stays"]
    held = {p.name: p.read_text() for p in box.repo.iterdir() if p.name != ".git"}
    assert held == {
        ".gitignore": "*.env\n",
        "README.md": "A repository.\nkept\n",
        "old": "old\n",
        "keys.env": "secret\n",
        "out.env": "built\n",
        "mine": "mine\n",
        "stays": "stays\n",
        "fine": "fine\n",
    }
    assert box.git("diff", "--name-only") == "README.md"
    reverted = [state["step"] for state in done.record["steps"] if state["reverted"]]
    assert reverted == ["call", "command", "group", "group/1/bad", "group/2/bad"]
    assert len(done.json["warnings"]) == 6
    assert "+call" in (done.folder / "patches/call.patch").read_text()
    box.git("apply", done.folder / "patches/group.reverted.patch")
    assert (box.repo / "old").read_text() == "old\npass\npass\n"


def test_a_step_that_committed_is_not_reverted_and_ends_the_run(box):
    step = {"run": "echo a > a; git add a; git commit -qm A; exit 1", "access": "read-write"}

    done = walk(box, {"steps": [step | {"on_failure": "revert"}, {"run": "true"}]}, code=1)

    assert statuses(done) == {"1": "failed"}
    assert "cannot be taken back" in done.json["warnings"][0]
    assert (box.repo / "a").exists()


def test_the_timeout_of_a_step_or_child_may_be_tolerated_and_otherwise_ends_the_run(box):
    slow = {"run": "sleep 60", "on_failure": "continue"}
    box.settings({"workflows/slow.yaml": {"timeout": "50ms", "steps": [slow, {"run": "true"}]}})
    done = walk(
        box,
        """
        steps:
          - {node: command, run: sleep 60, timeout: 50ms, on_failure: continue}
          - {node: child, uses: workflow:slow, on_failure: continue}
          - {node: person, approve: "Go on?", timeout: 50ms, on_failure: continue}
          - {node: last, run: sleep 60, timeout: 50ms}
          - {node: never, run: "true"}
        """,
        code=2,
    )

    steps = ("command", "child", "child/1", "person", "last")
    assert statuses(done) == dict.fromkeys(steps, "interrupted")
    assert (done.error["class"], done.error["step"]) == ("timeout", "last")


def tolerant(step):
    group = {"parallel": {"require": "any", "max": 1, "steps": [step, {"run": "true"}]}}
    return {"steps": [group | {"on_failure": "revert"}, {"node": "after", "run": "true"}]}


def test_the_runs_own_timeout_is_never_tolerated(box):
    workflow = tolerant({"run": "sleep 60", "on_failure": "continue"}) | {"timeout": "100ms"}

    done = walk(box, workflow, code=2)

    assert done.error["class"] == "timeout"
    assert {"1/2", "after"}.isdisjoint(statuses(done))


def test_the_runs_own_budget_is_never_tolerated(box):
    script = {"*": [{"answer": "Done.", "cost_usd": 2}]}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": script}})
    ask = {"ask": "Work.", "agent": "a", "on_failure": "continue"}

    done = walk(box, tolerant({"repeat": {"max": 3, "steps": [ask]}}), "--max-cost", "1", code=2)

    assert done.error["class"] == "budget"
    assert done.json["cost"]["usd"] == 2
    assert {"1/2", "after"}.isdisjoint(statuses(done))


def test_a_cancel_is_never_tolerated_and_takes_nothing_back(box):
    work = 'echo a > a; echo up > "$NOTES/up"; sleep 60'
    step = {"run": work, "access": "read-write", "on_failure": "revert"}
    box.settings({"workflows/w.yaml": tolerant(step)})
    started = box.start("run", "w", "--json")
    box.note("up")

    started.process.send_signal(signal.SIGINT)
    done = started.finish(2)

    assert done.error["class"] == "cancelled"
    assert {"1/2", "after"}.isdisjoint(statuses(done))
    assert done.json["files_changed"] == ["a"]


def test_the_warning_for_a_tolerated_failure_names_no_flag(box):
    """Pages show warnings as they are stored."""
    box.settings({"agents/a.yaml": {"runtime": "claude-code"}})
    first = walk(box, {"steps": [{"run": "true"}]})
    step = {"node": "n", "ask": "Do it.", "agent": "a", "on_failure": "continue"}

    done = walk(box, {"steps": [step]}, "--reuse", first.id)

    assert "--agent" in done.call["result"]["error"]["message"]
    (warning,) = done.json["warnings"]
    assert "is not installed" in warning
    assert "--agent" not in warning
