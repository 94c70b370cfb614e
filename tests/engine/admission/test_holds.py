"""Readers share a worktree, and a writer has it alone."""

import shutil
import signal

from support.worktrees import (
    GATED,
    PINNED,
    Held,
    add_submodule,
    new_repository,
    readers_and_writers,
    refusal,
    waiting_run,
)


def test_readers_share_and_keep_a_writer_out(box):
    readers_and_writers(box)
    one, two = Held(box, "r", "one"), Held(box, "r", "two")
    words = refusal(box.run(code=3), "in_use")
    assert f"run {one.id} (a reader)" in words
    assert two.id in words
    assert "--wait" in words
    assert [held.finish().record["in_place"]["hold"] for held in (one, two)] == ["shared"] * 2


def test_a_writer_keeps_out_every_home_and_what_is_nested_but_not_a_sibling(box):
    readers_and_writers(box)
    box.commit({".gitignore": "nested/\n"})
    for path in (box.repo / "nested", box.root / "sibling"):
        box.git("worktree", "add", "-q", path)
    (box.root / "link").symlink_to(box.repo)
    other = {"AGISTER_HOME": str(shutil.copytree(box.home, box.root / "other-home"))}
    writer = Held(box, "w", "writer")
    holder = f"{box.repo} is in use by run {writer.id} (a writer)"

    assert holder in refusal(box.run("--dir", box.root / "link", code=3), "in_use")
    assert holder in box.run(workflow="r", env=other, code=3).error["message"]
    assert holder in refusal(box.run(workflow="r", cwd=box.repo / "nested", code=3), "in_use")
    box.run(cwd=box.root / "sibling")

    apart = new_repository(box, box.repo / "nested/apart", {"f": "1\n"})
    config = (box.repo / ".git/config").read_bytes()
    box.files({".git/config": "[unreadable"})
    assert holder in refusal(box.run(cwd=apart, code=3), "in_use")
    box.files({".git/config": config})
    assert writer.finish().record["in_place"]["hold"] == "exclusive"


def test_a_writer_in_a_submodule_blocks_the_parent_but_one_in_a_nested_repository_does_not(box):
    readers_and_writers(box)
    lib = add_submodule(box)
    box.commit({".gitignore": "nested/\n"})
    nested = Held(box, "w", "nested", cwd=new_repository(box, box.repo / "nested", {"f": "1\n"}))
    inner = Held(box, "w", "inner", cwd=lib)
    assert f"{lib} is in use by run {inner.id}" in refusal(box.run(workflow="r", code=3), "in_use")
    inner.finish()

    outer = Held(box, "r", "outer")
    assert outer.id in refusal(box.run(cwd=lib, code=3), "in_use")
    outer.finish()
    nested.finish()


def test_wait_queues_and_then_judges_the_worktree_as_the_holder_left_it(box):
    box.one_call(GATED + "echo x >> work", **PINNED)
    holder = Held(box, "w", "holder")
    cancelled = box.start("run", "w", "--json", "--wait")
    first = waiting_run(box)
    cancelled.process.send_signal(signal.SIGINT)
    assert cancelled.finish(2).error["class"] == "cancelled"
    assert box.run("--wait", "--timeout", "50ms", code=2).error["class"] == "timeout"

    seen = [path.name for path in (box.home / "runs").iterdir()]
    queued = box.start("run", "w", "--json", "--wait", "--allow-dirty")
    assert waiting_run(box, other_than=seen) != first
    left = holder.finish().call["content"]["after"]
    done = queued.finish(0)
    assert holder.id in done.err
    assert done.call["content"]["before"] == left
    assert (box.repo / "work").read_text() == "x\nx\n"
