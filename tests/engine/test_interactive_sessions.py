"""`runs open` and `chat` on a terminal, with a Claude Code that is a shell script."""

import json
import signal
import termios

import pytest

from support.box import is_alive, wait_for
from support.delivery.goals import set_up_goals
from support.fakes.claude_turns import SESSION
from support.forks import checkouts
from support.interactive import at_terminal, by_hand, fake_claude, left_open
from support.web.server import serving

pytestmark = pytest.mark.slow
OPEN = ("runs", "open", "last")
WRITE = {"node": "write", "ask": "Write.", "agent": "a", "access": "read-write"}
CHECK = {"node": "check", "run": "test -e mine.txt"}


def stopped_run(box, *flags, steps=(WRITE, CHECK), code=1, **agent):
    """Run a writer, and a check that fails until a person has added `mine.txt`."""
    fake_claude(box, **agent)
    (box.notes / "write.sh").write_text("echo agent > theirs.txt")
    box.files({".agister/workflows/w.yaml": {"steps": steps}})
    return box.run(*flags, code=code)


def resume(box, name="last", *flags, code=0):
    return box.cli("runs", "resume", name, "--json", *flags, code=code)


def folder_of(run):
    return {path: path.read_bytes() for path in run.folder.rglob("*") if path.is_file()}


def test_an_open_is_a_linked_run_and_a_resume_takes_only_what_it_recorded(box):
    failed = stopped_run(box, model="m", effort="high", env={"MY_API_KEY": "sk-very-secret-1"})
    sealed = folder_of(failed)
    script = 'echo mine > mine.txt; echo "$MY_API_KEY" > "$NOTES/key"; : < /dev/tty'

    opened = by_hand(box, script, *OPEN)

    assert box.note("session.args") == f"--resume {SESSION} --model m --effort high"
    assert box.note("key") == "sk-very-secret-1"
    assert opened.call["environment"] == failed.calls["write"]["environment"]
    assert "sk-very-secret-1" not in (opened.folder / "events.jsonl").read_text()
    assert (opened.json["files_changed"], opened.json["cost"]["usd"]) == (["mine.txt"], None)
    assert "cost unknown" in opened.err
    assert f"runs resume {failed.id}" in opened.err
    assert folder_of(failed) == sealed
    box.cli("runs", "verify", failed.id, opened.id)
    edges = box.cli("runs", "lineage", failed.id, "--json").json["edges"]
    assert edges == [{"parent": failed.id, "child": opened.id, "kind": "open"}]

    by_hand(box, "git add mine.txt; git commit -qm Mine", *OPEN)
    box.files({"unrecorded.txt": "x"})
    assert "--allow-dirty" in resume(box, code=3).error["message"]
    box.files({"unrecorded.txt": None})
    resumed = resume(box)

    assert resumed.calls["write"]["reused_from"] == failed.id
    assert "these steps stand unchecked: write" in resumed.err
    total = box.cli("runs", "stats", "--workflow", "open", "--json").json["total"]
    assert (total["count"], total["pass_rate"]) == (2, None)
    assert resumed.json["files_changed"] == ["mine.txt", "theirs.txt"]


def test_an_edit_made_before_the_open_is_not_passed_off_as_its_own(box):
    stopped_run(box)
    box.files({"earlier.txt": "x"})

    assert by_hand(box, "echo mine > mine.txt", *OPEN).json["files_changed"] == ["mine.txt"]
    assert resume(box, code=3).error["class"] == "worktree"


@pytest.mark.parametrize("place", [(), ("--worktree",)], ids=["in place", "in a fork"])
@pytest.mark.parametrize("ending", ["closed", "killed"])
def test_an_open_keeps_others_out_and_loses_nothing_however_it_ends(box, ending, place):
    failed = stopped_run(box, *place)

    with left_open(box, "echo mine > mine.txt", *OPEN) as (person, pid):
        assert resume(box, failed.id, code=3).error["class"] == "in_use"
        assert by_hand(box, "", "runs", "open", failed.id, code=3).error["class"] == "in_use"
        if not place:
            assert box.run(code=3).error["class"] == "in_use"
        if ending == "closed":
            person.closes_the_terminal()
            assert person.done(2).json["files_changed"] == ["mine.txt"]
        else:
            person.process.kill()
        wait_for(lambda: not is_alive(pid))
    resumed = resume(box, failed.id)

    assert resumed.json["files_changed"] == ["mine.txt", "theirs.txt"]
    assert "+mine" in box.cli("runs", "patch", resumed.id).out
    assert (box.repo / "mine.txt").exists() == (not place)
    runs = box.cli("runs", "list", "--workflow", "open", "--json").out
    assert '"usd": null' in json.dumps(json.loads(runs))


