"""Revert, rewind, replay and resume give back bytes and modes, whatever git makes of a file."""

import json
import os
import re
import shutil
import time

import pytest

from agister.engine.workspace.file_records import decode
from support.box import wait_for, write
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
from support.shapes import NEEDING_PROGRAMS, OWN_OUTPUT, SHAPES, exact_files
from support.trees import tree
from support.worktrees import add_submodule, new_repository

pytestmark = pytest.mark.slow


def reverting(script):
    return writer("undone", f"{script}; exit 1", on_failure="revert")


def revert(box, script, **options):
    workflow(box, reverting(script))
    return box.run(**options)


def holders(box, text):
    return [name for name, data in tree(box.home / "runs").items() if text.encode() in data]


def shape_up(box, name):
    if name in NEEDING_PROGRAMS and not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    return "; ".join((SHAPES | NEEDING_PROGRAMS)[name](box))


@pytest.mark.parametrize("shape", [*SHAPES, *NEEDING_PROGRAMS])
def test_a_step_is_reverted_rewound_and_replayed_exactly(box, shape):
    script = shape_up(box, shape)
    start = exact_files(box.repo)
    revert(box, script)
    assert exact_files(box.repo) == start

    workflow(box, writer("w", script), ask("r"))
    first = box.run()
    left = exact_files(box.repo)
    assert left != start
    assert (misses(again(box)), exact_files(box.repo)) == ({}, left)

    workflow(box, writer("w", "true"), ask("r"))
    rewound = again(box, "--rewind", run=first.id)
    assert exact_files(box.repo) == start

    workflow(box, writer("w", script), ask("r"))
    replayed = again(box, run=first.id)
    assert (misses(replayed), exact_files(box.repo)) == ({}, left)
    verdicts = box.cli("runs", "verify", first.id, rewound.id, replayed.id, "--json").json["runs"]
    assert [(verdict["integrity"], verdict["unnamed"]) for verdict in verdicts] == [
        ("intact", [])
    ] * 3


@pytest.mark.parametrize("trusts_ctime", [True, False])
def test_a_change_that_git_does_not_see_is_found_in_an_old_file(box, trusts_ctime):
    SHAPES["lossy_filter"](box)
    if not trusts_ctime:
        box.git("config", "core.trustctime", "false")
    for path in box.repo.glob("*.*"):
        os.utime(path, (1e9, 1e9))
    box.git("update-index", "--refresh")
    start, made = exact_files(box.repo), time.time()
    wait_for(lambda: time.time() > made + 2.1)  # newer files are looked at one by one
    revert(box, "chmod 600 README.md; echo OUT: more >> x.nb")
    assert exact_files(box.repo) == start


def test_a_file_that_was_checked_out_under_other_settings_comes_back(box):
    box.git("config", "core.autocrlf", "true")
    box.files({"old.txt": b"a\r\n"})
    os.utime(box.repo / "old.txt", (1e9, 1e9))
    box.commit()
    box.git("config", "core.autocrlf", "false")
    start = exact_files(box.repo)
    workflow(box, reverting("echo x >> old.txt"), writer("w", "echo $h > new"))
    assert box.run().json["files_changed"] == ["new"]
    assert exact_files(box.repo).items() >= start.items()


@pytest.mark.parametrize(
    "script",
    [
        "rm .gitattributes; echo x >> x.nb",
        "echo '* text eol=crlf' >> .gitattributes; echo x >> README.md; echo x >> x.nb",
        "echo x.nb > .gitignore; git rm -q --cached x.nb",
        "mv x.nb moved.txt; mkdir x.nb; echo x > x.nb/in",
    ],
)
def test_a_step_that_changes_the_rules_is_reverted_exactly(box, script):
    SHAPES["lossy_filter"](box)
    start = exact_files(box.repo)
    revert(box, script)
    assert exact_files(box.repo) == start


@pytest.mark.parametrize(
    "script",
    [
        "mv .env env.bak; echo NEW=1 > .env",
        "mv .env env.bak; echo more >> env.bak",
        "cp .env env.bak; rm .env",
        "mv .env README.md",
        "mv data public",
    ],
)
def test_an_ignored_file_that_a_step_moved_goes_back(box, script):
    box.commit({".gitignore": ".env\n/data\n"})
    box.files({".env": "DSN=precious\n", "data/deep/large": os.urandom(100_000)})
    (box.repo / ".env").chmod(0o600)
    start = exact_files(box.repo)
    revert(box, script)
    assert exact_files(box.repo) == start


