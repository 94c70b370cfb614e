"""A fork has the user's files, a git directory of its own, and a check that tests it alone."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.box import AGISTER, write
from support.control import WRITER, ask, command, ran, workflow
from support.forks import best_of, checkouts, writer
from support.shapes import NEEDING_PROGRAMS, SHAPES, exact_files
from support.worktrees import add_submodule, git_state, new_repository

pytestmark = pytest.mark.slow

SNAPSHOT = 'git status --porcelain > "$NOTES/status"; cp -Rp . "$NOTES/seen"'


def setup(box, script, **fields):
    box.files({".agister/goals.yaml": {"setup": script, **fields}})


def assert_began_with_the_content(done):
    """Every fork's own first content id is that of the worktree."""
    content = done.record["in_place"]["content"]["before"]
    forks = done.record["forks"]
    assert {(fork["base"], fork["content"]["before"]) for fork in forks} == {(content, content)}


def test_it_has_the_exact_files_also_after_a_setup_and_in_a_fork_of_it(box):
    box.commit({"old.crlf": b"committed\r\n", "gone": "gone\n", "untracked.log": "mine\n"})
    installed = [shape for name, shape in NEEDING_PROGRAMS.items() if shutil.which(name)]
    for shape in (*SHAPES.values(), *installed):
        shape(box)
    new_repository(box, box.repo / "nested", {"n": "n\n"})
    new_repository(box, box.repo / "unborn", {"u": "u\n"}, commit=False)
    box.files({"gone": None, "odd\n*name": "x", "lib/code.txt": "edit\n", "far/new": "new\n"})
    box.files({".git/info/exclude": "*.log\n", "forced.log": "forced\n", "staged": "staged\n"})
    box.git("add", "-f", "forced.log", "staged")
    box.git("rm", "-q", "--cached", "untracked.log")
    meddle = "echo more >> x.nb; rm -f x.big lib/code.txt; git add -A; mkdir -p built; : > built/it"
    setup(box, meddle, copy=[".env", "*.log"])
    inner = {"isolate": True, "steps": [command("look", SNAPSHOT, **WRITER)]}
    workflow(box, {"node": "all", "parallel": inner})
    before = git_state(box.repo / ".git")

    done = box.run("--worktree")

    assert_began_with_the_content(done)
    assert done.json["files_changed"] == []
    seen, users = exact_files(box.notes / "seen"), exact_files(box.repo)
    assert {name: seen.get(name) for name in users} == users
    assert seen.keys() - users.keys() == {"built/", "built/it"}
    status = (box.notes / "status").read_text().splitlines()
    assert {" D gone", "?? staged", "A  forced.log", "D  untracked.log", "?? nested/"} < {*status}
    assert not [line for line in status if "x." in line or "built" in line]
    assert "x.nb, lib/code.txt, which was put back" in done.err
    assert "setup added built/" in done.err
    shutil.rmtree(box.repo / ".git/lfs/tmp", ignore_errors=True)  # LFS's store is shared
    assert git_state(box.repo / ".git") == before


def test_nothing_that_git_does_there_reaches_the_users_repository(box):
    """The user is in a linked worktree, halfway through a merge."""
    own = box.root / "linked"
    box.git("worktree", "add", "-q", "-b", "topic", own)
    box.commit({"README.md": "theirs\n"})
    box.git("tag", "v1")
    write(own, {"README.md": "ours\n"})
    box.git("commit", "-qam", "Ours", cwd=own)
    subprocess.run(["git", "merge", "main"], cwd=own, env=box.env, capture_output=True)
    user = Path(box.env["HOME"])
    by_place = f'[includeIf "gitdir:{box.repo}/"]\npath = work\n'
    write(user, {".gitconfig": f"[my]\nname = global\n{by_place}", "work": "[my]\nplace = work\n"})
    box.git("config", 'my.a "b".text', 'back\\slash "quoted"\nline')
    box.program("hook", 'echo ran >> "$NOTES/hook"')
    (box.repo / ".git/hooks").mkdir(exist_ok=True)
    (box.repo / ".git/hooks/pre-commit").symlink_to(box.bin / "hook")
    script = """set -e
        { git branch --show-current; git tag; git config --global my.name; git config my.place
          git config 'my.a "b".text'; head -n 1 README.md; } > "$NOTES/seen"
        git stash -q; git stash apply -q; git commit -qam Mine; git tag -d v1; git branch -D main
        git config my.name local; git config --global my.name changed
        echo installed > .git/hooks/pre-commit; git gc -q --prune=now; echo new > new
    """
    workflow(box, command("git", script, **WRITER))
    before = git_state(box.repo / ".git"), exact_files(user), exact_files(box.bin)

    done = box.run("--worktree", cwd=own)

    assert_began_with_the_content(done)
    assert done.json["files_changed"] == ["new"]
    seen = ["topic", "v1", "global", "work", 'back\\slash "quoted"', "line", "<<<<<<< HEAD"]
    assert (box.note("seen").splitlines(), box.note("hook")) == (seen, "ran")
    assert (git_state(box.repo / ".git"), exact_files(user), exact_files(box.bin)) == before


