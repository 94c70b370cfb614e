"""Moving a worktree back and forth, whatever the steps did to it."""

import pytest

from support.box import write
from support.replay.reuse import (
    CLAUDE,
    CLEAN_WRITER,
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
from support.worktrees import add_submodule, files_in

pytestmark = pytest.mark.slow

CHANGES = {
    "swaps": "rm file; mkdir file; echo $h > file/in; rm -r folder; echo $h > folder",
    "links": "rm file; ln -s folder/in file; rm link; mkdir link; cp folder/in link/in; ln -s no x",
    "link for a folder": "mv folder moved; ln -s moved folder",
    "modes": "chmod +x file; echo $h > tool; chmod +x tool",
    "binary": "printf '\\0\\1%s' $h > file; printf 'a\\r\\nb' > crlf; : > empty",
    "names": "echo $h > 'a b'; echo $h > ./-é; echo $h > '*'; echo $h > ':(top)x'",
    "submodule": "echo $h >> lib/code.txt; echo $h > lib/new; rm lib/.gitignore",
    "rules": "echo '*.tmp' > .gitignore; echo $h > was.o; echo in > folder/.gitignore",
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_is_replayed_in_a_clone_and_rewound(box, kind):
    (box.repo / "link").symlink_to("folder")
    box.commit({"file": "A file.\n", "folder/in": "Inside.\n", ".gitignore": "*.log\n"})
    if kind == "submodule":
        add_submodule(box)
    start, fresh = files_in(box.repo), clone(box)
    workflow(box, writer("w", CHANGES[kind]), ask("r"))
    first = box.run()
    left = files_in(box.repo)
    assert left != start
    assert misses(again(box, cwd=fresh)) == {}
    assert files_in(fresh) == left
    workflow(box, writer("w", "true"), ask("r"))
    done = again(box, "--rewind", run=first.id)
    assert files_in(box.repo) == start
    box.git("apply", done.json["artifacts"]["rewind.patch"])
    assert files_in(box.repo) == left


def test_a_file_that_was_added_by_force_is_replayed(box):
    box.commit({".gitignore": "*.o\n"})
    fresh = clone(box)
    workflow(box, writer("w", "echo $h > made.o; git add -f made.o"))
    box.run()
    assert again(box, cwd=fresh).json["files_changed"] == ["made.o"]
    assert files_in(fresh) == files_in(box.repo)


@pytest.mark.parametrize("top", ["", "lib/"])
def test_a_file_that_a_step_came_to_ignore_stays_either_way(box, top):
    add_submodule(box)
    fresh = clone(box)
    for root in (box.repo, fresh):
        write(root, {f"{top}notes": "Mine.\n"})
    workflow(box, writer("w", f"echo notes >> {top}.gitignore"))
    first = box.run()
    assert misses(again(box, cwd=fresh)) == {}
    assert files_in(fresh) == files_in(box.repo)
    workflow(box, writer("w", "true"))
    box.files({f"{top}notes": "Mine, and more.\n"})
    assert (
        "notes would be overwritten"
        in again(box, "--dry-run", "--rewind", run=first.id).json["rewind"]
    )
    assert "notes would be overwritten" in refused(again(box, "--rewind", run=first.id, code=3))
    assert (box.repo / f"{top}notes").read_text() == "Mine, and more.\n"


def test_an_ignored_file_that_a_step_exposed_is_never_dropped(box):
    box.commit({".gitignore": ".env\n"})
    box.files({".env": "Mine.\n"})
    workflow(box, writer("w", ": > .gitignore"))
    box.run()
    assert misses(again(box)) == {}
    workflow(box, writer("w", "true"))
    again(box, "--rewind")
    assert [(box.repo / name).read_text() for name in (".env", ".gitignore")] == [
        "Mine.\n",
        ".env\n",
    ]


def test_a_rewind_touches_no_settings_that_a_step_made(box):
    workflow(box, writer("w", "mkdir .agister; echo $h > .agister/notes"))
    box.run()
    assert misses(again(box)) == {}
    workflow(box, writer("w", "true"))
    assert "never touches settings (.agister/notes)" in refused(again(box, "--rewind", code=3))
    assert (box.repo / ".agister/notes").exists()


def test_dropping_the_last_writer_needs_rewind_to_finish(box):
    workflow(box, ask("r"), writer("w", "mkdir -p sub; echo $h > sub/new"))
    box.run()
    workflow(box, ask("r"))
    assert "finishing means dropping what w changed" in again(box, "--dry-run").json["rewind"]
    assert "finishing means dropping what w changed" in refused(again(box, code=3))
    again(box, "--rewind", cwd=box.repo / "sub")
    assert list(files_in(box.repo)) == ["README.md"]
    assert (box.repo / "sub").is_dir()


def test_readers_that_run_together_rewind_once(box):
    def with_readers(text):
        readers = [ask(node, f"{text}\nDO h=same") for node in "abc"]
        workflow(box, {"node": "p", "parallel": {"steps": readers}}, writer("w", "echo $h > new"))

    with_readers("One.")
    box.run()
    left = files_in(box.repo)
    with_readers("Two.")
    done = again(box, "--rewind")
    assert (len(done.events("REWIND_SAVED")), sorted(misses(done))) == (1, ["p/a", "p/b", "p/c"])
    assert files_in(box.repo) == left


def test_a_dry_run_reverts_nothing(box):
    group = {"node": "g", "on_failure": "revert"}
    steps = [writer("w", "echo $h > new")]
    workflow(box, group | {"repeat": {"max": 1, "steps": steps}})
    box.run()
    workflow(box, group | {"repeat": {"max": 1, "until": "false", "steps": steps}})
    assert again(box, "--dry-run").json["steps"][0]["action"] == "reuse"
    assert (box.repo / "new").exists()


def test_inputs_diffs_and_instructions_read_the_logical_content(box):
    (box.repo / "docs").symlink_to("old")
    box.commit({"AGENTS.md": "Be brief.\n", "old/plan": "Old.\n", "gone": "Soon gone.\n"})
    values = {
        "plan": {"source": "file", "path": "docs/plan"},
        "gone": {"source": "file", "path": "gone"},
        "diff": {"source": "git.diff"},
        "files": {"source": "git.changed_files"},
    }
    box.settings(process("read", "Look.", input={"values": values}))
    first = writer("one", "echo $h | tee -a AGENTS.md old/plan gone")
    second = writer("two", "echo $h >> AGENTS.md; rm gone docs; mkdir docs; echo $h > docs/plan")
    workflow(box, first, uses("read", agent="claude"), second)
    box.program("claude", CLAUDE)
    box.settings({"agents/claude.yaml": {"runtime": "claude-code"}})
    fresh = clone(box)
    inputs = {item["name"] for item in box.run().calls["read"]["inputs"]}
    assert inputs >= {*values, "AGENTS.md"}
    box.files({".agister/prompts/unused.md": "New.\n"})
    assert misses(again(box)) == misses(again(box, cwd=fresh)) == {}


def test_a_dirty_start_stays_allowed_from_run_to_run_and_is_never_rewound(box):
    box.files({"README.md": "Mine.\n"})
    box.settings(process("w", "DO echo one >> README.md", workspace=CLEAN_WRITER))
    workflow(box, uses("w"))
    box.run("--allow-dirty")
    assert misses(again(box)) == {}
    box.settings({"prompts/w.md": "DO echo two >> README.md\n"})
    again(box, "--rewind")
    assert (box.repo / "README.md").read_text() == "Mine.\ntwo\n"
    box.files({"README.md": "Mine again.\n"})
    calls_made(box)
    words = again(box, "--rewind", code=3).error["message"]
    assert "holds nothing that the earlier run began with or left" in words
    assert ".gitignore" not in words
    assert calls_made(box) == []
