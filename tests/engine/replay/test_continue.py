"""--continue goes on in the session of an earlier run."""

import shutil

from support.worktrees import (
    GATED,
    PINNED,
    PINNED_INPUT,
    WRITER,
    Held,
    files_in,
    patch_of,
    paths_in,
    rebuilt,
    refusal,
)

INPUT = {
    "params": PINNED_INPUT["params"] | {"brief": {"default": "README.md"}},
    "values": PINNED_INPUT["values"] | {"brief": {"source": "file", "path": "${param.brief}"}},
}
NEXT_FILE = """
    cat > "$NOTES/message"
    n=1; while test -e file$n; do n=$((n + 1)); done
    echo $n > file$n; echo "answer number $n"
"""


def resumable(box, script=NEXT_FILE, **fields):
    box.one_call(script, **PINNED | {"session": "resumable", "input": INPUT} | fields)


def refused(box, run_id, kind, *arguments, **options):
    return refusal(box.run("--continue", run_id, *arguments, code=3, **options), kind)


def test_whichever_run_is_named_the_session_goes_on_after_its_latest(box):
    resumable(box, verify={"command": "true"})
    runs = []
    for number in (1, 2, 3):
        box.files({f"brief{number}.md": f"brief number {number}\n"})
        earlier = ["--continue", runs[0].id] if runs else []
        runs.append(box.run("--param", f"brief=brief{number}.md", *earlier))
    first, second, third = runs
    assert third.record["links"] == {"continued_from": {"run": second.id}}
    message = box.note("message")
    words = [
        "brief number 1",
        "answer number 1",
        "brief number 2",
        "answer number 2",
        "brief number 3",
    ]
    assert [message.count(part) for part in words] == [1] * 5
    assert sorted(words, key=message.index) == words

    assert paths_in(third.folder / "patches/n.patch") == ["file3"]
    assert paths_in(patch_of(third)) == third.json["files_changed"] == ["file1", "file2", "file3"]
    assert paths_in(patch_of(first)) == ["file1"]
    box.files({f"brief{number}.md": None for number in (1, 2, 3)})
    assert files_in(rebuilt(box, patch_of(third))) == files_in(box.repo)


def test_the_worktree_must_be_as_the_latest_run_left_it(box):
    resumable(box)
    first = box.run()

    box.files({"file1": "edited\n", "stray": "1\n"})
    words = refused(box, first.id, "worktree")
    assert "no longer holds exactly" in words
    assert "file1" in words
    assert "stray" in words
    box.files({"file1": "1\n", "stray": None})

    box.git("commit", "-q", "--allow-empty", "-m", "Moved")
    assert "HEAD has moved" in refused(box, first.id, "worktree")
    box.git("reset", "-q", "--soft", "HEAD~")

    copy = shutil.copytree(box.repo, box.root / "copy")
    assert f"worked in {box.repo}" in refused(box, first.id, "worktree", cwd=copy)

    patch = patch_of(first).read_bytes()
    patch_of(first).write_bytes(patch + b"\n")
    assert "changes.patch is not as" in refused(box, first.id, "link")
    patch_of(first).write_bytes(patch)

    done = box.run("--continue", first.id[-6:], "--dir", box.repo, cwd=copy)
    assert done.record["links"]["continued_from"]["run"] == first.id


def test_only_one_resumable_call_of_the_same_process_and_agent_goes_on(box):
    resumable(box)
    first = box.run()
    box.agent("b", "echo other")
    node = {"uses": "process:q", "agent": "a"}
    box.settings(
        {
            "processes/q.yaml": {"prompt": "p", "session": "resumable"},
            "workflows/q.yaml": {"call": node | {"node": "n"}},
            "workflows/fan.yaml": {"fan_out": [node | {"node": "x"}], "join": node | {"node": "j"}},
        }
    )
    assert "was p on agent a" in refused(box, first.id, "link", "--agent", "b")
    assert "with workflow w" in refused(box, first.id, "link", workflow="q")
    assert "several calls" in refused(box, first.id, "link", workflow="fan")
    resumable(box, session="fresh-only")
    assert "session: resumable" in refused(box, first.id, "link")


def test_a_run_that_pinned_nothing_goes_on_whatever_changed_and_even_if_it_failed(box):
    box.one_call(NEXT_FILE + "test $n != 1", session="resumable", **WRITER)
    assert paths_in(patch_of(box.run(code=1))) == ["file1"]
    box.commit({"mine": "1\n"})
    assert box.run("--continue", "last").json["files_changed"] == ["file2"]


def test_a_run_that_is_live_or_lost_cannot_go_on(box):
    resumable(box, GATED, workspace={"revision": "revision"})
    held = Held(box, "w", "held")
    assert "has not finished" in refused(box, held.id, "link")
    held.started.process.kill()
    held.started.finish()
    assert f"run {held.id} did not capture what it left" in refused(box, held.id, "worktree")


def test_a_run_whose_patch_could_not_be_kept_cannot_go_on(box):
    block = 'mkdir -p "$AGISTER_HOME/runs/$AGISTER_RUN_ID/artifacts/changes.patch/x"\n'
    resumable(box, block + NEXT_FILE)
    first = box.run()
    assert len(first.events("ARTIFACT_FAILED")) == 1
    assert "did not capture" in refused(box, first.id, "worktree")


def test_what_the_session_unignored_stays_out_and_what_it_made_stays_in_even_as_an_input(box):
    box.commit({".gitignore": ".env\n"})
    box.files({".env": "hunter2\n"})
    resumable(box, ": > .gitignore" + NEXT_FILE)
    done = box.run("--continue", box.run().id, "--param", "brief=file1")
    assert paths_in(patch_of(done)) == [".gitignore", "file1", "file2"]
