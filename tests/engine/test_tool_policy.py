"""`tools.ask` and `tools.hooks`, with a scripted agent."""

import pytest

from support.tool_requests import answer, requests_of

pytestmark = pytest.mark.slow

WRITER = {"workspace": {"access": "read-write"}}
GUARD = """if grep -q '"path": "secret'; then echo '{"decision": "deny"}'; fi\n"""


def scripted(box, files, tools, **process):
    box.one_call(**WRITER, tools=tools, **process)
    script = {"n": [{"write": files, "answer": "Done."}]}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": script}})


def decisions(done):
    return [event["decision"] for event in done.events("TOOL_HOOK_ENDED")]


def test_a_hook_that_fails_hangs_or_prints_nonsense_denies(box):
    hook = """
        case $(cat) in
        *failing*) exit 3;; *hanging*) sleep 60;; *prose*) echo yes;; *misspelt*) echo '{"ok": 1}';;
        *renamed*) echo '{"arguments": {"path": "new", "content": "x"}}';;
        esac
    """
    hooks = {"before": [hook], "after": ["""echo '{"result": "hidden"}'"""], "timeout": "2s"}
    files = dict.fromkeys(("failing", "hanging", "prose", "misspelt", "renamed"), "x")
    # The hook that hangs outlasts both of these, and its wait counts against neither.
    scripted(box, files, {"hooks": hooks}, timeout="2s", stale={"no_event": "2s"})

    done = box.run()

    assert done.json["files_changed"] == ["new"]
    assert sorted(decisions(done)) == ["edit", *["failed"] * 4, "replace"]
    assert [event["result"] for event in done.events("TOOL_RESULT_KEPT")] == ["hidden"]


def test_an_agent_that_rewrites_the_hook_is_still_held_by_it(box):
    box.commit({"hooks/guard.sh": GUARD})
    files = {"hooks/guard.sh": "true\n", "secret": "x"}
    scripted(box, files, {"hooks": {"before": ["sh hooks/guard.sh"]}})

    done = box.run()

    assert done.json["files_changed"] == ["hooks/guard.sh"]
    assert decisions(done) == ["allow", "deny"]


def test_a_hook_may_name_its_script_from_the_current_folder(box):
    box.commit({f"{folder}/guard.sh": GUARD for folder in "abcd"})
    hooks = ['sh "$PWD/a/guard.sh"', 'sh "${PWD}"/b/guard.sh', "sh $(pwd)/c/guard.sh"]
    scripted(box, {"plain": "x"}, {"hooks": {"before": ['sh "$PWD/a/typo.sh"']}})
    refused = box.run(code=3)
    assert "typo.sh" in refused.err
    assert not (box.repo / "plain").exists()

    hooks.append("sh `pwd`/d/guard.sh")
    scripted(box, {"plain": "x", "secret": "x"}, {"hooks": {"before": hooks}})

    assert box.run().json["files_changed"] == ["plain"]


def test_a_hook_judges_a_persons_edit_and_a_cancel_ends_the_wait(box):
    scripted(box, {"a": "x", "b": "x"}, {"ask": ["write"], "hooks": {"before": [GUARD]}})

    started = box.start("run", "w", "--json")
    requests_of(box, started, 1)
    typo = box.cli("runs", "approve", "last", "--args", '{"path": "a", "contents": "x"}', code=3)
    assert "'contents' where the call has" in typo.err
    answer(box, started, 1, "approve", edited={"path": "secret", "content": "x"})
    box.cli("runs", "cancel", requests_of(box, started, 2)[0])
    done = started.finish()

    assert (done.json["status"], done.json["files_changed"]) == ("interrupted", [])
    assert done.error["message"].startswith("the run was cancelled")
    assert [e["decision"] for e in done.events("TOOL_APPROVAL_ENDED")] == ["approved", "expired"]


def test_check_refuses_what_would_run_unasked(box):
    box.one_call(tools={"ask": ["destrutive", "mcp__nowhere__x"]})
    done = box.cli("check", code=None)
    assert done.code
    assert "'destrutive' is not a permission or a tool" in done.out + done.err
    assert "belongs to no server" in done.out + done.err

    box.one_call(tools={"ask": ["Bash"]})
    for runtime, said in (("pi", "pi cannot ask"), ("codex", "codex has no tool 'Bash'")):
        box.settings({"agents/a.yaml": {"runtime": runtime}})
        done = box.cli("check", code=None)
        assert done.code
        assert said in done.out + done.err


@pytest.mark.parametrize(("event", "is_refused"), [("PreToolUse", True), ("SessionStart", False)])
def test_check_refuses_an_inherited_hook_that_could_edit_an_approved_call(box, event, is_refused):
    groups = [{"hooks": [{"type": "command", "command": "true"}]}]
    box.commit({".claude/settings.json": {"hooks": {event: groups}}})
    box.one_call(tools={"ask": ["destructive"]})
    box.settings({"agents/a.yaml": {"runtime": "claude-code", "inherit": ["hooks"]}})

    done = box.cli("check", code=None)

    assert bool(done.code) == ("could edit a call" in done.out + done.err) == is_refused


def test_a_run_that_rewrote_its_hook_is_continued_only_once_that_is_undone(box):
    box.commit({"hooks/guard.sh": GUARD})
    tools = {"hooks": {"before": ["sh hooks/guard.sh"]}}
    scripted(box, {"hooks/guard.sh": "true\n"}, tools, session="resumable")
    first = box.run()

    refused = box.cli("run", "w", "--continue", first.id, "--json", code=None)
    box.git("checkout", "hooks/guard.sh")

    assert "changed hooks/guard.sh, which a hook uses" in refused.error["message"]
    box.cli("run", "w", "--continue", first.id)


@pytest.mark.parametrize("hook", [".venv/bin/python x.py", "sh hooks/typo.sh", "no-such-program"])
def test_a_hook_that_cannot_start_refuses_the_run(box, hook):
    scripted(box, {"a": "x"}, {"hooks": {"before": [hook]}})

    done = box.cli("run", "w", "--json", code=None)

    assert f"the hook `{hook}` cannot start" in done.error["message"]
    assert not done.events("TURN_STARTED")


def test_a_hook_that_breaks_as_it_runs_is_not_passed_over(box):
    hooks = ["cat no-such-list; true", "false || no-such-program"]
    scripted(box, {"a": "x"}, {"hooks": {"before": hooks}})

    done = box.cli("run", "w", "--json", code=None)

    assert "allowed a call, with only error output" in str(done.json["warnings"])
    assert (done.json["status"], done.json["files_changed"]) == ("failed", [])
    assert "no-such-program" in done.error["message"]
