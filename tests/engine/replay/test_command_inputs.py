"""A command or a verification is reused only if all that it may read is unchanged."""

import signal
import subprocess
from pathlib import Path

import pytest

from support.box import events_in, write
from support.control import last_folder
from support.replay.reuse import (
    again,
    ask,
    calls_made,
    clone,
    misses,
    process,
    refused,
    uses,
    workflow,
    writer,
)
from support.worktrees import files_in

pytestmark = pytest.mark.slow

NOTED = 'echo "$AGISTER_STEP" >> "$NOTES/calls"'
FILES = "a settings or input file changed"
CHECK = {".agister/check.sh": ". .agister/lib.sh\n", ".agister/lib.sh": "true\n"}
VERIFY = {"command": 'echo check >> "$NOTES/calls"; sh .agister/check.sh', "max_attempts": 1}


def command(node, script, **fields):
    return {"node": node, "run": f"{NOTED}; {script}", **fields}


def shell(box, script):
    subprocess.run(["sh", "-ec", script], cwd=box.repo, env=box.env, check=True)


@pytest.fixture(params=["files", "reftable"])
def any_refs(box, request):
    if request.param == "reftable":
        migrate = ["git", "refs", "migrate", "--ref-format=reftable"]
        if subprocess.run(migrate, cwd=box.repo, env=box.env, capture_output=True).returncode:
            pytest.skip("this git cannot make a reftable")


STASH = "echo {} > s; git add s; git stash -q"
GIT_CHANGES = {
    "staged": ("echo x >> README.md", "git add .", "git diff --cached", "the index"),
    "branch moved": (
        "git commit -q --allow-empty -m x; git branch b",
        "git branch -f b HEAD~",
        "git rev-parse b",
        "the refs",
    ),
    "tag": ("true", "git tag v1", "git tag", "the refs"),
    "older stash": (
        f"{STASH.format(1)}; {STASH.format(2)}",
        "git stash drop -q 'stash@{1}'",
        "git stash list",
        "the refs",
    ),
    "switched": ("git branch b", "git switch -q b", "git branch", "the current branch"),
    "configured": ("true", "git config --global a.b c", "git config -l", "git's configuration"),
    "in a submodule": (
        "git clone -q . ../inner; git -c protocol.file.allow=always submodule -q add ../inner",
        "git -C inner tag v1",
        "git -C inner tag",
        "the refs",
    ),
}


@pytest.mark.parametrize(("first", "then", "look", "part"), GIT_CHANGES.values(), ids=GIT_CHANGES)
def test_a_command_runs_again_when_gits_state_has_changed(box, any_refs, first, then, look, part):
    shell(box, first)
    workflow(box, command("look", look))
    before = box.run().output
    shell(box, "touch README.md; git status -s; git pack-refs --all")
    assert misses(again(box)) == {}
    shell(box, then)
    done = again(box)
    assert misses(done) == {"look": f"{part} changed"}
    assert before != done.output == box.run().output


@pytest.mark.parametrize(
    ("change", "undo"),
    [
        ("git add .", "git rm -q --cached new .agister/made"),
        ("git tag v1", "git tag -d v1"),
        ("git config a.b c", "git config --remove-section a"),
        ("echo 1 > .agister/made", "rm .agister/made; : > .agister/made"),
    ],
)
def test_a_command_that_changed_more_than_content_is_never_taken(box, any_refs, change, undo):
    box.files({"new": "x\n", ".agister/made": ""})
    workflow(box, command("first", "sleep 0.1"), command("change", change))
    box.run()
    shell(box, undo)
    assert list(misses(again(box))) == ["change"]


FILE_CHANGES = {
    "edited": "echo false > .agister/lib.sh",
    "deleted": "rm .agister/lib.sh",
    "added": "echo false > .agister/prompts/new.md",
    "mode": "chmod -x .agister/lib.sh",
}


@pytest.mark.parametrize("kept", ["tracked", "untracked", "ignored"])
@pytest.mark.parametrize("change", FILE_CHANGES.values(), ids=FILE_CHANGES)
def test_a_command_runs_again_when_a_settings_file_has_changed(box, kept, change):
    script = "d=.agister; ! grep -r false $d/*/ && test -x $d/lib.sh && sh $d/lib.sh"
    box.commit({"check.sh": script, ".gitignore": ".agister\n" if kept == "ignored" else ""})
    box.files({".agister/lib.sh": "true\n", ".agister/prompts/old.md": "Old.\n"})
    (box.repo / ".agister/lib.sh").chmod(0o755)
    if kept == "tracked":
        box.commit()
    workflow(box, command("check", "sh check.sh"))
    box.run()
    assert misses(again(box)) == {}
    shell(box, change)
    assert misses(again(box, code=1)) == {"check": FILES}


