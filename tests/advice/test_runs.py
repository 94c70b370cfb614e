"""Advice about starting, steering and reading runs."""

import html

import pytest

from support.advice import follows
from support.control import MENDED, ask, await_event, command, mend, workflow
from support.fakes.claude_turns import WRITES, gate, verified
from support.fakes.otlp_receiver import Receiver
from support.faults.kill_at_event import killed_at
from support.web.server import serving

pytestmark = pytest.mark.slow


@follows("record/store.py find: agister run", "record/store.py find: agister runs list")
def test_a_run_that_is_not_there_can_be_started_or_listed(box, user):
    box.one_call()
    user.place = box.repo
    text = user.types("runs", "show", "last", code=64).text
    user.follows(text, "agister run", fill={"WORKFLOW": "w"})
    run_id = user.types("runs", "show", "last").json["run_id"]
    assert run_id in user.follows(
        user.types("runs", "show", "zz", code=64).text, "agister runs list"
    )


@follows("operations/request.py _check_reuse: agister run")
def test_help_says_how_to_name_the_workflow(user):
    assert "WORKFLOW" in user.follows(user.types("run", code=64).text, "agister run --help")


@follows("engine/admission/clean_worktree.py _how_to_clean: git stash")
@pytest.mark.parametrize("inside", [False, True])
def test_a_stash_cleans_the_worktree_and_leaves_the_settings_and_the_brief(box, user, inside):
    box.commit({"deep/a": "", "gone": ""})
    user.types("init", "--yes")
    user.types("init", "--repo", "--yes", "--command", "ls")
    box.agent("default", "echo done")
    box.files({"my task.md": "Do it.\n", "README.md": "Edited.\n", "new file": "New.\n"})
    box.git("rm", "-q", "gone")
    user.place = box.repo / "deep" if inside else user.place
    words = ("run", "implement_default", "--param", f"brief={box.repo / 'my task.md'}")
    user.follows(user.types(*words, code=3).text, "git stash")
    user.types(*words)
    box.git("stash", "pop", "-q")
    assert (box.repo / "new file").exists()


@follows("engine/agent/verification.py committed_error: git reset")
def test_a_reset_takes_back_the_agents_commit_and_keeps_its_work(box, user):
    head = box.git("rev-parse", "HEAD")
    commits = f"{MENDED} || {{ echo a > a; git add a; git commit -qm Mine; }}; echo done"
    verified(box, commits, {"command": "test -e a"})
    user.follows(user.types("run", "w", code=1).text, "git reset")
    assert box.git("rev-parse", "HEAD") == head
    mend(box)
    user.types("run", "w", "--allow-dirty")


@follows("engine/steps/revert.py _warn_of_staged: git restore")
def test_restore_unstages_what_a_reverted_step_staged(box, user):
    stages = "echo bad > 'bad [1].txt'; git add -A; exit 1"
    workflow(box, command("bad", stages, on_failure="revert", **WRITES))
    user.follows(user.types("run", "w").text, "git restore")
    assert box.git("status", "--porcelain") == ""


@follows("engine/inputs.py _check_form: agister brief")
def test_the_template_of_a_form_makes_a_brief_that_fits(box, user):
    form = {"parts": [{"heading": "## Goal", "required": True}], "template": "## Goal\n\n<It>\n"}
    box.settings({"briefs/mine.yaml": {"parts": [], "template": "Anything.\n"}})
    box.commit({".agister/briefs/mine.yaml": form})
    source = {"source": "file", "path": "${param.brief}", "form": ["mine"]}
    box.one_call(input={"params": {"brief": {}}, "values": {"brief": source}})
    text = user.types("run", "w", "--text", "brief=No form.", code=3).text
    filled = user.follows(text, "agister brief").replace("<It>", "Say hello.")
    user.types("run", "w", "--text", f"brief={filled}")


@follows("cli/foreground.py _conclude: agister runs resume")
@pytest.mark.parametrize(
    ("limit", "code"), [([], 1), (["--timeout", "3s"], 2), (["--max-cost", "0.5"], 2)]
)
def test_resume_goes_on_after_a_failure_or_a_limit(box, user, limit, code):
    scenes = {"*": [{"answer": "ok", "cost_usd": 0.75}]}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": scenes}})
    stop = "sleep 600" if limit else "false"
    workflow(box, command("zero"), ask("one"), ask("two"), command("last", f"{MENDED} || {stop}"))
    if "--max-cost" in limit:
        mend(box)
    text = user.types("run", "w", *limit, code=code).text
    mend(box)
    assert "completed" in user.follows(text, "agister runs resume")


@follows(
    "cli/foreground.py run_and_report: agister runs watch",
    "cli/commands/runs/steering/control.py run: agister runs resume",
)
def test_a_detached_run_is_let_go_on_and_watched(box, user):
    workflow(box, command("first", gate("open")), command("second"))
    started = user.types("run", "w", "--detach").text
    paused = user.types("runs", "pause", "last").text
    (box.notes / "open").touch()
    user.follows(paused, "agister runs resume")
    assert "completed" in user.follows(started, "agister runs watch")


