"""What is the user's survives a rewind."""

import pytest

from support.replay.reuse import again, ask, calls_made, misses, refused, workflow, writer
from support.worktrees import files_in

pytestmark = pytest.mark.slow


def test_an_edit_or_a_commit_after_the_run_is_started_from(box):
    workflow(box, writer("w", "echo step >> README.md"))
    box.run()
    box.files({"README.md": "Mine.\n"})
    assert misses(again(box, "--rewind")) == {"w": "the content before it changed"}
    head = box.commit()
    assert misses(again(box, "--rewind")) == {"w": "HEAD, the content before it changed"}
    assert (box.repo / "README.md").read_text() == "Mine.\nstep\nstep\n"
    assert box.git("rev-parse", "HEAD") == head


def test_an_ignored_file_in_the_way_refuses_and_one_that_a_rewind_exposes_stays(box):
    box.commit({"config": "Tracked.\n"})
    script = "rm config; mkdir config; echo a > config/a; echo '*.o' > .gitignore"
    workflow(box, writer("w", script), ask("r"))
    box.run()
    calls_made(box)
    box.files({"config/mine.o": "Mine.\n", "kept.o": "Mine too.\n"})
    before = files_in(box.repo)
    workflow(box, writer("w", "echo other > other"), ask("r"))
    assert "config/mine.o would be overwritten" in refused(again(box, "--rewind", code=3))
    assert (files_in(box.repo), calls_made(box)) == (before, [])
    box.files({"config/mine.o": None})
    assert again(box, "--rewind").json["files_changed"] == ["other"]
    assert sorted(files_in(box.repo)) == ["README.md", "config", "kept.o", "other"]
