"""The commands that `runs next` and the cards give for a run that did not complete."""

import pytest

from support.advice import follows
from support.control import MENDED, await_event, command, mend, workflow
from support.fakes.claude_turns import WRITES, gate, verified
from support.faults.kill_at_event import killed_at

pytestmark = pytest.mark.slow


def take_every_step(user, last_words):
    """Paste each command that only looks, and then the last that has these words."""
    lines = [one["command"] for one in user.types("runs", "next", "last", "--json").json["next"]]
    acting = [line for line in lines if " resume " in line or line.startswith("(cd ")]
    for line in lines:
        if line not in acting:
            assert "usage:" not in user.pastes(line, code=0)
    return user.pastes([line for line in acting if last_words in line][-1])


@follows(
    "reports/cards/advice.py retry: ?",
    "reports/cards/advice.py logs: ?",
    "reports/cards/advice.py patch: ?",
    "reports/cards/advice.py agent: ?",
    "reports/cards/advice.py answer: ?",
    "reports/cards/advice.py limit: ?",
)
@pytest.mark.parametrize(
    ("fault", "process", "kind"),
    [
        ("echo why >&2; exit 1", {}, "provider"),
        ("echo No JSON.; exit", {"output": {"format": "json", "max_repairs": 0}}, "invalid_output"),
        ("echo bad > a", {}, "verification"),
        ("sleep 600", {"timeout": "1s"}, "timeout"),
    ],
)
def test_a_failed_call_is_looked_at_and_resumed(box, user, fault, process, kind):
    script = f"if {MENDED}; then rm -f a; else {fault}; fi; echo '{{}}'"
    verified(box, script, {"command": "test ! -e a"}, **process)
    assert user.types("run", "w", "--json", code=None).error["class"] == kind
    mend(box)
    verified(box, script, {"command": "test ! -e a"})
    assert "completed" in take_every_step(user, "resume")


@follows("reports/cards/advice.py committed: ?")
@pytest.mark.parametrize("keeps_it", [False, True])
def test_an_agents_commit_is_taken_back_or_kept(box, user, keeps_it):
    commits = f"{MENDED} || {{ touch a; git add a; git commit -qm Mine; }}; echo done"
    verified(box, commits, {"command": "test -e a"})
    user.types("run", "w", code=1)
    mend(box)
    if keeps_it:
        user.pastes(user.types("runs", "next", "last", "--json").json["next"][-1]["command"])
    else:
        take_every_step(user, "resume")
    assert ("Mine" in box.git("log")) == keeps_it


@follows("reports/cards/advice.py moved: ?")
def test_a_reader_goes_on_after_the_files_changed(box, user):
    inputs = {"values": {"at": {"source": "git.revision"}}}
    box.one_call(f"{MENDED} || touch a; echo done", input=inputs, workspace={"revision": "at"})
    assert user.types("run", "w", "--json", code=1).error["class"] == "content_changed"
    mend(box)
    assert "completed" in take_every_step(user, "resume")


@follows("reports/cards/advice.py settings: ?", "reports/cards/advice.py workflow: ?")
@pytest.mark.parametrize("kind", ["settings", "input"])
def test_a_refused_run_is_made_again_once_it_is_mended(box, user, kind):
    box.one_call(input={"values": {"a": {"source": "file", "path": str(box.notes / "a")}}})
    box.settings({"prompts/p.md": None} if kind == "settings" else {})
    assert user.types("run", "w", "--json", code=3).error["class"] == kind
    box.settings({"prompts/p.md": "Do it.\n"})
    (box.notes / "a").write_text("Here.")
    assert "completed" in take_every_step(user, "run w")


@follows("reports/cards/advice.py worktree: ?")
def test_a_dirty_worktree_is_allowed(box, user):
    verified(box, "echo done", {"command": "true"})
    box.files({"dirt": ""})
    user.types("run", "w", code=3)
    assert "completed" in take_every_step(user, "--allow-dirty")


@follows("reports/cards/advice.py in_use: ?", "reports/cards/advice.py in_use: agister")
def test_a_held_worktree_is_queued_for(box, user):
    workflow(box, command("hold", gate("open"), **WRITES))
    holder = user.start("run", "w")
    await_event(box, "CALL_STARTED")
    assert user.types("run", "w", "--json", code=3).error["class"] == "in_use"
    (box.notes / "open").touch()
    holder.finish(0)
    assert "completed" in take_every_step(user, "--wait")


@follows("reports/cards/advice.py link: ?", "reports/cards/advice.py link: agister runs list")
def test_a_run_is_made_without_the_link_that_failed(box, user):
    box.one_call()
    assert user.types("run", "w", "--goal", "nothing", "--json", code=3).error["class"] == "link"
    assert "completed" in take_every_step(user, "run w")


@follows("reports/cards/advice.py reuse: ?")
def test_rewind_lets_an_edited_step_run_again(box, user):
    workflow(box, command("one", "echo 1 > a", **WRITES), command("two", "echo 2 > b", **WRITES))
    user.types("run", "w")
    workflow(box, command("one", "echo 3 > a", **WRITES), command("two", "echo 2 > b", **WRITES))
    assert "--rewind" in user.types("run", "w", "--reuse", "last", code=3).text
    take_every_step(user, "--rewind")
    assert (box.repo / "a").read_text() == "3\n"


@follows("reports/cards/advice.py lost: ?")
def test_a_lost_run_goes_on(box, user):
    workflow(box, command("one", "echo 1 > a", **WRITES), command("two"))
    user.types("run", "w", env=killed_at(box, "STEP_ENDED"), code=-9)
    assert "completed" in take_every_step(user, "resume")


@follows("reports/cards/advice.py storage: ?")
def test_a_run_that_could_not_be_stored_goes_on(box, user):
    box.env["RUNS"] = str(box.home / "runs")
    blocks = 'mkdir -p "$RUNS/$AGISTER_RUN_ID/artifacts/changes.patch/in-the-way"'
    verified(box, f"{MENDED} || {blocks}; echo a > a; echo ok", {"command": "true"})
    assert user.types("run", "w", "--json", code=1).error["class"] == "storage"
    mend(box)
    assert "completed" in take_every_step(user, "resume")


@follows(
    "reports/cards/advice.py rejected: ?",
    "reports/cards/advice.py completed: ?",
    "reports/cards/advice.py show: ?",
)
def test_a_rejected_output_is_made_again_after_an_edit(box, user):
    box.one_call("printf no")
    user.types("run", "w", "--fail-if", 'output == "no"', code=1)
    box.one_call("echo yes")
    assert "completed" in take_every_step(user, "--reuse")
    take_every_step(user, "--dry-run")


@follows(
    "reports/cards/build.py _where_to_begin: agister runs",
    "reports/cards/build.py context_card: agister runs list",
)
def test_the_context_card_leads_to_its_runs(box, user):
    workflow(box, command("one", "false"))
    older, newer = (user.types("run", "w", "--json", code=1).id for _ in range(2))
    card = user.types("runs", "context", "--limit", 1, "--json").json
    assert card["next"]
    for one in card["next"]:
        assert newer in user.pastes(one["command"])
    assert older in user.pastes(card["omitted"][0]["command"])