def test_ctrl_c_is_the_programs_and_the_terminal_is_put_back_after_a_crash(box):
    stopped_run(box)
    raw = (
        "python3 -c 'import termios as t; m = t.tcgetattr(0); m[3] &= ~t.ECHO; t.tcsetattr(0,0,m)'"
    )
    script = f"""{raw}; exec python3 -c 'if 1:
        import os, signal, time
        signal.signal(2, lambda *_: open("mine.txt", "w").write("went on"))
        open(os.environ["NOTES"] + "/pid", "w").write(str(os.getpid()))
        while not os.path.exists("mine.txt"): time.sleep(0.01)
        os.kill(os.getpid(), 9)'"""

    with left_open(box, script, *OPEN) as (person, _):
        assert not termios.tcgetattr(person.descriptor)[3] & termios.ECHO
        person.press(b"\x03")
        done = person.done(1)
        assert termios.tcgetattr(person.descriptor)[3] & termios.ECHO

    assert done.error["message"] == f"claude was killed by signal {signal.SIGKILL:d}"
    assert done.json["files_changed"] == ["mine.txt"]


def test_what_a_person_said_reaches_a_resume_and_never_a_reuse(box):
    more = WRITE | {"node": "more", "ask": "More.", "session": "write"}
    (box.notes / "more.sh").write_text("exit 1")
    failed = stopped_run(box, steps=(WRITE, more))
    card, total = box.cli("runs", "handoff", failed.id, "--json").json, len(failed.events())
    assert [event["seq"] for event in card["events"]["latest"]] == [*range(total - 19, total + 1)]
    assert card["events"]["omitted"] == total - 20 > 0
    assert card["next"][-1]["command"].endswith(f"runs open {failed.id} --step more")
    opened = by_hand(box, "", *OPEN, "--step", "write")
    (box.notes / "more.sh").unlink()

    resumed = resume(box)
    assert f"--resume {SESSION}" in box.note("more.args")
    assert resumed.calls["more"]["opened_by"] == opened.id
    assert "opened by hand" in resumed.err
    assert "unchecked" not in resumed.err

    reused = box.run("--reuse", resumed.id)
    assert reused.calls["write"]["made_by"] == failed.id
    assert reused.json["reuse"]["misses"] == [
        {"step": "more", "reason": "a person had spoken in its session"}
    ]
    assert "--resume" not in box.note("more.args")
    assert reused.calls["more"]["opened_by"] is None
    with serving(box) as server:
        for run, step in ((opened, "session"), (resumed, "more")):
            assert server.pages.get(f"/runs/{run.id}", params={"step": step}).status_code == 200


def test_a_fork_that_is_gone_is_made_again_and_one_patch_holds_all_its_sessions(box):
    done = stopped_run(box, "--worktree", steps=(WRITE,), code=0)
    by_hand(box, 'cat theirs.txt > one.txt; pwd > "$NOTES/where"', *OPEN)
    with left_open(box, "cat one.txt > two.txt", "runs", "open", done.id) as (person, pid):
        person.process.kill()
        wait_for(lambda: not is_alive(pid))

    last = by_hand(box, "cat two.txt > three.txt", "runs", "open", done.id)

    assert box.note("where") == done.record["forks"][0]["path"]
    assert (checkouts(box), box.git("status", "--porcelain")) == ([], "?? .agister/")
    box.cli("runs", "apply", last.id)
    names = ("theirs.txt", "one.txt", "two.txt", "three.txt")
    assert [(box.repo / name).read_text() for name in names] == ["agent\n"] * 4


def test_an_isolated_step_opens_in_a_fork_with_its_own_result(box):
    group = {"node": "both", "parallel": {"isolate": True, "steps": [WRITE]}}
    (box.notes / "both").mkdir()
    (box.notes / "both/write.sh").write_text("echo agent > theirs.txt")
    stopped_run(box, steps=(group,), code=0)

    opened = by_hand(box, "cat theirs.txt > mine.txt", *OPEN, "--step", "write")

    assert opened.json["files_changed"] == ["mine.txt", "theirs.txt"]
    assert not (box.repo / "mine.txt").exists()


def test_what_cannot_be_opened_says_why_and_leaves_no_run(box):
    box.agent("plain", "echo done")
    failed = stopped_run(box, steps=(WRITE, {"node": "other", "ask": "?", "agent": "plain"}, CHECK))

    def refusal(*args, code):
        done = box.cli(*args, code=code)
        assert [path.name for path in (box.home / "runs").glob("2*")] == [failed.id]
        return done.err

    assert "runs on command, and only Claude Code" in refusal(*OPEN, "--step", "other", code=3)
    assert "did you mean write?" in refusal(*OPEN, "--step", "writ", code=64)
    assert "needs a terminal" in refusal(*OPEN, code=64)
    assert "another agent with --agent" in refusal("chat", "--agent", "plain", code=3)
    assert "no goal 'x'" in refusal("chat", "--goal", "x", code=64)
    box.settings({"service.yaml": {"sandbox": True}})
    assert "pass --no-sandbox" in refusal("chat", "--agent", "a", code=3)
    box.settings({"agents/a.yaml": {"runtime": "codex"}})
    assert "agent a now has codex" in refusal(*OPEN, code=3)


