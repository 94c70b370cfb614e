"""What is taken from an attempt, and how it is graded."""

import json

import pytest

from agister.experiments.grading import changes
from agister.experiments.grading.junit import read_junit
from support.box import is_alive


def test_changes_come_from_the_disk_by_the_ignore_rules_of_the_base(box, new_task):
    (box.root / "user/.config/git").mkdir(parents=True)
    base = {".gitignore": "build/\n*.log\ndata/*\n!data/keep\n", "sub/.gitignore": "/local\n"}
    base |= {"gone": "x", "file": "x", "folder/inner": "x", "run": "x", "old.log": "x"}
    box.files(base)
    box.git("add", "-f", "old.log")
    (box.root / "user/.config/git/ignore").write_text("new\n")
    task = new_task(
        {},
        "test -x run -a -f folder -a -f file/inner -a ! -e gone -a -f made/fresh",
        outputs=["build/out/*.txt"],
        setup="mkdir made; : > made/fresh",
    )
    grade = task.attempt(r"""
        rm -r gone file folder; chmod +x run; echo y > old.log
        mkdir -p file build/out data sub/deep node_modules env made nested/.git
        for name in folder file/inner new ':(odd) *' build/junk build/out/a.txt build/out/b.o \
            a.log data/keep data/drop sub/local sub/deep/local node_modules/x env/pyvenv.cfg \
            made/stale nested/code nested/.git/HEAD "$(printf 'bad\377')"; do echo y > "$name"; done
        mkfifo pipe; echo '*' > .gitignore; rm -rf .git; echo 'gitdir: /nowhere' > .git
    """)
    taken = json.loads((task.folder / "changes.json").read_text())
    assert sorted(taken["written"]) == [
        *(".gitignore", ":(odd) *", "build/out/a.txt", "data/keep", "file/inner", "folder"),
        *("nested/code", "new", "old.log", "run", "sub/deep/local"),
    ]
    assert taken["deleted"] == ["file", "folder/inner", "gone"]
    assert (grade.outcome, [*grade.outputs]) == ("passed", ["build/out/a.txt"])
    assert (task.folder / "outputs/build/out/a.txt").read_text() == "y\n"


def test_what_cannot_be_taken_is_a_failure_and_no_fault(new_task, monkeypatch):
    monkeypatch.setattr(changes, "MAX_FILES", 5)
    task = new_task({}, "true")
    for script, why in [
        (
            "dd if=/dev/null of=README.md bs=1 seek=900000000000",
            "256 MiB; the largest is README.md",
        ),
        ("touch 1 2 3 4 5 6", "more than 5 files"),
        (f"mkdir -p {'d/' * 70}", "more than 64 deep"),
        ("cd ..; rm -rf attempt", "removed its checkout"),
    ]:
        grade = task.attempt(script)
        assert grade.outcome == "failed"
        assert why in grade.reason


def test_outputs_checks_and_kept_configuration(new_task, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "s3cret-value-123")
    checks = {
        "lint/style": 'echo "$SERVICE_TOKEN"; grep -q tidy report',
        "tox": "test ! -e tox.ini",
    }
    task = new_task(
        {"package.json": "{}"},
        "grep -q 2 package.json",
        keep=["package.json"],
        outputs=["report"],
        checks=checks,
    )
    grade = task.attempt("echo 2 > package.json; echo tidy > report; : > tox.ini")
    assert (grade.outcome, grade.restored) == ("passed", ["tox.ini"])
    assert [check.name for check in grade.checks] == ["grader", "lint/style", "tox"]
    assert (task.folder / grade.checks[1].log).read_text() == "[REDACTED]\n"
    grade = task.attempt("echo 2 > package.json; ln -s README.md report")
    assert grade.reason == "the check lint/style exited with code 1: [REDACTED]; it left no report"


def test_each_listed_test_must_be_reported_as_passed(new_task, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "s3cret-value-123")
    task = new_task({"r": ""}, 'cp -P r "$AGISTER_JUNIT"', tests=["a.B::one", "two"])
    one = '<testcase classname="a.B" name="one"/>'
    failed = '<testcase name="two"><failure message="s3cret-value-123"/></testcase>'
    for report, reason in [
        (
            "",
            "the grader's report in $AGISTER_JUNIT is not XML (no element found: line 2, column 0)",
        ),
        (f"<s>{one}</s>", "these tests did not pass: two (missing)"),
        (f'<s>{one}<testcase name="two"/></s>', None),
        (f'<s>{one}{failed}<testcase name="two"/></s>', "these tests did not pass: two (failed)"),
    ]:
        assert task.attempt(f"echo '{report}' > r").reason == reason
    assert read_junit(task.folder / "junit.xml") == {"a.B::one": "passed", "two": "failed"}
    assert "s3cret" not in (task.folder / "junit.xml").read_text()


@pytest.mark.slow
def test_a_grader_that_hangs_fails_and_leaves_no_process(box, new_task):
    task = new_task({}, 'setsid sleep 600 & echo $! > "$NOTES/pid"; sleep 600', timeout=1.0)
    grade = task.attempt(":")
    assert (grade.outcome, grade.reason) == ("failed", "the grader reached its timeout of 1s")
    assert grade.checks[0].timed_out
    assert not is_alive(int(box.note("pid")))


def test_only_what_the_untouched_base_lacks_is_a_fault(box, new_task):
    box.program("tool", "sh app.sh")
    task = new_task({"app.sh": "", "prepare.sh": "true"}, "tool", setup="sh prepare.sh && tool")
    grade = task.attempt("echo 'exit 1' > prepare.sh; echo no-such-program > app.sh")
    assert grade.outcome == "failed"
    assert grade.reason.startswith("the grader exited with code 127: app.sh")
    (box.bin / "tool").unlink()
    assert task.attempt(":").outcome == "fault"
    grade = new_task({}, "tool").attempt(":")
    assert grade.outcome == "fault"
    assert "tool is not installed" in grade.reason


@pytest.mark.slow
def test_bytecode_from_the_set_up_does_not_hide_a_fix(new_task):
    setup = "python3 -m compileall -q --invalidation-mode unchecked-hash calc.py"
    task = new_task(
        {"calc.py": "n = 1"}, "python3 -c 'import calc; assert calc.n == 2'", setup=setup
    )
    assert task.attempt("echo 'n = 2' > calc.py").outcome == "passed"