@follows("operations/launcher.py start_blocking: agister runs list")
def test_the_list_shows_a_detached_run_that_died(box, user):
    box.one_call()
    text = user.types("run", "w", "--detach", env=killed_at(box, "RUN_PLANNED"), code=70).text
    assert "lost" in user.follows(text, "agister runs list")


@follows(
    "operations/control.py unpause: agister runs",
    "cli/terminal/progress.py how_to_answer: agister runs",
)
@pytest.mark.parametrize(("verb", "code"), [("approve", 0), ("reject", 1)])
@pytest.mark.parametrize("told_by", ["run", "resume"])
def test_an_approval_is_answered(box, user, told_by, verb, code):
    workflow(box, {"node": "gate", "approve": "Ship it?"})
    started = user.start("run", "w")
    await_event(box, "APPROVAL_REQUESTED")
    text = user.types("runs", "resume", "last", code=3).text if told_by == "resume" else ""
    while " reject " not in text:
        text += started.process.stderr.readline().decode() or pytest.fail(text)
    user.follows(text, f"agister runs {verb}")
    started.finish(code)


@follows(
    "cli/commands/exec.py _command_of: agister exec",
    "engine/replay/request.py _resumable: agister exec",
    "engine/replay/request.py refuse_to_repeat_exec: agister exec",
)
def test_exec_takes_a_command_and_takes_it_again(box, user):
    box.commit({"Makefile": b"test:\n\t@printf tested\n"})
    assert "tested" in user.follows(user.types("exec", code=64).text, "agister exec")
    for words in (("runs", "resume", "last"), ("run", "--reuse", "last")):
        text = user.types(*words, code=3).text
        user.place = box.repo
        assert "tested" in user.follows(text, "agister exec", add="-- make test")


@follows("cli/commands/test.py _write_test: agister test")
def test_a_test_that_was_made_from_a_run_is_run(box, user):
    box.one_call()
    box.commit({".agister/prompts/p.md": "Mine.\n"})
    user.types("run", "w")
    assert "made" in user.follows(user.types("test", "made", "--from", "last").text, "agister test")


@follows("cli/foreground.py send_trace_or_warn: agister runs trace")
def test_a_trace_that_was_not_sent_is_sent_again(box, user):
    box.one_call()
    receiver = Receiver()
    try:
        receiver.status = 400
        text = user.types("run", "w", env=receiver.env).text
        receiver.status = 200
        assert "sent" in user.follows(text, "agister runs trace", env=receiver.env)
    finally:
        receiver.close()


@pytest.fixture
def damaged(box, user):
    """A run whose message and long answer were changed afterwards."""
    box.one_call("seq 30000")
    done = user.types("run", "w", "--json")
    for path in ("artifacts/output-n.txt", done.call["turns"][0]["message"]["path"]):
        (done.folder / path).write_text("changed")
    return done


@follows(
    "cli/commands/runs/show.py _with_output: agister runs verify",
    "reports/files.py read: agister runs verify",
    "record/log/pages.py damage_at: agister runs verify",
    "cli/commands/runs/ledger.py run: agister runs verify",
)
@pytest.mark.parametrize(
    "words", [["show", "--step", "n"], ["prompt", "n"], ["events"], ["ledger"]]
)
def test_verify_names_the_damage_that_a_reader_met(user, damaged, words):
    if words in (["events"], ["ledger"]):
        log = damaged.folder / "events.jsonl"
        log.write_bytes(log.read_bytes().replace(b'{"seq":3,', b"rubbish"))
    text = user.types("runs", words[0], damaged.id, *words[1:], code=1).text
    assert "output-n" in user.follows(text, "agister runs verify", code=1)


@follows(
    "web/api/artifacts.py read_named_file: agister runs verify",
)
def test_verify_names_the_damage_that_the_server_met(box, user, damaged):
    path = {"path": "artifacts/output-n.txt"}
    with serving(box) as server:
        answers = [
            server.api.get(f"/runs/{damaged.id}/artifacts/content", params=path),
            server.pages.get(f"/runs/{damaged.id}/file", params=path),
        ]
    for text in (answers[0].json()["error"]["message"], html.unescape(answers[1].text)):
        assert "output-n" in user.follows(text, "agister runs verify", code=1)


@follows("engine/replay/shifted_steps.py shift_error: agister run")
def test_reuse_takes_over_where_steps_have_shifted(box, user):
    steps = [{"run": "echo one"}, {"run": MENDED}]
    workflow(box, *steps)
    user.types("run", "w", code=1)
    mend(box)
    workflow(box, {"run": "echo new"}, *steps)
    text = user.types("runs", "resume", "last", code=3).text
    assert "completed" in user.follows(text, "agister run --reuse")
