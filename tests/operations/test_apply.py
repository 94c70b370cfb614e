"""`agister runs apply`: a run's result, or another try, is applied whole or not at all."""

import stat
from pathlib import Path

import pytest

import agister
from support.control import MENDED, WRITER, command, mend, resume, workflow
from support.forks import best_of
from support.worktrees import Held, add_submodule, files_in, git_state, readers_and_writers

pytestmark = pytest.mark.slow

TEXT = "".join(f"line {n}\n" for n in range(20))


def writes(node, script):
    return command(node, script, **WRITER)


def apply(box, run, *args, **options):
    return box.cli("runs", "apply", run, "--json", *args, **options).json


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_result_is_merged_with_later_work_once_and_git_is_untouched(box):
    box.commit({"text": TEXT, "crlf.bat": b"one\r\n", "gone/old": "old", "run.sh": "true\n"})
    box.commit({".gitattributes": "*.bat text eol=crlf\n", "crlf.bat": b"one\r\ntwo\r\n"})
    add_submodule(box)
    box.files({"draft": "mine\n"})
    script = r"""echo end >> text; echo more >> draft; printf 'three\r\n' >> crlf.bat; rm -r gone
        echo two >> lib/code.txt; chmod +x run.sh; ln -s text link; umask 077; mkdir own
        printf '\000' > 'own/é "key"'"""
    workflow(box, writes("edit", script))
    run = box.run("--worktree").id
    box.commit({"other": "moved on\n"})
    box.files({"text": f"staged\n{TEXT}"})
    box.git("add", "text")
    (box.repo / "draft").chmod(0o600)

    box.files({"text": f"{TEXT}clash\n", "link": "in the way\n"})
    files, git = files_in(box.repo), git_state(box.repo / ".git")
    clash = apply(box, run, code=3)
    assert (clash["outcome"], clash["conflicts"]) == ("conflict", ["link", "text"])
    assert files_in(box.repo) == files

    box.files({"text": f"top\n{TEXT}", "link": None})
    applied = apply(box, run)
    assert (applied["outcome"], applied["exact"], applied["warnings"]) == ("applied", False, [])
    assert files_in(Path(applied["saved"])) == {"text": (f"top\n{TEXT}".encode(), False)}
    assert {p: file for p, file in files_in(box.repo).items() if files.get(p) != file} == {
        "text": (f"top\n{TEXT}end\n".encode(), False),
        "draft": (b"mine\nmore\n", False),
        "crlf.bat": (b"one\r\ntwo\r\nthree\r\n", False),
        "lib/code.txt": (b"one\ntwo\n", False),
        "run.sh": (b"true\n", True),
        "link": "text",
        'own/é "key"': (b"\0", False),
    }
    modes = [mode_of(box.repo / name) for name in ("draft", "own", 'own/é "key"')]
    assert modes == [0o600, 0o700, 0o600]
    assert not (box.repo / "gone").exists()
    assert git_state(box.repo / ".git") == git

    box.commit()
    files = files_in(box.repo)
    assert apply(box, run)["outcome"] == "unchanged"
    assert files_in(box.repo) == files


def test_bytes_that_git_does_not_see_are_never_lost(box):
    box.git("config", "filter.local.clean", "sed /^local/d")
    box.commit({".gitattributes": "conf filter=local\n", ".gitignore": "*.log\n", "conf": TEXT})
    box.files({"conf": f"local 1\n{TEXT}"})
    workflow(box, writes("edit", "echo end >> conf; echo 'local 2' >> conf; echo '' > .gitignore"))
    run = box.run("--worktree").id
    box.files({"conf": f"local 3\n{TEXT}", "my.log": "mine\n"})
    files = files_in(box.repo)
    assert "conf would be overwritten" in box.cli("runs", "apply", run, code=3).err
    assert files_in(box.repo) == files
    box.files({"conf": f"local 1\n{TEXT}"})
    assert apply(box, run)["files_changed"] == [".gitignore", "conf"]
    assert (box.repo / "conf").read_text() == f"local 1\n{TEXT}end\nlocal 2\n"
    assert (box.repo / "my.log").read_text() == "mine\n"