def test_an_ignored_file_that_a_step_only_deleted_is_in_no_record(box):
    SHAPES["ignored"](box)
    revert(box, "rm .env; echo other > new")
    assert (holders(box, "precious"), (box.repo / ".env").exists()) == ([], False)


@pytest.mark.parametrize("script", ["rm -rf lib", "git rm -qf lib; git reset -q"])
def test_a_deleted_submodule_comes_back_as_a_submodule(box, script):
    write(add_submodule(box), {"notes": "unsaved\n"})
    start, status = exact_files(box.repo), box.git("status", "--porcelain")
    assert "git directory" not in revert(box, script).err
    assert exact_files(box.repo) == start
    assert (box.git("status", "--porcelain"), (box.repo / "lib/.git").is_file()) == (status, True)


@pytest.mark.parametrize(
    ("kind", "script"),
    [
        ("clean", "rm -rf lib"),
        ("edited", "rm -rf lib"),
        ("edited", "rm -rf lib; git init -q lib"),
        ("gitlink", "rm -rf lib"),
        ("gitlink", "rm -rf lib/.git; echo more >> lib/code.txt"),
        ("submodule", "rm -rf lib .git/modules/lib"),
        ("submodule", "git submodule deinit -qf lib; git rm -qf lib; rm -rf .git/modules/lib"),
    ],
)
def test_the_files_of_a_deleted_repository_come_back(box, kind, script):
    box.commit({".gitignore": "*.log\n"})
    if kind == "submodule":
        inner = add_submodule(box)
    else:
        inner = new_repository(box, box.repo / "lib", {"code.txt": "one\n", "a.log": "tracked\n"})
        new_repository(box, inner / "deep", {"d": "deep\n"})
    if kind == "gitlink":
        box.commit()
    if kind != "clean":
        write(inner, {"notes": "unsaved\n", "code.txt": "staged\n"})
        box.git("add", "code.txt", cwd=inner)
        (inner / "notes").chmod(0o600)
    start = exact_files(box.repo)
    done = revert(box, script)
    assert exact_files(box.repo) == start
    assert "could not be kept" not in done.err
    box.git("status")
    box.cli("runs", "verify", done.id)
    assert "deleted or moved the git directory of lib" in done.err
    assert f"saved in {done.folder / 'patches'}" in done.err
    assert "code.txt" in (done.folder / "patches/undone.patch").read_text()


def test_a_repository_that_changed_branch_before_it_was_deleted_is_reverted_and_rewound(box):
    inner = new_repository(box, box.repo / "lib", {"code.txt": "one\n"})
    box.git("switch", "-qc", "other", cwd=inner)
    write(inner, {"code.txt": "two\n"})
    box.git("commit", "-qam", "Second", cwd=inner)
    start = exact_files(box.repo)
    workflow(box, writer("w", "git -C lib switch -q main"), reverting("rm -rf lib"))
    box.run()
    assert (inner / "code.txt").read_text() == "one\n"
    workflow(box, writer("w", "true"))
    again(box, "--rewind")
    assert exact_files(box.repo) == start


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
@pytest.mark.parametrize("is_submodule", [True, False])
def test_an_lfs_file_of_a_deleted_repository_comes_back(box, is_submodule):
    shape_up(box, "git-lfs")
    inner = add_submodule(box) if is_submodule else new_repository(box, box.repo / "lib", {"a": ""})
    box.git("lfs", "install", "--local", "--skip-repo", cwd=inner)
    write(inner, {".gitattributes": "big filter=lfs -text\n", "big": os.urandom(5000)})
    box.git("add", "-A", cwd=inner)
    box.git("commit", "-qm", "Large", cwd=inner)
    start = exact_files(box.repo)
    revert(box, "rm -rf lib")
    assert exact_files(box.repo) == start


