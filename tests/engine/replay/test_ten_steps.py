"""Ten steps with three writers: edit a prompt, and pay only from there."""

import shutil

from support.box import write
from support.replay.reuse import again, calls_made, clone, exported, misses, refused, ten_steps
from support.worktrees import files_in, git_state


def test_editing_the_last_prompt_makes_one_call_wherever_it_is_kept(box):
    ten_steps(box, box.repo / ".agister")
    (box.repo / ".agister/prompts/s10.md").rename(box.notes / "s10.md")
    box.commit()
    box.settings({"prompts/s10.md": "Look.\n"})
    box.run()
    calls_made(box)
    left = files_in(box.repo)
    for layer in (box.home, box.repo / ".agister"):
        write(layer, {"prompts/s10.md": f"Look from {layer.name}.\n"})
        assert misses(again(box)) == {"s10": "prompts/s10.md changed"}
        assert calls_made(box) == ["s10"]
    box.files({".agister/prompts/s9.md": "A tracked prompt.\n"})
    assert misses(again(box)) == {"s9": "prompts/s9.md changed", "s10": "input x changed"}
    assert calls_made(box) == ["s9", "s10"]
    assert {name for name, _ in left.items() - files_in(box.repo).items()} == {
        ".agister/prompts/s9.md"
    }


def test_editing_a_writer_needs_rewind_and_the_new_run_replays_in_a_clone(box):
    ten_steps(box, box.home)
    first = box.run()
    calls_made(box)
    left, git = files_in(box.repo), git_state(box.repo / ".git")
    box.settings({"prompts/s5.md": "DO echo $h > other.txt\n"})
    words = refused(again(box, code=3))
    assert all(
        word in words for word in ("s5 has to", "s8 changed", "README.md", "s8.txt", "--rewind")
    )
    assert "s2" not in words
    assert (files_in(box.repo), calls_made(box)) == (left, [])

    second = again(box, "--rewind")
    assert calls_made(box) == [f"s{n}" for n in range(5, 11)]
    assert second.record["links"]["reused_from"]["run"] == first.id
    assert sorted(files_in(box.repo)) == ["README.md", "other.txt", "s2.txt", "s8.txt"]
    assert git_state(box.repo / ".git") == git
    restored = clone(box, "restored")
    box.git("apply", second.folder / "patches/s2.patch", cwd=restored)
    box.git("apply", second.json["artifacts"]["rewind.patch"], cwd=restored)
    assert files_in(restored) == left

    shutil.rmtree(first.folder)
    folder, fresh, home = exported(box, second), clone(box), box.root / "other-home"
    shutil.copytree(box.home, home, ignore=shutil.ignore_patterns("runs", "cache"))
    shutil.rmtree(box.home)
    replay = again(box, run=folder, cwd=fresh, env={"AGISTER_HOME": str(home)})
    assert (replay.output, replay.json["reuse"]["calls"], calls_made(box)) == (
        second.output,
        10,
        [],
    )
    assert files_in(fresh) == files_in(box.repo)
    assert replay.json["files_changed"] == sorted(files_in(fresh))