@pytest.mark.parametrize("path", ["task.md", "ignored/task.md", "../notes/task.md"])
def test_a_command_runs_again_when_an_input_file_has_changed(box, path):
    box.commit({".gitignore": "ignored\n"})
    box.files({path: "One.\n"})
    task = {"values": {"task": {"source": "file", "path": path}}}
    workflow(box, command("show", f"cat {path[:-2]}*"), input=task)
    box.run()
    box.files({path: "Two.\n"})
    assert again(box).output["stdout"] == "Two.\n"


@pytest.mark.parametrize("show", ['cat "$AGISTER_HOME"/prompts/*', "sh outer.sh"])
def test_the_homes_settings_count_for_a_command_that_leads_to_the_home(box, show):
    box.settings({"prompts/p.md": "One.\n"})
    box.commit({"outer.sh": "sh inner.sh", "inner.sh": 'cat "$AGISTER_HOME"/prompts/*'})
    workflow(box, command("other", "true"), command("show", show))
    box.run()
    box.settings({"prompts/p.md": "Two.\n"})
    done = again(box)
    assert (misses(done), done.output["stdout"]) == ({"show": FILES}, "Two.\n")


@pytest.mark.parametrize(
    "check",
    [
        'sh "$AGISTER_HOME/check.sh"',
        'sh "${HOME}"/link/check.sh',
        "sh ~/link/che*",
        "sh ~/outer.sh",
        "cd && sh link/check.sh",
        "sh ../notes/link/check.sh",
    ],
)
def test_any_file_of_the_home_counts_for_a_command_that_leads_there(box, check):
    user = Path(box.env["HOME"])
    write(box.home, {"check.sh": '. "$AGISTER_HOME/lib/deep/part"\n'})
    write(box.notes, {"lib/deep/part": "true\n"})
    write(user, {"outer.sh": "sh ~/link/check.sh\n"})
    (box.home / "lib").symlink_to(box.notes / "lib")
    for folder in (user, box.notes, box.notes / "lib"):
        (folder / "link").symlink_to(box.home)
    workflow(box, command("other", "true"), command("check", check))
    box.run()
    assert misses(again(box)) == {}
    write(box.notes, {"lib/deep/part": "false\n"})
    assert misses(again(box, code=1)) == {"check": FILES}


def test_a_verification_runs_again_when_its_script_in_the_home_has_changed(box):
    write(box.home, {"check.sh": "true\n"})
    verify = VERIFY | {"command": 'sh "$AGISTER_HOME/check.sh"'}
    workflow(box, writer("w", "echo $h > one", verify=verify))
    box.run()
    write(box.home, {"check.sh": "false\n"})
    assert misses(again(box, "--rewind", code=1))["w"].startswith("its verification no longer")


def pipeline(box, early="sh .agister/check.sh; ls", verify=VERIFY):
    """Commands and a verified writer, then more work, then a prompt of the repository's."""
    write(box.repo / ".agister", process("last"))
    box.commit(CHECK)
    steps = [writer("one", "echo $h > one", verify=verify)]
    if early:
        steps += [command("early", early), command("made", "cp one copy", access="read-write")]
    workflow(box, *steps, writer("two", "echo $h > two; echo more >> one"), uses("last"))
    first = box.run()
    calls_made(box)
    return first


def edit_prompt(box):
    box.files({".agister/prompts/last.md": "Look again.\n"})


def test_editing_a_prompt_runs_checks_again_at_their_own_content_and_pays_for_one_call(box):
    first = pipeline(box, verify=VERIFY | {"command": f"{VERIFY['command']} && test ! -e two"})
    edit_prompt(box)
    left = files_in(box.repo)
    assert again(box, "--dry-run").json["rewind"] is None
    done = again(box)
    assert calls_made(box) == ["check", "early", "made", "last"]
    assert done.calls["early"]["result"]["output"] == first.calls["early"]["result"]["output"]
    assert f"[one] verifying again: {FILES}" in done.err
    assert (files_in(box.repo), done.json["files_changed"]) == (left, first.json["files_changed"])
    box.cli("runs", "verify", done.id)
    assert (misses(again(box)), calls_made(box)) == ({}, [])