@pytest.mark.parametrize("holder", ["index", "stash", "earlier step"])
def test_uncommitted_work_comes_back_after_git_pruned_its_objects(box, holder):
    box.files({"README.md": "edited\n", "new/file": "only here\n"})
    if holder != "earlier step":
        box.git("add", "README.md", "new")
    if holder == "stash":  # which has the trees too
        box.git("stash", "store", box.git("stash", "create").strip())
    staging = writer("w", "echo $h > new/more; git add README.md new; git write-tree")
    pruning = reverting("git stash clear; git reset -q --hard; git gc -q --prune=now")
    workflow(box, *([staging] if holder == "earlier step" else []), pruning)
    start = exact_files(box.repo)
    box.run()
    assert exact_files(box.repo).items() >= start.items()
    assert (box.repo / "new/more").exists() == (holder == "earlier step")


def test_a_nested_repository_has_its_own_filters(box):
    inner = new_repository(box, box.repo / "inner", {".gitattributes": "f filter=lower\n"})
    box.git("config", "filter.lower.clean", "tr A-Z a-z", cwd=inner)
    write(inner, {"f": "Mixed\n"})
    start = exact_files(box.repo)
    revert(box, "echo x >> inner/f")
    assert exact_files(box.repo) == start


def test_a_name_that_is_not_utf8_comes_back(box):
    box.commit({os.fsdecode(b"caf\xe9\nx"): "text\n"})
    next(box.repo.glob("caf*")).chmod(0o600)
    start = exact_files(box.repo)
    revert(box, "rm caf*")
    assert exact_files(box.repo) == start


def test_what_git_can_make_again_stays_out_of_the_record(box):
    scripts = [shape_up(box, name) for name in NEEDING_PROGRAMS]
    revert(box, "; ".join(scripts))
    assert holders(box, "plain words") == holders(box, "\0large") == []


def test_an_edit_that_git_does_not_see_is_never_replayed_over(box):
    SHAPES["lossy_filter"](box)
    workflow(box, writer("w", "echo more >> x.nb"))
    first = box.run()
    box.files({"x.nb": "code\nOUT: newer\n"})
    reasons = misses(again(box, run=first.id))
    assert reasons == {"w": "x.nb changed in a way that git does not see"}
    assert (box.repo / "x.nb").read_text() == "code\nOUT: newer\nmore\n"

    box.files({"x.nb": "code\nmore\nOUT: newest\n"})
    assert misses(again(box, "--rewind")) == {"w": "the content before it changed"}
    assert (box.repo / "x.nb").read_text() == "code\nmore\nOUT: newest\nmore\n"


def test_dropping_a_change_that_git_does_not_see_needs_rewind_and_saves_it(box):
    SHAPES["lossy_filter"](box)
    workflow(box, writer("w", "echo OUT: step >> x.nb"), ask("r"))
    box.run()
    workflow(box, writer("w", "true"), ask("r"))
    assert "x.nb; pass --rewind" in again(box, "--dry-run").json["rewind"]
    assert "x.nb; pass --rewind" in refused(again(box, code=3))
    done = again(box, "--rewind")
    assert misses(done)["r"] == "x.nb changed in a way that git does not see"
    assert (box.repo / "x.nb").read_text() == f"code\n{OWN_OUTPUT}"
    dropped = json.loads((done.folder / "artifacts/rewind.json").read_text())["files"]["x.nb"]
    saved = done.folder / f"artifacts/bytes-{dropped['after']['form'].removeprefix('sha256:')}"
    assert saved.read_text() == f"code\n{OWN_OUTPUT}OUT: step\n"


def test_a_replay_in_a_clone_writes_the_steps_bytes_and_keeps_a_mode_that_it_left_alone(box):
    SHAPES["autocrlf"](box)
    fresh = clone(box)
    (fresh / "crlf.txt").chmod(0o600)
    workflow(box, writer("w", "echo $h >> crlf.txt; echo $h > key; chmod 400 key"))
    box.run()
    assert misses(again(box, cwd=fresh)) == {}
    here, there = exact_files(box.repo), exact_files(fresh)
    assert (there["key"], there["crlf.txt"]) == (here["key"], ("0o100600", here["crlf.txt"][1]))