def test_an_export_applies_in_a_clone_that_has_its_commit_and_is_free(box, monkeypatch):
    box.git("clone", "-q", box.repo, clone := box.root / "clone")
    box.commit({"text": TEXT})
    workflow(box, writes("edit", "echo end >> text"))
    box.settings({"goals.yaml": {"setup": "echo DB_PASSWORD=hunter2hunter2x9"}})
    run = box.run("--worktree").id
    box.cli("runs", "export", run, "--redact", "--to", box.notes)
    export = box.notes / run
    assert box.cli("runs", "verify", export, "--json").json["runs"][0]["unnamed"] == []
    assert not any(b"hunter2" in data for data, _ in files_in(export).values())
    assert "lacks the commit" in box.cli("runs", "apply", export, "--dir", clone, code=3).err
    box.git("pull", "-q", cwd=clone)
    readers_and_writers(box)
    reader = Held(box, "r", "gate", cwd=clone)
    assert f"in use by run {reader.id}" in box.cli("runs", "apply", export, cwd=clone, code=3).err
    assert "still running" in box.cli("runs", "apply", reader.id, code=3).err
    reader.finish()
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    applied = agister.apply(export, dir=clone, home=box.home)
    assert (applied.files_changed, applied.exact, applied.saved) == (["text"], True, None)
    assert [(root / "text").read_text() for root in (clone, box.repo)] == [f"{TEXT}end\n", TEXT]


def test_a_run_that_was_resumed_after_a_commit_applies_in_a_sparse_checkout(box):
    box.commit({"in/a": "1\n", "out/b": "1\n", ".gitignore": "*.log\n"})
    box.files({"draft": "1\n"})
    edit = writes("edit", "echo 2 >> draft; rm out/b; echo 3 > kept.log; git add -f kept.log")
    workflow(box, edit, command("check", MENDED))
    box.run("--worktree", code=1)
    box.commit({"in/later": "1\n"})
    mend(box)
    run = resume(box).id
    box.files({"in/later": "2\n"})
    box.git("sparse-checkout", "set", "in")
    assert "out/b is to be deleted" in box.cli("runs", "apply", run, code=3).err
    box.git("sparse-checkout", "add", "out")
    assert apply(box, run)["files_changed"] == ["draft", "kept.log", "out/b"]
    assert apply(box, run)["outcome"] == "unchanged"


def three_tries(box):
    """Define `w`. Try a wins, and is a part of b. Try c shares no file with them, and fails."""
    box.commit({"text": TEXT})
    tries = [
        writes("a", "echo a >> text; echo a >> made"),
        writes("b", "echo a >> text; echo a >> made; echo b > b"),
        writes("c", "echo c > c"),
    ]
    contest = {"node": "fix", "best_of": {"steps": tries, "verify": {"command": "! test -e c"}}}
    workflow(box, writes("first", "echo 1 > made"), contest, writes("last", "echo 2 > last"))


def texts(box):
    files = {name: data.decode() for name, (data, _) in files_in(box.repo).items()}
    return {name: text.replace(TEXT, "") for name, text in files.items() if name != "README.md"}


WITH_A = {"text": "a\n", "made": "1\na\n", "last": "2\n"}
WITH_C = {"text": "", "made": "1\n", "last": "2\n", "c": "c\n"}


def test_tries_are_swapped_again_and_again_in_place(box):
    three_tries(box)
    run = box.run().id
    assert "fix/1/b" in box.cli("runs", "apply", run, "--step", "fix/b", code=64).err
    assert apply(box, run, "--step", "b")["undone"] == "fix/1/a"
    assert texts(box) == WITH_A | {"b": "b\n"}
    failed = apply(box, run, "--step", "1/c")
    assert failed["undone"] == "fix/1/b"
    assert failed["warnings"] == [
        "fix/1/c did not pass (verification), so its changes are not verified"
    ]
    assert texts(box) == WITH_C
    box.files({"c": "rewritten\n"})
    assert apply(box, run, "--step", "a", code=3)["conflicts"] == ["c"]
    assert texts(box) == WITH_C | {"c": "rewritten\n"}
    box.files({"c": "c\n"})
    apply(box, run, "--step", "a")
    assert texts(box) == WITH_A


