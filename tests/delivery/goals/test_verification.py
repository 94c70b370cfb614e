"""A goal's pass means that commit, by itself."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.delivery.goals import (
    PASS,
    ROLES,
    fail,
    hook,
    in_round,
    set_up_goals,
    shell_goals,
    work,
)
from support.delivery.worker import kinds, merges, on_the_candidate, retried, turns, worked

pytestmark = pytest.mark.slow

OWN_VENV = (
    "python3 -m venv --without-pip .venv"
    ' && echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/p.pth"'
)
BREAK = 'echo "V = 2" > src/pkg.py'


def make_venv(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


@pytest.fixture
def project(box):
    files = {"src/pkg.py": "V = 1\n", "check.py": "import pkg; assert pkg.V == 1\n"}
    box.commit(files | {".gitignore": ".venv\nlinked\n__pycache__\n"})
    (make_venv(box.repo / ".venv") / "p.pth").write_text(f"{box.repo}/src\n")
    return box


def activate(box, folder):
    box.env |= {"VIRTUAL_ENV": str(folder), "PATH": f"{folder}/bin:{box.env['PATH']}"}


def copied(box):
    return {"check": ".venv/bin/python check.py", "copy": [".venv"]}


def included(box):
    box.files({".worktreeinclude": ".venv/\n"})
    return {"check": ".venv/bin/python check.py"}


def activated(box):
    activate(box, box.repo / ".venv")
    return {"check": "python check.py"}


def installed_outside(box):
    site = make_venv(box.root / "env")
    (site / "pkg-1.dist-info").mkdir()
    origin = {"url": box.repo.as_uri(), "dir_info": {"editable": True}}
    (site / "pkg-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    activate(box, box.root / "env")
    box.commit({"Makefile": b"test:\n\tpython check.py\n"})
    return {"check": "make test"}


def installed_by_setup(box):
    site = make_venv(box.root / "env")
    (site / "pkg-1.dist-info").mkdir()
    origin = '{\\"url\\": \\"file://$PWD\\", \\"dir_info\\": {}}'
    activate(box, box.root / "env")
    setup = f'echo "{origin}" > {site}/pkg-1.dist-info/direct_url.json'
    return {"check": "python check.py", "setup": setup}


def linked(box):
    return {"check": "PYTHONPATH=linked python3 check.py", "setup": f"ln -s {box.repo}/src linked"}


def wrapped(box):
    box.program("run-tests", f"cd {box.repo}/src && python3 -c 'import pkg; assert pkg.V == 1'")
    return {"check": "run-tests"}


def dotenv(box):
    box.files({".git/info/exclude": ".env\n", ".env": f"APP_ROOT={box.repo}\n"})
    return {"check": "python3 check.py", "copy": [".env"]}


def climbed(box):
    way = os.path.relpath(box.repo, box.home / "worktrees/any")
    box.commit({"t.sh": f'PYTHONPATH="$(dirname "$0")/{way}/src" python3 check.py\n'})
    return {"check": "sh t.sh"}


def aliased(box):
    box.commit({"jest.config.js": f"module.exports = {{roots: ['{box.repo}/src']}}\n"})
    return {"check": "true"}


def spelt_out(box):
    return {"check": "python3 check.py", "verify": {"env": {"PYTHONPATH": f"{box.repo}/src"}}}


@pytest.mark.parametrize(
    "way",
    [
        copied,
        included,
        activated,
        installed_outside,
        installed_by_setup,
        linked,
        wrapped,
        spelt_out,
        dotenv,
        climbed,
        aliased,
    ],
)
def test_a_check_that_reaches_the_users_code_stops_the_goal_before_any_agent(project, way):
    shell_goals(project, BREAK, **way(project))

    error = worked(project, "--auto-accept", code=1)["error"]

    assert (error["class"], turns(project)) == ("setup", [])
    assert "outside its own checkout" in error["message"]


@pytest.mark.parametrize("way", [copied, activated, installed_outside])
def test_with_a_setup_of_its_own_the_broken_commit_is_found(project, way):
    check = way(project)["check"]
    shell_goals(project, BREAK, **way(project) if way is copied else {"check": check})
    worked(project, code=1)
    shell_goals(project, BREAK, check=check, setup=OWN_VENV)

    goal = retried(project, "--auto-accept", code=1)

    assert (goal["error"]["class"], merges(project)) == ("repeated", 0)
    assert "AssertionError" in project.note("implement-2")


@pytest.mark.parametrize("name", ["PYTHONPATH", "SOURCES"])
def test_a_variable_that_leads_into_the_users_checkout_leads_into_the_goals(project, name):
    project.env[name] = f"{project.repo}/src"
    shell_goals(project, BREAK, check=f'PYTHONPATH="${name}" python3 check.py')

    assert worked(project, "--auto-accept", code=1)["error"]["class"] == "repeated"


def test_the_check_runs_outside_a_checkout_that_holds_home(box):
    box.home = box.repo / "state"
    box.env["AGISTER_HOME"] = str(box.home)
    box.commit({".gitignore": "/state/\n"})
    shell_goals(box, check='pwd > "$NOTES/place"')

    worked(box)

    assert not Path(box.note("place")).is_relative_to(box.repo)
    assert not Path(box.note("place")).exists()


def test_a_file_that_git_ignores_is_not_there_and_the_agent_is_told(box):
    box.commit({".gitignore": "lib/\n"})
    script = 'mkdir -p lib; echo true > lib/x.sh; echo ". ./lib/x.sh" > run.sh'
    shell_goals(box, f'{script}; [ "$ROUND" = 1 ] || : > .gitignore', check="sh run.sh")

    goal = worked(box, "--auto-accept")

    assert "they were not there: lib/x.sh" in box.note("implement-2")
    assert (kinds(goal), box.git("show", "main:lib/x.sh")) == (["request", "recovery"], "true")


def test_setup_changes_neither_the_users_configuration_nor_their_hooks(box):
    setup = """
        git config core.hooksPath "$PWD/hooks" && git config --global user.signingKey other
        echo other > "$(git rev-parse --git-common-dir)/hooks/pre-commit"; git tag made
        test "$(git config my.own) $(git config my.global)" = "yes yes"
    """
    shell_goals(box, setup=f'mkdir -p "$(git rev-parse --git-common-dir)/hooks"\n{setup}')
    hook(box, "pre-commit", 'echo ran > "$NOTES/hook"')
    box.git("config", "my.own", "yes")
    box.git("config", "--global", "my.global", "yes")
    mine = [
        box.repo / ".git/config",
        box.repo / ".git/hooks/pre-commit",
        box.root / "user/.gitconfig",
    ]
    before = [path.read_text() for path in mine]

    worked(box, "--auto-accept")

    assert ([path.read_text() for path in mine], box.git("tag")) == (before, "")
    assert (box.note("hook"), merges(box)) == ("ran", 1)


def test_a_worker_that_is_killed_during_setup_leaves_a_worktree_that_goes_on(box):
    shell_goals(box, setup='[ -e "$NOTES/pid" ] || { echo $$ > "$NOTES/pid"; exec sleep 600; }')
    box.cli("goals", "add", "Do it.")
    worker = box.start("goals", "work")
    box.note("pid")
    worker.process.kill()

    box.cli("goals", "work", "--auto-accept")

    assert merges(box) == 1


def test_a_setup_that_changes_how_git_reads_files_is_a_fault(box):
    shell_goals(box, setup='echo key >> "$(git rev-parse --git-path info/exclude)"; echo x > key')

    error = worked(box, code=1)["error"]
    box.files({".git/info/exclude": "key\n"})

    assert "how git treats key" in error["message"]
    assert box.git("diff", "--name-only", "main", retried(box)["branch"]) == "work.txt"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_worktreeinclude_brings_ignored_files_to_both_checkouts(box, encoding):
    box.commit({".gitignore": "*.local\n"})
    box.files({"app/a.local": "a", "b.local": "b", "loose": ""})
    box.files({".worktreeinclude": "*.local\r\n# mine\r\n!b.local\r\nloose\r\n".encode(encoding)})
    there = "test -e app/a.local && test ! -e b.local && test ! -e loose"
    shell_goals(box, f"{there} && echo done > work.txt", check=there)

    assert kinds(worked(box)) == ["request"]


def test_a_check_that_cannot_start_pays_no_agent_and_retry_runs_the_new_setup(box):
    box.commit({".gitignore": "deps/\n", "package.json": "{}", "package-lock.json": "{}"})
    shell_goals(box, check="deps/runner")

    error = worked(box, code=1)["error"]
    assert (error["class"], turns(box)) == ("command", [])
    line = error["message"].split("`")[-2]
    box.program("npm", "mkdir deps; echo : > deps/runner; chmod +x deps/runner")
    box.commit({".agister/goals.yaml": line})

    assert retried(box, "--auto-accept")["status"] == "done"
    assert (line, turns(box)) == ("setup: npm ci", sorted(ROLES))


def test_a_setup_that_changes_later_runs_again_in_the_worktree(box):
    box.commit({".gitignore": "tool\n"})
    shell_goals(box, "cat tool > work.txt")
    assert worked(box, code=1)["error"]["status"] == "implement"
    shell_goals(box, "cat tool > work.txt", setup="echo new > tool")

    assert box.git("show", f"{retried(box)['branch']}:work.txt") == "new"


def test_a_setup_that_fails_is_a_finding_only_if_the_commit_is_the_cause(box):
    script = (
        '[ "$ROUND" = 1 ] && touch broken || mv broken mended; mv "$NOTES/up" "$NOTES/down" || :'
    )
    setup = 'test ! -e broken && test ! -e "$NOTES/down"'
    shell_goals(box, script, setup=setup)
    assert kinds(worked(box)) == ["request", "recovery"]

    (box.notes / "up").touch()
    goal = worked(box, code=1)

    assert (goal["error"]["class"], kinds(goal)) == ("setup", ["request"])


@pytest.mark.parametrize(
    ("printed", "rounds"),
    [
        ("Found $n errors.", 4),
        ("FAILED (failures=$n) in 0.$$s", 4),
        ("<object at 0x$n$(echo $n | tr 123 abc)> in tmp$(echo $n | tr 123 xyz)", 2),
        ("$n failed, $((9 - n)) passed", 4),
        ("Found 3 errors in 0.${n}s on port 80$n, at a.py:$n", 2),
    ],
)
def test_a_falling_count_is_progress_and_other_numbers_are_not(box, printed, rounds):
    check = f'n=$((4 - $(wc -l < n.txt))); echo "{printed}"; [ $n = 0 ]'
    shell_goals(box, "echo x >> n.txt", check=check.replace("${n}s", '$n"s"'))

    assert len(worked(box, code=0 if rounds == 4 else 1)["rounds"]) == rounds


def test_every_later_round_and_judge_sees_every_reason_for_a_decline(box):
    shell_goals(box, "echo x >> n.txt")
    worked(box)
    for reason in ("Use tabs.", "Say please."):
        box.cli("goals", "decline", "last", "--reason", reason)
        box.cli("goals", "work")
    box.commit({"moved": "on"})
    box.cli("goals", "accept", "last")

    for note in ("plan-3", "implement-3", "quality-3", "quality-4", "governance-4"):
        assert "Use tabs." in box.note(note)
        assert "Say please." in box.note(note)


def test_a_checklist_id_is_spelt_alike_in_the_answer_the_goal_and_its_page(box):
    scenes = {"implement": [work({"a": "1"}, when=in_round(1)), work({"a": "2"})]}
    set_up_goals(box, scenes | {"quality": [fail("No.", when=in_round(1)), PASS]})

    last = worked(box)["rounds"][-1]

    (answered,) = (each["result"] for each in last["invocations"] if each["skill"] == "implement")
    assert [item["id"] for item in last["checklist"]] == [*answered["items"]] == ["plan.1"]
    assert "(plan.1)" in box.cli("goals", "show", "last").out


def test_doctor_warns_of_a_check_that_starts_only_in_the_users_checkout(project):
    def warnings():
        checks = project.cli("doctor", "--json", code=None).json["checks"]
        return [check["status"] for check in checks if check["name"] == "goals"]

    shell_goals(project, check=".venv/bin/python check.py")
    assert warnings() == ["warning"]
    shell_goals(project, check=".venv/bin/python check.py", setup=OWN_VENV)
    assert (warnings(), worked(project)["status"]) == ([], "review")


@pytest.mark.parametrize(("script", "fault"), [("echo bad > made", "repeated"), (":", "no_change")])
def test_a_tracked_file_that_setup_rewrites_neither_hides_a_fault_nor_is_work(box, script, fault):
    box.commit({"made": "old\n"})
    shell_goals(box, script, setup="echo good > made", check="grep good made")

    assert worked(box, "--auto-accept", code=1)["error"]["class"] == fault


def test_the_check_gets_the_whole_commit_where_the_users_checkout_is_sparse(box):
    box.commit({"app/v": "good\n", "far/test.sh": "grep good app/v\n", "app/test.sh": ":\n"})
    box.git("sparse-checkout", "set", "--sparse-index", "app")
    shell_goals(box, "echo bad > app/v", check="cat */test.sh | sh -e", setup="test -d app")

    assert (worked(box, "--auto-accept", code=1)["error"]["class"], merges(box)) == ("repeated", 0)


def with_submodule(box):
    """Add `lib`, whose file `v` is good, though its remote's newest commit makes it bad."""
    remote = box.root / "lib"
    box.git("config", "--global", "protocol.file.allow", "always")
    box.git("init", "-q", remote)
    for text in ("good", "bad"):
        (remote / "v").write_text(f"{text}\n")
        box.git("add", "v", cwd=remote)
        box.git("commit", "-qm", text, cwd=remote)
    box.git("submodule", "-q", "add", remote, "lib")
    box.git("checkout", "-q", "HEAD^", cwd=box.repo / "lib")