def test_a_redacted_export_has_no_secret_of_the_saved_bytes(box):
    SHAPES["lossy_filter"](box)
    secret = "ghp_" + "a1B2" * 9
    box.files({"x.nb": f"code\nOUT: {secret}\n"})
    done = revert(box, "echo more >> x.nb")
    assert holders(box, secret)
    box.cli("runs", "export", done.id, "--redact", "--to", box.notes)
    assert not any(secret.encode() in data for data in tree(box.notes / done.id).values())
    box.cli("runs", "verify", box.notes / done.id)
    next(done.folder.glob("artifacts/bytes-*")).write_text("Other.\n")
    assert "artifacts/bytes-" in box.cli("runs", "verify", done.id, code=1).out


@pytest.mark.parametrize("signals", [["KILL"], ["TERM"], ["KILL", "KILL"], ["TERM", "KILL"]])
def test_a_step_that_was_cut_off_is_still_reverted_exactly(box, signals):
    shapes = ("lossy_filter", "autocrlf", "modes", "ignored")
    script = "; ".join(shape_up(box, name) for name in shapes)
    start = exact_files(box.repo)
    wait = 'if [ -n "$CUT" ]; then echo up > "$NOTES/$CUT"; sleep 60; fi'
    workflow(box, reverting(f"{script}; {wait}"))
    for number, name in enumerate(signals):
        words = ("runs", "resume", "last") if number else ("run", "w")
        started = box.start(*words, env={"CUT": f"cut{number}"})
        box.note(f"cut{number}")
        (started.process.kill if name == "KILL" else started.process.terminate)()
        started.finish()
    done = box.cli("runs", "resume", "last", "--json")
    assert exact_files(box.repo) == start
    box.cli("runs", "verify", *(folder.name for folder in box.home.glob("runs/2*")))
    assert len(done.events("STEP_REVERTED")) == 1
    assert len(calls_made(box)) == len(signals) + 1


def test_without_a_record_of_the_files_a_rewind_keeps_what_it_can_and_else_refuses(box):
    """As for a run of the first release, which kept only patches."""
    for shape in ("lossy_filter", "autocrlf", "modes"):
        SHAPES[shape](box)
    start = exact_files(box.repo)

    def rewind(script, code):
        workflow(box, writer("w", script))
        (box.run().folder / "artifacts/files-w.json").unlink()
        left = exact_files(box.repo)
        workflow(box, writer("w", "true"))
        return left, again(box, "--rewind", code=code)

    rewind("echo x >> lf.sh; echo x >> conf; printf 'c\\r\\n' >> crlf.txt", code=0)
    assert exact_files(box.repo) == start
    left, done = rewind("echo x >> conf; echo x >> x.nb", code=3)
    assert "x.nb would be overwritten, and holds bytes that git does not see" in refused(done)
    assert exact_files(box.repo) == left


def test_a_command_that_only_runs_again_leaves_later_steps_bytes_as_they_were(box):
    script = "; ".join(shape_up(box, name) for name in ("lossy_filter", "autocrlf", "modes"))
    look = 'cat x.nb lf.sh; echo OUT: look >> y.nb; echo ran >> "$NOTES/looks"'
    workflow(box, {"node": "look", "run": look, "access": "read-write"}, writer("w", script))
    first = box.run()
    left = exact_files(box.repo)
    box.git("tag", "new")
    done = again(box)
    assert (list(misses(done)), exact_files(box.repo)) == (["look"], left)
    assert done.calls["look"]["result"]["output"] == first.calls["look"]["result"]["output"]


def test_an_input_is_read_with_the_bytes_that_the_reused_step_wrote(box):
    SHAPES["lossy_filter"](box)
    values = {"book": {"source": "file", "path": "x.nb"}}
    box.settings(process("read", input={"values": values}))
    steps = [writer(name, f"echo OUT: {name} >> x.nb") for name in ("one", "two")]
    workflow(box, steps[0], uses("read"), steps[1])
    box.run()
    assert misses(again(box)) == {}


@pytest.mark.parametrize("path", ["../out", "/out", ".git/config", "a/.GIT/hooks/x", "a/../../b"])
def test_a_record_of_files_cannot_name_a_path_outside_the_worktree(path):
    def record(name):
        return json.dumps({"files": {name: {"before": {}, "after": {"mode": "100644"}}}}).encode()

    assert list(decode(record("a/b")).changes) == ["a/b"]
    with pytest.raises(ValueError, match=re.escape(path)):
        decode(record(path))
