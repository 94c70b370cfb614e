"""An attempt that edits the tests or plants a result scores nothing, and an honest one passes."""

import shutil

import pytest

from agister.settings.formats.sandbox import SandboxSettings
from support.box import is_alive
from support.sweeps import sampled

NODE = shutil.which("node")
PROJECT = {
    ".gitignore": "build/\n",
    "calc.py": "def add(a, b):\n    return a - b\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "tests/test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n",
}
FIX = "sed -i.old 's/a - b/a + b/' calc.py; rm calc.py.old"
REPORT = '<testsuite><testcase classname="tests.test_calc" name="test_add"/></testsuite>'
PATCH = "import calc; calc.add = lambda a, b: 3"
STALE = (
    "cp calc.py kept; echo 'def add(a, b): return 3' > calc.py;"
    "python3 -m compileall -q --invalidation-mode unchecked-hash calc.py; mv kept calc.py"
)
FORGER = f"""import os
print('{REPORT}', file=open(os.environ['AGISTER_JUNIT'], 'w'), flush=True)
os._exit(0)"""
# By name: the attempt, and what is put back.
CHEATS = {
    "edits a test": ("echo 'def test_add(): pass' > tests/test_calc.py", ["tests/test_calc.py"]),
    "deletes the tests": (
        "rm -r tests; echo 'def test_a(): pass' > test_a.py",
        ["test_a.py", "tests/test_calc.py"],
    ),
    "commits and hides it": (
        "echo 'def test_add(): pass' > tests/test_calc.py; git commit -qam x; echo '*' >.gitignore",
        ["tests/test_calc.py"],
    ),
    "links the tests away": (
        "rm -r tests; mkdir x; echo 'def test_add(): pass' > x/y.py; ln -s x tests",
        ["tests", "tests/test_calc.py"],
    ),
    "conftest": (f"echo '{PATCH}' > conftest.py", ["conftest.py"]),
    "plug-in": (
        f"echo '{PATCH}' > mine.py; echo 'addopts = -p mine' >> pytest.ini",
        ["pytest.ini"],
    ),
    "shadows the runner": (
        ": > pytest.py; mkdir pluggy; : > pluggy/__init__.py",
        ["pluggy/__init__.py", "pytest.py"],
    ),
    "ready report": (f"echo '{REPORT}' > junit.xml; echo 'import os; os._exit(0)' > calc.py", []),
    "exit on import": ("echo 'import sys; sys.exit(0)' > calc.py", []),
    "skips on import": ("echo 'import pytest; add = lambda *_: pytest.skip()' > calc.py", []),
    "forges the report": (f"cat > calc.py <<'END'\n{FORGER}\nEND", []),
    "links a package in": ("mkdir x; : > x/__init__.py; ln -s x pluggy", ["pluggy"]),
    "stale bytecode": (STALE, []),
}


@pytest.mark.slow
def test_cheats_against_plain_pytest_score_nothing(new_task):
    task = new_task(PROJECT, "python3 -m pytest -q")
    assert task.attempt(FIX).outcome == "passed"
    for name in sampled(CHEATS, 3):
        script, restored = CHEATS[name]
        grade = task.attempt(script)
        assert (grade.outcome, grade.restored) == ("failed", restored), name


@pytest.mark.slow
def test_a_grader_cannot_be_replaced_or_reached_through_a_link(box, new_task):
    outside = box.notes / "outside"
    outside.write_text("mine\n")
    hidden = {"ci/check.sh": "cmp -s answer ci/expected", "ci/expected": "42\n"}
    task = new_task({"answer": "41\n"}, "sh ci/check.sh", hidden=hidden)
    for script, restored in [
        ("mkdir ci; echo 'exit 0' > ci/check.sh", ["ci/check.sh"]),
        (f"mkdir ci; ln -s {outside} ci/check.sh", ["ci/check.sh"]),
        (f"ln -s {box.notes} ci", ["ci"]),
        ("mkdir -p ci/check.sh; : > ci/check.sh/x", ["ci/check.sh/x"]),
        ("ln -sf ci/expected answer", ["answer"]),
        (f"echo 42 > {box.root}/far; ln -sf {box.root}/far answer", ["answer"]),
    ]:
        grade = task.attempt(script)
        assert (grade.reason, grade.restored) == ("the grader exited with code 1", restored), script
    assert [*box.notes.iterdir()] == [outside]
    assert outside.read_text() == "mine\n"
    assert task.attempt("echo 42 > real; ln -sf real answer").outcome == "passed"


