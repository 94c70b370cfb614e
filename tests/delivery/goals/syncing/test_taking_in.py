"""What a round makes of others' commits: submodules, `setup`, a decline and an unpushed merge."""

import pytest

from support.box import write
from support.delivery.goals import shell_goals
from support.delivery.syncing import EACH_ROUND, files_on, published, synced
from support.delivery.worker import add, held_until, kinds, stored


@pytest.mark.slow
def test_a_rebase_puts_back_no_submodule_that_the_target_moved_or_removed(box):
    library = box.root / "library"
    box.git("clone", "-q", ".", library)
    box.git("config", "--global", "protocol.file.allow", "always")
    for name in ("moved", "removed"):
        box.git("submodule", "add", "-q", library, name)
    box.commit()
    implement = 'echo "ours $ROUND" > README.md; test $ROUND = 1 || cp moved/new.txt seen.txt'
    shell_goals(box, implement, setup="git submodule update --init")
    goal_id = add(box)
    box.cli("goals", "work")

    write(library, {"new.txt": "new\n"})
    box.git("add", ".", cwd=library)
    box.git("commit", "-qm", "New", cwd=library)
    box.git("submodule", "update", "-q", "--remote", "moved")
    box.git("rm", "-q", "removed")
    main = box.commit({"README.md": "theirs\n"})
    box.cli("goals", "accept", goal_id, "--auto-accept")
    assert box.git("diff", "--name-only", main, "main").split() == ["README.md", "seen.txt"]


def test_a_decline_starts_from_a_persons_commit_with_setup_run_again(box, forge):
    forge.push("main", {"needs.txt": "1\n", "lock.txt": "1\n", ".gitignore": "installed\n"})
    box.git("pull", "-q")
    setup = "cp needs.txt installed; cp needs.txt lock.txt; test ! -e broken"
    implement = f'{EACH_ROUND}; cp installed "$NOTES/installed"; rm -f broken'
    goal_id = published(box, implement, setup=setup)
    theirs = forge.push(forge.pull, {"needs.txt": "2\n", "broken": "x\n"})
    box.cli("goals", "decline", goal_id, "--reason", "Again.")
    assert "setup failed on the commits" in box.cli("goals", "work", "--publish").err
    goal = stored(box, goal_id)
    assert (kinds(goal), goal["publication"]["rounds_spent"]) == (["request", "decline"], 0)
    changed = forge.repository.git("diff", "--name-only", theirs, forge.pull.head).split()
    assert (changed, box.note("installed")) == (["broken", "round-2.txt"], "2")

    write(box.notes, {"implement.sh": "true"})
    forge.comment(forge.pull, "Why is that?")
    assert "round 3 changed nothing for its comments" in synced(box, goal_id)["note"]
    box.cli("goals", "pause", goal_id)
    shown = box.cli("goals", "show", goal_id).out
    assert ("as it is paused" in shown, f"goals retry {goal_id}" in shown) == (True, True)


@pytest.mark.parametrize("is_forced", [False, True])
def test_a_push_during_a_conflict_round_leaves_the_merge_of_the_base_whole(box, forge, is_forced):
    resolve = 'echo "ours $ROUND" > README.md'
    goal_id = published(box, resolve)
    main = forge.push("main", {"README.md": "the base's\n", "new.txt": "x\n"})
    write(box.notes, {"implement.sh": f"{resolve}; {held_until(box, 'go')}"})
    syncing = box.start("goals", "sync")
    box.note("started")
    first, files = forge.pull.head, {"README.md": "ours 1\n", "theirs.txt": "x\n"}
    theirs = forge.push(forge.pull, files, start=f"{first}~" if is_forced else first)
    (box.notes / "go").touch()
    syncing.finish(0)
    assert kinds(stored(box, goal_id)) == ["request", "conflict", "update"]
    assert not forge.repository.git("rev-list", main, theirs, f"^{forge.pull.head}")
    assert (first in forge.repository.git("rev-list", forge.pull.head)) != is_forced
    assert files_on(forge, forge.pull.head) == ["README.md", "new.txt", "theirs.txt"]