@pytest.mark.parametrize(
    "mask",
    [
        "git update-index --skip-worktree v; echo good > v",
        "git update-index --assume-unchanged v; echo good > v",
        "echo good > v; git add v",
        "echo good > lib/v",
        "git -C lib checkout -q origin/HEAD^",
    ],
)
def test_the_check_sees_the_commits_files_however_setup_hid_its_changes(box, mask):
    with_submodule(box)
    box.commit({"v": "good\n"})
    script = "git -C lib checkout -qf origin/HEAD" if "lib" in mask else "echo bad > v"
    setup = f"git submodule -q update --init; {mask}"
    shell_goals(box, script, setup=setup, check="! grep bad v lib/v")

    assert (worked(box, "--auto-accept", code=1)["error"]["class"], merges(box)) == ("repeated", 0)


@pytest.mark.parametrize("name", ["v", "lib/v"])
def test_a_check_that_mends_a_tracked_file_sends_the_work_back(box, name):
    with_submodule(box)
    box.commit({"v": "good\n"})
    script = (
        'if [ "$ROUND" = 1 ]; then v=bad at=origin/HEAD; else v=good at=origin/HEAD^; fi; : >new;'
        + ("git -C lib checkout -q $at" if "lib" in name else "echo $v > v")
    )
    check = f"echo good > {name}; touch report lib/report"
    shell_goals(box, script, setup="git submodule -q update --init", check=check)

    goal = worked(box, "--auto-accept")

    assert (kinds(goal), box.git("show", "main:v")) == (["request", "recovery"], "good")
    assert f"passed only after it changed {name.partition('/')[0]}" in box.note("implement-2")


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_setup_and_the_check_may_write_a_name_that_is_not_utf8(box):
    name = r"$(printf 'caf\351')"
    set_up_goals(box, setup=f"touch {name}", check=on_the_candidate(f"echo x >> {name}"))
    verdicts = worked(box, code=1)["rounds"][0]["verdicts"]
    assert verdicts[-1]["summary"] == "The check passed only after it changed caf\ufffd"