def test_a_verified_call_is_made_again_once_its_verification_fails(box):
    pipeline(box, early=None)
    box.files({".agister/lib.sh": "false\n"})
    left = files_in(box.repo)
    done = again(box, code=3)
    assert misses(done)["one"].startswith("its verification no longer passes")
    assert "pass --rewind" in refused(done)
    assert (files_in(box.repo), calls_made(box)) == (left, ["check"])
    assert again(box, "--rewind", code=1).error["class"] == "verification"


def test_a_verification_runs_in_another_clone_and_a_baseline_too(box):
    pipeline(box, early=None, verify=VERIFY | {"baseline": True})
    good, bad = clone(box), clone(box, "bad")
    again(box, cwd=good)
    assert (calls_made(box), files_in(good)) == (["check", "check"], files_in(box.repo))
    write(bad, {".agister/lib.sh": "test -e one\n"})
    assert again(box, cwd=bad, code=3).error["class"] == "baseline"
    assert not (bad / "one").exists()


def test_later_work_returns_when_a_repeated_command_fails_and_is_still_reused_afterwards(box):
    pipeline(box, early='test ! -e "$NOTES/broken"')
    edit_prompt(box)
    left = files_in(box.repo)
    (box.notes / "broken").touch()
    assert again(box, code=1).error["step"] == "early"
    assert files_in(box.repo) == left
    advice = box.cli("runs", "resume", "last", code=3).err.split("run it again with ")[1].split()
    (box.notes / "broken").unlink()
    calls_made(box)
    box.run(*advice[:2])
    assert (calls_made(box), files_in(box.repo)) == (["check", "early", "made", "last"], left)


def test_a_repeated_writer_that_writes_something_else_needs_rewind(box):
    box.commit({".agister/word": "old\n"})
    made = command("made", "cat .agister/w* > copy", access="read-write")
    workflow(box, made, writer("two", "echo $h > two"), ask("last"))
    box.run()
    box.files({".agister/word": "new\n"})
    left = files_in(box.repo)
    assert "pass --rewind" in refused(again(box, code=3))
    assert files_in(box.repo) == left
    again(box, "--rewind")
    assert (box.repo / "copy").read_text() == "new\n"


def waiting_in_a_repeated_command(box):
    wait = 'echo 1 > "$NOTES/waiting"; while [ -e "$NOTES/wait" ]; do sleep 0.02; done'
    first = pipeline(box, early=f'[ ! -e "$NOTES/wait" ] || {{ {wait}; }}')
    edit_prompt(box)
    left = files_in(box.repo)
    (box.notes / "wait").touch()
    started = box.start("run", "--reuse", "last", "--json")
    box.note("waiting")
    assert not (box.repo / "two").exists()
    return first, left, started


def test_an_edit_during_a_repeated_command_stays_beside_the_later_work(box):
    _, left, started = waiting_in_a_repeated_command(box)
    box.files({"mine": "Mine.\n"})
    (box.notes / "wait").unlink()
    assert "the worktree changed while the run was reusing steps (mine)" in started.finish(3).err
    now = files_in(box.repo)
    assert (now.pop("mine")[0], now) == (b"Mine.\n", left)


def test_an_edit_that_cannot_join_the_later_work_stays_and_that_work_is_saved(box):
    _, left, started = waiting_in_a_repeated_command(box)
    old = (box.repo / "one").read_bytes()
    box.files({"one": "Mine.\n"})
    (box.notes / "wait").unlink()
    done = started.finish(3)
    assert (box.repo / "one").read_text() == "Mine.\n"
    assert done.json["artifacts"]["set-back.patch"] in done.error["message"]
    box.files({"one": old})
    box.git("apply", done.json["artifacts"]["set-back.patch"])
    assert files_in(box.repo) == left


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_later_work_survives_a_signal_during_a_repeated_command(box, number):
    first, left, started = waiting_in_a_repeated_command(box)
    started.process.send_signal(number)
    started.finish()
    (box.notes / "wait").unlink()
    if number == signal.SIGKILL:
        assert events_in(last_folder(box), "WORKTREE_MOVED")
        assert (last_folder(box) / "artifacts/set-back.patch").exists()
        again(box, run=first.id)
    assert files_in(box.repo) == left