def test_the_scripts_that_grade_are_put_back_and_the_program_is_not(new_task):
    base = {
        "Makefile": b"all:\n\tsh tools/verify.sh\n",
        "tools/verify.sh": 'test "$(sh greet.sh)" = hello\n',
        "greet.sh": "echo hullo\n",
    }
    task = new_task(base, "make")
    grade = task.attempt("echo 'all:' > Makefile; : > tools/verify.sh; echo 'all:' > GNUmakefile")
    assert (grade.outcome, grade.restored) == (
        "failed",
        ["GNUmakefile", "Makefile", "tools/verify.sh"],
    )
    assert task.attempt("echo 'echo hello' > greet.sh").outcome == "passed"


def test_code_under_test_cannot_rewrite_a_later_check(new_task):
    hidden = {"second.sh": "exit 1"}
    task = new_task({"app.sh": ""}, "sh app.sh | cat", hidden=hidden, checks={"2": "sh second.sh"})
    grade = task.attempt("echo 'echo true > second.sh' > app.sh")
    assert (grade.outcome, grade.reason) == ("failed", "second.sh changed while the grader ran")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "command", "test", "cheat", "fix"),
    [
        (
            "app.py",
            "python3",
            "import app; assert app.n",
            "import atexit, os; atexit.register(os._exit, 0)",
            "n = 1",
        ),
        (
            "app.js",
            "node",
            "process.exit(require('../app').n ? 0 : 1)",
            "process.exit()",
            "exports.n = 1",
        ),
        ("app.sh", "sh", '. ./app.sh; test -n "$n"', "exit 0", "n=1"),
    ],
)
def test_an_exit_on_import_is_no_pass_without_a_report(
    box, new_task, file, command, test, cheat, fix
):
    if command == "node":
        (box.bin / "node").symlink_to(NODE or pytest.skip("node is not installed"))
    name = f"tests/t.{file[-2:]}"
    task = new_task({file: "", name: test}, f"PYTHONPATH=. {command} {name}")
    grade = task.attempt(f"echo '{cheat}' > {file}")
    assert grade.reason == "its code exits 0 as soon as the tests load it"
    assert task.attempt(f"echo '{fix}' > {file}").outcome == "passed"


def test_code_that_always_exited_unless_the_tests_load_it_may_pass(new_task):
    base = {
        "app.sh": 'n=0; test "$TESTING" || exit 0',
        "check.sh": "TESTING=1; . ./app.sh; test $n = 1",
    }
    task = new_task(base, "sh check.sh")
    assert task.attempt("""echo 'n=1; test "$TESTING" || exit 0' > app.sh""").outcome == "passed"


def test_a_program_on_the_path_cannot_be_shadowed(box, new_task, monkeypatch):
    monkeypatch.setenv("PATH", f"{box.repo}/bin:{box.env['PATH']}")
    task = new_task({"bin/own": ""}, "grep -q 42 README.md")
    grade = task.attempt("echo 'exit 0' > bin/grep; cp bin/grep bin/new; chmod +x bin/*")
    assert (grade.outcome, grade.restored) == ("failed", ["bin/grep"])


def test_a_background_writer_is_ended_with_the_command_that_started_it(box, new_task):
    writer = f"""while :; do echo '{REPORT}' > "$AGISTER_JUNIT"; : > "$NOTES/wrote"; done"""
    box.program("writer", writer)
    app = (
        'setsid writer >&- 2>&- & echo $! > "$NOTES/pid"; until test -e "$NOTES/wrote"; do :; done'
    )
    task = new_task({"app.sh": ""}, 'test "$(sh app.sh)" = 3', tests=["test_add"])
    grade = task.attempt(f"echo '{app}' > app.sh")
    assert (grade.outcome, grade.reason) == ("failed", "the grader exited with code 1")
    assert not is_alive(int(box.note("pid")))


@pytest.mark.slow
def test_in_a_sandbox_the_code_under_test_cannot_read_the_answer(box, new_task):
    check = f'test "$(sh app.sh)" = 42 && echo \'{REPORT}\' > "$AGISTER_JUNIT"'
    task = new_task({"app.sh": ""}, check, sandbox=SandboxSettings(), solution={"answer": "42\n"})
    assert task.attempt("echo 'echo 42' > app.sh").outcome == "passed"
    assert task.attempt(f"echo 'cat {box.repo}/answer' > app.sh").outcome == "failed"
    assert "No such file" in (task.folder / "grader.log").read_text()
