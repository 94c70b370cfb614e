"""A runner is killed at each event of a workflow with forks, and the run is resumed."""

import pytest

from agister.record.model import is_within
from support.box import events_in
from support.control import (
    LOG,
    WRITER,
    ask,
    assert_folds,
    command,
    completed_in,
    kill,
    ran,
    resume,
    workflow,
)
from support.sweeps import sampled

pytestmark = pytest.mark.slow

SHARES = 4
# It needs the user's uncommitted work, and changes what git keeps for its repository.
WRITES = f"""
    {LOG}; set -e
    git config agent.was here; git tag -f agent >/dev/null; git stash clear
    name=$(echo "$AGISTER_STEP" | tr / -)
    cat README.md staged.txt untracked.txt > "$name.txt"; git add "$name.txt"; echo ok
"""
USERS_WORK = {"README.md": b"edited\n", "staged.txt": b"staged\n", "untracked.txt": b"untracked\n"}
WRITTEN = b"".join(USERS_WORK.values())


def best_of(box):
    """Of four tries, one fails, one fails its check, and the judge chooses between two."""
    judge = {"*": [{"answer": {"winner": "A", "reason": "It is the first."}}]}
    box.settings({"agents/judge.yaml": {"runtime": "scripted", "script": judge}})
    tries = [
        ask("a", **WRITER),
        ask("b", **WRITER),
        command("fails", "echo x > fails.txt; exit 1", **WRITER),
        command("breaks", "echo x > broken.txt", **WRITER),
    ]
    verify = {"command": f"{LOG}; test ! -e broken.txt"}
    step = {"node": "fix", "best_of": {"steps": tries, "verify": verify, "judge": "judge"}}
    after = command("after", "cat fix-*.txt > after.txt", **WRITER)
    workflow(box, step, after, output="${steps.fix.output}")

    def check(done):
        (selection,) = done.record["selections"]
        verdicts = sorted(each["verdict"] for each in selection["tries"])
        assert (verdicts, selection["judge"]) == (["failed", "failed", "passed", "won"], "judge")
        return {f"fix-1-{done.output['winner']}.txt": WRITTEN, "after.txt": WRITTEN}

    return (), check


def isolated_items(box):
    steps = [ask("edit", **WRITER), command("test", "ls each-*-edit.txt")]
    loop = {"in": "[1, 2, 3]", "max": 2, "isolate": True, "steps": steps}
    workflow(box, {"node": "each", "for_each": loop})
    return (), lambda done: {f"each-{number}-edit.txt": WRITTEN for number in (1, 2, 3)}


def whole_run(box):
    bad = command("bad", "echo bad > bad.txt; exit 1", on_failure="revert", **WRITER)
    workflow(box, ask("one", **WRITER), bad, ask("two", **WRITER))

    def check(done):
        assert done.json["files_changed"] == ["one.txt", "two.txt"]
        return {}

    return ("--worktree",), check


def files_in(box):
    return {path.name: path.read_bytes() for path in box.repo.iterdir() if path.name != ".git"}


def git_state(box):
    stored = [(box.repo / ".git" / name).read_bytes() for name in ("HEAD", "config", "index")]
    listed = ("for-each-ref",), ("stash", "list"), ("worktree", "list")
    return stored, [box.git(*arguments) for arguments in listed]


def repeated(steps, killed):
    """Return those of the steps that had completed in the killed run, or whose fork had ended."""
    completed = completed_in(killed)
    ended = [event["step"] for event in events_in(killed, "FORK_ENDED") if event.get("step")]
    return [s for s in steps if s in completed or any(is_within(s, fork) for fork in ended)]


def patch_of(done):
    return (done.folder / "artifacts/changes.patch").read_bytes()


@pytest.mark.parametrize("share", sampled(range(SHARES), at_most=1))
@pytest.mark.parametrize("define", [best_of, isolated_items, whole_run])
def test_a_runner_killed_at_any_event_is_resumed_to_the_same_end(box, define, share):
    box.agent("a", WRITES)
    box.files({"README.md": "stashed\n"})
    box.git("stash", "-q")
    box.files(USERS_WORK)
    box.git("add", "staged.txt")
    flags, check = define(box)
    before = git_state(box)

    def assert_ended_well(done):
        made = check(done)
        assert files_in(box) == USERS_WORK | made
        assert git_state(box) == before
        assert not [*box.home.glob("forks/2*")]
        assert_folds(done.folder)
        box.files(dict.fromkeys(made))

    whole = box.run(*flags)
    assert_ended_well(whole)
    for seq in sampled(range(2 + share, len(whole.events()), SHARES), at_most=1):
        print(f"killed at event {seq}")
        folder = kill(box, seq, "run", "w", *flags)
        ran(box)
        done = resume(box)
        turns = [event["step"] for event in done.events("TURN_STARTED")]
        assert not repeated([*ran(box), *turns], folder)
        assert patch_of(done) == patch_of(whole)
        assert_ended_well(done)
        assert_folds(folder)