def test_a_repository_with_no_commit_and_a_submodule_that_only_setup_checks_out(box):
    workflow(box, command("add", "cat lib/code.txt > copy", **WRITER))
    unborn = new_repository(box, box.root / "unborn", {"lib/code.txt": "one\n"}, commit=False)
    assert_began_with_the_content(box.run("--worktree", cwd=unborn))

    add_submodule(box)
    box.git("submodule", "deinit", "-q", "lib")
    setup(box, "git -c protocol.file.allow=always submodule update --init")
    done = box.run("--worktree")
    assert_began_with_the_content(done)
    assert done.json["files_changed"] == ["copy"]


def test_each_has_its_own_port_and_no_variable_that_leads_back(box):
    box.commit({".gitignore": ".env\n.agister/\ntools/\n", ".worktreeinclude": ".env\n"})
    show = 'python3 -c "import os; print(*os.environ.items())" > "$NOTES/$AGISTER_FORK"; cat .env'
    box.files({".env": "DSN\n", ".agister/show.sh": show, "tools/agent": "#!/bin/sh\ncat .env\n"})
    (box.repo / "tools/agent").chmod(0o755)
    box.settings({"agents/a.yaml": {"runtime": "command", "command": ["tools/agent"]}})
    steps = [{"node": name, "run": "sh .agister/show.sh"} for name in "xy"]
    workflow(box, {"node": "all", "parallel": {"isolate": True, "steps": [*steps, ask("z")]}})
    back = {name: str(box.repo) for name in ("OLDPWD", "PWD", "PROJECT", "PYTHONPATH")}

    done = box.run(env=back)

    shown = [path.read_text() for path in box.notes.glob("*-all-[xy]*")]
    assert len({re.search(r"'AGISTER_PORT', '(\d+)'", text)[1] for text in shown}) == 2
    assert [text for text in shown if str(box.repo) in text or "PROJECT" not in text] == []
    assert done.calls["all/z"]["result"]["output"].strip() == "DSN"


def test_a_check_of_the_users_code_is_refused_unpaid_until_the_advice_is_followed(box):
    make_env = f"{shlex.quote(sys.executable)} -m venv --without-pip .venv"
    install = 'echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/editable.pth"'
    box.commit({".gitignore": ".venv/\n__pycache__/\n", "src/paging.py": "size = 10\n"})
    subprocess.run(["sh", "-c", f"{make_env} && {install}"], cwd=box.repo, env=box.env, check=True)
    check = {"command": ".venv/bin/python -c 'import paging; assert paging.size'"}
    breaks = writer(box, "a", "echo size = 0 > src/paging.py")
    best_of(box, breaks, writer(box, "b", "echo more = 1 >> src/paging.py"), verify=check)

    lacking = box.run(code=1).error
    box.files({".agister/goals.yaml": {"copy": [".venv"]}})
    copied = box.run(code=1).error

    assert (lacking["class"], copied["class"], ran(box)) == ("setup", "setup", [])
    assert "cannot start in a fork: .venv/bin/python does not exist" in lacking["message"]
    assert f"imports from {box.repo / 'src'}" in copied["message"]
    assert all("`setup` in .agister/goals.yaml" in e["message"] for e in (lacking, copied))
    shutil.rmtree(box.repo / ".venv")  # only a fork's set-up makes the check startable now
    setup(box, f"{make_env} && {install}")
    assert box.run().output["winner"] == "b"


