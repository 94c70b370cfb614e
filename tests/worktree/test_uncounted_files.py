"""A revert also restores settings and inputs, and removes what a step made and then ignored."""

import tarfile

import pytest

from support.replay.reuse import workflow, writer
from support.shapes import exact_files

pytestmark = pytest.mark.slow


def reverting(script):
    return writer("undone", f"{script}; exit 1", on_failure="revert")


def dropped_files(done):
    [archive] = (done.folder / "artifacts").glob("reverted-*.tar")
    with tarfile.open(archive) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


@pytest.mark.parametrize(
    "script", ["git checkout -q .; git clean -qfd", "git stash -qu", "rm -r .agister brief.md"]
)
def test_uncommitted_settings_and_inputs_come_back(box, script):
    box.commit({".agister/prompts/edited.md": "old\n", ".agister/prompts/deleted.md": "old\n"})
    box.files({".agister/prompts/edited.md": "mine\n", "brief.md": "my brief\n"})
    box.files({".agister/private/notes": "notes\n"})
    (box.repo / ".agister/prompts/deleted.md").unlink()
    (box.repo / ".agister/private/link").symlink_to("notes")
    (box.repo / ".agister/private").chmod(0o700)
    (box.repo / "brief.md").chmod(0o600)
    reading = "prompt: edited\ninput: {values: {goal: {source: file, path: brief.md}}}\n"
    box.files({".agister/processes/note.yaml": reading})
    workflow(box, reverting(script), {"node": "r", "uses": "process:note", "agent": "a"})
    start = exact_files(box.repo)
    done = box.run()
    assert exact_files(box.repo) == start
    assert "changed during the run" not in done.err


def test_only_the_failed_steps_edit_of_a_setting_is_dropped_and_it_is_saved(box):
    notes = ".agister/prompts/p.md"
    box.files({notes: "mine\n"})
    workflow(box, writer("w", f"echo kept >> {notes}"), reverting(f"echo bad >> {notes}"))
    done = box.run()
    assert (box.repo / notes).read_text() == "mine\nkept\n"
    assert dropped_files(done) == {notes: b"mine\nkept\nbad\n"}
    box.cli("runs", "verify", done.id)


def test_files_that_a_step_made_and_ignored_go_and_older_ones_stay(box):
    box.commit({".gitignore": ".env\n*.log\n"})
    box.files({".env": "DSN=precious\n", "out/old.log": "old\n", "out/notes": "mine\n"})
    script = "echo out/ >> .gitignore; mkdir out/new; echo x > out/new/x; mv .env out/env"
    workflow(box, reverting(script), writer("w", "echo later > out/env"))
    start = exact_files(box.repo)
    done = box.run()
    assert done.json["files_changed"] == ["out/env"]
    (box.repo / "out/env").unlink()
    assert exact_files(box.repo) == start
    assert dropped_files(done) == {"out/new/x": b"x\n", "out/env": b"DSN=precious\n"}