def test_a_chat_is_recorded_and_can_be_opened_again(box):
    fake_claude(box, name="default")
    box.files({"dirty.txt": "mine"})

    chat = by_hand(box, "echo plan > plan.md", "chat", "--plan")

    session = chat.call["provider_session_id"]
    assert box.note("session.args") == f"--session-id {session} --permission-mode plan"
    assert (chat.json["files_changed"], chat.json["cost"]["usd"]) == (["plan.md"], None)
    assert "is an interactive session" in box.cli("run", "--reuse", "last", code=3).err
    for verb in ("show", "report", "handoff", "next", "events", "logs", "patch"):
        box.cli("runs", verb, chat.id)
    assert "a person wrote" in box.cli("runs", "prompt", chat.id, "session", code=None).err
    by_hand(box, "", *OPEN)
    assert box.note("session.args") == f"--resume {session}"


def test_a_session_on_a_goals_call_works_in_a_fork(box):
    set_up_goals(box, bindings={"plan": {"enter": [{"skill": "plan", "agent": "a"}]}})
    fake_claude(box)
    box.cli("goals", "add", "Paint the shed")
    box.cli("goals", "work", code=None)  # its Plan gives no valid answer
    (stored,) = box.home.glob("goals/*/goal.json")

    opened = by_hand(box, "echo mine > mine.txt", *OPEN)

    assert box.note("session.args").startswith(f"--resume {SESSION}")
    assert opened.record["forks"][0]["files_changed"] == ["mine.txt"]
    assert box.git("status", "--porcelain", cwd=json.loads(stored.read_text())["worktree"]) == ""


def test_a_chat_about_a_goal_changes_nothing_of_it_and_keeps_its_own_edits(box):
    set_up_goals(box)
    fake_claude(box, name="default")
    box.cli("goals", "add", "Paint the shed")
    box.cli("goals", "work")
    (stored,) = box.home.glob("goals/*/goal.json")
    goal = json.loads(before := stored.read_text())
    refs = box.git("for-each-ref")
    script = """
        for last; do :; done; cp "$last" "$NOTES/context"
        cat work.txt > idea.txt; git add idea.txt; git commit -qm Idea
    """

    named = by_hand(box, script, "chat", "--goal", "last")
    inside = by_hand(box, script, "chat", cwd=goal["worktree"])

    assert "Paint the shed" in box.note("context")
    assert inside.record["request"]["interactive"]["goal"] == goal["goal_id"]
    assert (stored.read_text(), box.git("for-each-ref")) == (before, refs)
    assert box.git("status", "--porcelain", cwd=goal["worktree"]) == ""
    assert f"agister runs apply {named.id}\r\n" in named.err
    box.cli("runs", "apply", named.id, cwd=box.root)
    assert (box.repo / "idea.txt").read_text() == "done\n"


def test_a_goals_chat_that_was_killed_is_recovered_after_the_goal_is_accepted(box):
    set_up_goals(box)
    fake_claude(box, name="default")
    box.cli("goals", "add", "Paint the shed")
    box.cli("goals", "work")
    with left_open(box, "echo mine >> work.txt", "chat", "--goal", "last") as (person, pid):
        for order in (("pause", "last"), ("message", "last", "Hello")):
            assert "is an interactive session" in box.cli("runs", *order, code=3).err
        person.process.kill()
        wait_for(lambda: not is_alive(pid))
    box.cli("goals", "accept", "last")

    by_hand(box, "echo more >> work.txt", *OPEN)
    by_hand(box, "echo last >> work.txt", *OPEN)

    box.cli("runs", "apply", "last")
    assert (box.repo / "work.txt").read_text() == "done\nmine\nmore\nlast\n"


def test_a_live_session_has_an_unknown_cost_and_its_page_offers_only_a_cancel(box):
    fake_claude(box, name="default")
    with left_open(box, "", "chat") as (person, _), serving(box) as server:
        assert "$0.00" not in box.cli("runs", "list").out + box.cli("runs", "handoff", "last").out
        shown = box.cli("runs", "report", "last", "--json").json
        assert (shown["status"], shown["cost"]["usd"]) == ("running", None)
        html = server.pages.get(f"/runs/{shown['run_id']}").text
        assert 'id="cancel"' in html
        assert [word for word in ('id="pause"', 'id="to-all"', "$0.00") if word in html] == []
        box.cli("runs", "cancel", "last")
        person.done(2)


def test_last_steers_a_workflow_before_a_newer_chat(box):
    fake_claude(box)
    (box.notes / "write.sh").write_text('touch "$NOTES/began"; exec sleep 600')
    box.files({".agister/workflows/w.yaml": {"steps": [WRITE]}})
    with at_terminal(box, "run", "w") as workflow:
        workflow.waits((box.notes / "began").exists)
        with left_open(box, "", "chat", "--agent", "a", "--worktree") as (person, pid):
            box.cli("runs", "cancel", "last")
            workflow.done(2)
            assert is_alive(pid)
            box.cli("runs", "cancel", "last")
            person.done(2)