def test_a_setup_that_would_install_into_the_users_environment_is_not_run(box):
    box.commit({".gitignore": ".venv/\n"})
    box.program("pip", 'echo installed >> "$NOTES/ran"')
    box.files({".venv/bin/python": "", ".venv/bin/pip": f"#!{box.repo}/.venv/bin/python\n"})
    workflow(box, command("work"))
    hazards = {
        "the copied .venv/bin/pip runs": ("pip --version", [".venv"]),
        f"with {box.bin}": ("pip --version && pip install -q -e .", []),
        f"with {box.notes}": ("pip --version; uv pip install '.[test]'", []),
    }
    for way, (script, copy) in hazards.items():
        setup(box, script, copy=copy)
        error = box.run("--worktree", env={"VIRTUAL_ENV": str(box.notes)}, code=1).error
        assert (error["class"], way in error["message"], ran(box)) == ("setup", True, [])
    setup(box, f"mkdir -p .venv/bin && cp {box.bin}/pip .venv/bin && .venv/bin/pip install -e .")
    box.run("--worktree")
    assert ran(box) == ["installed", "work"]


def test_a_check_that_reaches_the_users_code_as_it_runs_gives_no_pass(box):
    reach = "import os, sys; sys.path.insert(0, os.readlink(os.environ['NOTES'] + '/l'))"
    box.commit({"check.py": f"{reach}\nimport paging\n", "paging.py": ""})
    (box.notes / "l").symlink_to(box.repo)
    check = {"command": "python3 check.py", "baseline": False}
    best_of(box, writer(box, "a", "echo broken > paging.py"), verify=check)
    error = box.run(code=1).error
    assert error["class"] == "setup"
    assert f"Python imported {box.repo / 'paging.py'}" in error["message"]


def test_a_check_that_no_fork_could_start_refuses_the_steps_before_it(box):
    box.agent("a", 'echo paid >> "$NOTES/ran"')
    tries = {"steps": [writer(box, "b", "true")], "verify": {"command": "no-such-tool"}}
    workflow(box, ask("plan"), {"node": "fix", "best_of": tries})
    assert "no-such-tool is not installed" in box.run(code=3).error["message"]
    workflow(box, ask("plan"), command("test", "true") | {"run": "no-such-tool"})
    assert "no-such-tool is not installed" in box.run("--worktree", code=1).error["message"]
    assert ran(box) == []


def test_a_failed_setup_keeps_its_log_and_leaves_no_checkout(box):
    workflow(box, command("never"))
    setup(box, "mkdir -p cache/mod; chmod 500 cache; echo no such package; exit 4")
    done = box.run("--worktree", code=1)
    assert done.error["class"] == "setup"
    assert "(last line: no such package; the log is artifacts/setup.log)" in done.error["message"]
    assert (done.folder / "artifacts/setup.log").read_text() == "no such package\n"
    setup(box, "sleep 60", setup_timeout="0.1s")
    assert "raise `setup_timeout`" in box.run("--worktree", code=1).error["message"]
    assert (ran(box), checkouts(box)) == ([], [])


@pytest.mark.parametrize("filler", ["checkout", "setup"])
def test_a_full_disk_refuses_the_fork_and_the_run_goes_on(box, filler):
    (disk := box.root / "disk").mkdir()
    unshare = [shutil.which("unshare") or "false", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"{shutil.which('mount')} -t tmpfs -o size=3m x {shlex.quote(str(disk))}"
    if subprocess.run([*unshare, mount], capture_output=True).returncode:
        pytest.skip("no tmpfs can be mounted here")
    if filler == "setup":
        setup(box, "echo filling; cat /dev/zero > filler")
    else:
        box.commit({"large": bytes(4_000_000)})
    forked = {"node": "all", "parallel": {"isolate": True, "steps": [command("never")]}}
    workflow(box, forked | {"on_failure": "continue"}, command("after"))
    script = f"""{mount} && cp -R "$KEPT/." "$AGISTER_HOME" && {shlex.join(AGISTER)} run w
        code=$?; cp -R "$AGISTER_HOME/." "$KEPT"; exit $code"""
    env = box.env | {"AGISTER_HOME": str(disk), "KEPT": str(box.home)}

    done = subprocess.run([*unshare, script], cwd=box.repo, env=env, capture_output=True, text=True)

    assert (done.returncode, ran(box), checkouts(box)) == (0, ["after"], []), done.stderr
    assert "there is no space left for a fork" in box.cli("runs", "show", "last", "--json").out
