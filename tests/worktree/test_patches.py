"""What a run changed, as a patch and as a list."""

import hashlib
import sys

import pytest

from support.box import write
from support.worktrees import (
    PINNED,
    PINNED_INPUT,
    files_in,
    git_state,
    in_turns,
    patch_of,
    rebuilt,
)

BEFORE = {
    "logo.bin": bytes(range(256)) * 8,
    "old name.txt": "".join(f"line {n}\n" for n in range(40)),
    "deleted.sh": "true\n",
    "run.sh": "true\n",
    "becomes-link": "file\n",
    "becomes-folder": "file\n",
    "folder/inside": "inside\n",
    "crlf.txt": b"one\r\n\r\ntwo\r\n",
}
EVERY_KIND = r"""
    printf '\000\377' >> logo.bin; printf '\000\001' > new.bin
    mv 'old name.txt' 'новое имя é.txt'; chmod +x 'новое имя é.txt' run.sh; rm deleted.sh
    ln -sf run.sh becomes-link; ln -s ../nowhere dangling
    rm becomes-folder; mkdir becomes-folder; echo in > becomes-folder/file
    rm -r folder; echo file > folder
    printf 'three  \r\n' >> crlf.txt; printf 'no newline' > '日本語 "q".txt'; touch empty ./-dash
"""


def commit_every_kind(box):
    box.files(BEFORE)
    (box.repo / "deleted.sh").chmod(0o755)
    box.commit()


def test_the_patch_rebuilds_the_verified_content_and_git_is_untouched(box):
    commit_every_kind(box)
    box.git("update-index", "--split-index")
    before = git_state(box.repo / ".git")
    in_turns(box, EVERY_KIND)
    done = box.run()
    assert git_state(box.repo / ".git") == before

    patch = patch_of(done)
    clone = rebuilt(box, patch)
    assert files_in(clone) == files_in(box.repo)
    box.git("add", "-A", cwd=clone)
    assert box.git("write-tree", cwd=clone) == done.call["attempts"][-1]["content"]
    assert "rename from old name.txt" in patch.read_text()
    assert done.json["artifacts"]["changes.patch"] == str(patch)
    digest = done.record["result"]["artifacts"]["changes.patch"]["digest"]
    assert digest == "sha256:" + hashlib.sha256(patch.read_bytes()).hexdigest()
    assert (done.folder / "patches/n.patch").read_bytes() == patch.read_bytes()


def test_a_session_that_began_dirty_keeps_every_kind_of_change_in_its_patch(box):
    commit_every_kind(box)
    box.files({"mine": "mine\n"})
    box.one_call(f"test -e empty || {{ {EVERY_KIND} }}; echo ok", session="resumable", **PINNED)
    first = box.run("--allow-dirty")
    second = box.run("--continue", first.id)
    assert patch_of(second).read_bytes() == patch_of(first).read_bytes()


def test_the_users_diff_settings_and_hooks_play_no_part(box):
    box.commit({".gitattributes": "* diff=mine\n", "text": "a\n\nb\nc\nd\n"})
    in_turns(box, "echo e >> text; echo x > é; mv README.md moved.md")
    plain = patch_of(box.run()).read_bytes()
    box.git("reset", "-q", "--hard")
    box.git("clean", "-qf")

    box.program("spy", 'echo "$@" >> "$NOTES/spy"')
    spy = box.bin / "spy"
    (box.repo / ".git/hooks").mkdir()
    (box.repo / ".git/hooks/post-index-change").symlink_to(spy)
    config = f"""
        [diff]
        noprefix = true
        mnemonicPrefix = true
        context = 0
        renames = false
        renameLimit = 1
        suppressBlankEmpty = true
        external = {spy}
        [diff "mine"]
        textconv = {spy}
        command = {spy}
        [color]
        ui = always
        [core]
        abbrev = 4
        fsmonitor = {spy}
        [apply]
        whitespace = error
    """
    write(box.root / "user", {".gitconfig": config})
    assert patch_of(box.run(env={"GIT_EXTERNAL_DIFF": str(spy)})).read_bytes() == plain
    assert not (box.notes / "spy").exists()


@pytest.mark.skipif(sys.platform == "darwin", reason="its file system takes only UTF-8 names")
def test_a_file_name_that_is_not_utf8_is_patched_and_reported(box):
    box.files({".agister/caf\udce9.txt": "x\n"})
    box.one_call(r"""echo 1 >> "$(printf 'caf\351')"; echo ok""", **PINNED)
    done = box.run()
    assert [name[:3] for name in done.json["files_changed"]] == ["caf"]
    assert (rebuilt(box, patch_of(done)) / "caf\udce9").read_text() == "1\n"
    assert "(caf" in box.run(code=3).error["message"]


def test_a_run_that_changes_nothing_says_so_and_has_no_patch(box):
    box.commit({".gitignore": "*.o\n"})
    box.one_call("touch README.md a.o; mkdir empty; echo ok", **PINNED)
    done = box.run()
    assert len(done.events("NO_CHANGES")) == 1
    assert (done.json["files_changed"], list(done.folder.rglob("*.patch"))) == ([], [])
    assert "changes.patch" not in done.json["artifacts"]


def test_a_reader_during_which_the_content_changes_warns_or_if_pinned_fails(box):
    box.commit({".gitignore": "*.log\ncache/\n"})
    box.files({"logs/old.log": "ignored\n", "cache/old": "ignored\n"})
    box.one_call("echo x >> logs/stray; : > .gitignore; echo verdict")
    (warning,) = box.run().json["warnings"]
    assert "logs/stray" in warning
    assert "old" not in warning

    box.one_call(
        "echo x >> logs/stray; echo verdict",
        input=PINNED_INPUT,
        workspace={"revision": "revision"},
    )
    done = box.run(code=1)
    assert (done.error["class"], done.output.strip()) == ("content_changed", "verdict")
    assert "logs/stray" in done.error["message"]
    assert (box.repo / "logs/stray").read_text() == "x\nx\n"
