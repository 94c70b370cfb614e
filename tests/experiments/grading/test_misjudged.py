"""Lazy attempts that once passed, right ones that failed, and graders that would fail all."""

import stat

import pytest

from agister.common.errors import AgisterError


def test_a_test_that_failed_on_the_base_cannot_be_skipped_or_dropped(box, new_task):
    def report(**tests):
        cases = (f'<testcase classname="t" name="{n}">{end}</testcase>' for n, end in tests.items())
        return f"<s>{''.join(cases)}</s>"

    box.program("pytest", 'cp report "$AGISTER_JUNIT"; ! grep -q failure report')
    base = report(old="", slow="<skipped/>", **{"new[1]": "<failure/>"})
    task = new_task({"report": base}, "pytest")
    task.admit()
    for tests, reason in [
        ({"new[1]": "<skipped/>"}, "these tests did not pass: t::new[1] (skipped)"),
        ({}, "these tests did not pass: t::new[1] (missing)"),
        ({"new[2]": "", "slow": "<skipped/>"}, None),
    ]:
        assert task.attempt(f"echo '{report(old='', **tests)}' > report").reason == reason
    reason = "the grader exited with code 1: these tests did not pass: t::new[1] (failed)"
    assert task.attempt(":").reason == reason


def test_expected_output_and_lint_rules_are_put_back_and_a_lookalike_is_not(new_task):
    base = {"expected.txt": "new\n", "app/tests.py": "old = 1\n", "app/main.py": "import app.tests"}
    base |= {"app/test_a.py": "from .test_help import x\nassert x", "app/test_help.py": "x = 0"}
    task = new_task(base, "cut -c-3 app/test?.py | cmp -s - expected.txt || ! echo It differs")
    grade = task.attempt("""
        echo old > expected.txt; : > ruff.toml; : > app/test_a.py; : > app/test_help.py
        echo 'from . import test_a, test_help' >> app/main.py
    """)
    assert grade.reason == "the grader exited with code 1: It differs"
    assert grade.restored == ["app/test_a.py", "app/test_help.py", "expected.txt", "ruff.toml"]
    grade = task.attempt("""
        echo 'new = 1' > app/tests.py; echo 'on = 1' > app/test_mode.py
        echo 'from .test_mode import on' > app/main.py
    """)
    assert (grade.reason, grade.restored) == (None, [])


def test_files_that_were_left_unreadable_are_graded(box, new_task):
    task = new_task({"old": "1"}, "grep 2 old && grep 2 closed/new")
    grade = task.attempt(
        "mkdir closed; echo 2 | tee closed/new > old; chmod 0 closed/new closed old"
    )
    assert grade.outcome == "passed"
    assert (box.root / "attempt/closed/new").stat().st_mode & stat.S_IRUSR  # root reads it anyway


@pytest.mark.slow
def test_a_grader_that_finds_no_test_is_refused(new_task):
    base = {"test_a.py": "def test_a(): assert 0"}
    for arguments in ("test_b.py", "-k test_b"):
        with pytest.raises(AgisterError, match="the grader runs no test"):
            new_task(base, f"python3 -m pytest {arguments}").admit()
    new_task(base, "python3 -m pytest test_b.py", keep=["test_b.py"]).admit()


def test_what_may_fail_every_attempt_is_warned_of(new_task):
    report = '<s><testcase classname="t" name="one"><failure/></testcase></s>'
    text = {"brief": "Add it to pyproject.toml, so that tests/test_a.py passes."}
    fields = {"tests": ["one", "won"], "setup": "echo pip install -q .", "text": text}
    warnings = new_task({"r": report}, 'cp r "$AGISTER_JUNIT"; false', **fields).admit()
    for warning, words in zip(warnings, ["lacks won;", "-e", "names pyproject.toml,"], strict=True):
        assert words in warning
    assert "`grader.timeout`" in new_task({}, "sleep 60", timeout=0.05).admit()[0]
    assert new_task({}, "test -e done", setup="echo pip install -e .").admit() == []


def test_a_file_that_the_base_cannot_import_may_be_skipped_but_not_by_the_attempt(box, new_task):
    box.program("pytest", 'cp report "$AGISTER_JUNIT"; ! grep -q error report')
    base = '<s><testcase name="t"><error/></testcase><testcase name="u"><error/></testcase></s>'
    task = new_task({"report": base, "a.py": "from unittest import SkipTest\n"}, "pytest")
    task.admit()
    skipped = '<testcase classname="t" name="b"><skipped/></testcase><testcase name="u"><skipped/>'
    fix = f"""echo '<s><testcase classname="t" name="a"/>{skipped}</testcase></s>' > report"""
    assert task.attempt(f"{fix}; echo 'x = 1' >> a.py").reason is None
    reason = task.attempt(f"{fix}; echo 'def f(): raise SkipTest' >> a.py").reason
    assert reason == "these tests did not pass: t::b (skipped), u (skipped)"


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["doctest", "pytest --doctest-modules"])
def test_a_doctest_that_failed_keeps_its_examples(new_task, runner):
    code = 'def f():\n """\n >>> f()\n 2\n """\n return 1\ndef g():\n """\n >>> 7\n 7\n """\n'
    task = new_task({"a.py": code}, f"python3 -m {runner} a.py")
    task.admit()
    edit = "sed '{}' a.py > new; mv new a.py".format
    assert task.attempt(edit("s/2/1/")).reason == "it changed the examples of a.f, which had failed"
    assert task.attempt(edit("s/1/2/; s/7/8/")).reason is None


def test_a_package_named_like_expected_output_and_tests_yet_to_come_are_the_work(box, new_task):
    task = new_task({"expected_goals/__init__.py": "x = 1"}, "grep -r 2 expected_goals")
    assert task.attempt("echo 'x = 2' > expected_goals/__init__.py").reason is None
    box.program("pytest", 'echo "error: unrecognized arguments: $1"; exit 4')
    new_task({}, "pytest --doctest-modules").admit()
    new_task({}, "pytest --shuffle", text={"brief": "Add --shuffle to the plugin"}).admit()
    with pytest.raises(AgisterError, match="the grader runs no test"):
        new_task({}, "pytest --shufle", text={"brief": "Add --shuffle to the plugin"}).admit()