def test_a_try_of_a_run_in_a_fork_comes_with_the_rest_and_spares_the_winners_conflict(box):
    three_tries(box)
    run = box.run("--worktree").id
    box.files({"text": f"{TEXT}mine\n"})
    assert apply(box, run, code=3)["conflicts"] == ["text"]
    assert apply(box, run, "--step", "c")["undone"] is None
    assert texts(box) == WITH_C | {"text": "mine\n"}
    assert apply(box, run, "--step", "c")["outcome"] == "unchanged"
    box.files({"text": TEXT})
    assert "has fix/1/c in place of the winner" in box.cli("runs", "apply", run, code=3).err
    apply(box, run, "--step", "a")
    assert texts(box) == WITH_A
    assert apply(box, run)["outcome"] == "unchanged"


def test_a_try_is_taken_though_none_won_and_so_is_an_entry_that_conflicted(box):
    tries = [writes(node, f"echo {node} > {node}") for node in "ab"]
    best_of(box, *tries, verify={"command": "false"})
    run = box.run(code=1).id
    for node in "ab":
        assert apply(box, run, "--step", node)["warnings"]
        assert texts(box) == {node: f"{node}\n"}
    box.files({"b": None})
    entries = [writes(node, f"echo {node} > same") for node in "ab"]
    workflow(box, {"node": "both", "parallel": {"isolate": True, "steps": entries}})
    run = box.run(code=1).id
    assert apply(box, run, "--step", "b", code=3)["conflicts"] == ["same"]
    box.files({"same": None})
    assert apply(box, run, "--step", "b")["warnings"] == []
    assert texts(box) == {"same": "b\n"}


@pytest.mark.parametrize("options", [(), ("--worktree",)])
def test_nested_tries_never_leave_two_rivals(box, options):
    def contest(node, *tries):
        return {"node": node, "best_of": {"steps": list(tries)}}

    def pair(node, small, large, size):
        return contest(
            node,
            *(writes(n, f"seq -f {n}%g {size + i} > {n}") for i, n in enumerate((small, large))),
        )

    workflow(box, contest("o", pair("won", "a", "b", 1), pair("lost", "c", "d", 5)))
    done = box.cli("run", "w", *options)
    run, shown = "last", done.out + done.err
    assert "--step o/1/won/1/b" in shown
    assert "--step o/1/lost/1/d" not in shown
    assert "--step o/1/lost " in box.cli("runs", "apply", run, "--step", "d", code=3).err
    for step, left in [("b", "b"), ("won", "a"), ("b", "b"), ("lost", "c")]:
        apply(box, run, "--step", step)
        assert list(texts(box)) == [left]
    assert "--step o/1/won" in box.cli("runs", "apply", run, "--step", "b", code=3).err
    apply(box, run, "--step", "won")
    assert list(texts(box)) == ["a"]


def test_a_union_neither_defeats_an_undo_nor_adds_lines_twice(box):
    box.commit({".gitattributes": "log merge=union\n", "log": "head\n"})
    best_of(box, writes("a", "echo A >> log"), writes("b", "echo B >> log; echo B > b"))
    run = box.run("--worktree").id
    box.files({"log": "head\nmine\n"})
    apply(box, run)
    assert texts(box)["log"] == "head\nmine\nA\n"
    box.files({"log": "head\nmine\nA\nmore\n"})
    assert apply(box, run)["outcome"] == "unchanged"
    assert apply(box, run, "--step", "a")["outcome"] == "unchanged"
    assert apply(box, run, "--step", "b", code=3)["conflicts"] == ["log"]
    box.commit()
    box.git("clone", "-q", box.repo, clone := box.root / "clone")
    assert apply(box, run, "--dir", clone)["outcome"] == "unchanged"
    box.files({"log": "head\nmine\nA, reworded\n"})
    assert apply(box, run, code=3)["conflicts"] == ["log"]
